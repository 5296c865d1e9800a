// Whose study this is.
/** @import { OpenStudy } from "./study.js" */
import { fill, make } from "./dom.js";

/** @param {HTMLElement} root @param {OpenStudy} study */
export function showBanner(root, study) {
  study.follow(["prediction"], () => {
    const { label, facts } = study.reading;
    const shown = facts.map(({ name, value }) =>
      make("span", { className: "fact" }, make("span", { className: "dim" }, `${name} `), value),
    );
    const title = facts.map(({ name, value }) => `${name} ${value}`).join(", ");
    fill(root, make("strong", { title: label }, label), make("div", { title }, ...shown));
  });
}
