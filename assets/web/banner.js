// Whose study this is.
/** @import { OpenStudy } from "./study.js" */
import { fill, make } from "./dom.js";

/** @param {HTMLElement} root @param {OpenStudy} study */
export function showBanner(root, study) {
  study.follow(["prediction"], () => {
    const { label, facts } = study.reading;
    const shown = facts.map(({ name, value }) =>
      make("span", {}, make("span", { className: "dim" }, `${name} `), value),
    );
    fill(root, make("strong", {}, label), ...shown);
  });
}
