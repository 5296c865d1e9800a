// Whose study this is.
/** @import { OpenStudy } from "./study.js" */
import { fillIfChanged, make } from "./dom.js";

/** @param {HTMLElement} root @param {OpenStudy} study */
export function showBanner(root, study) {
  study.follow(["reading"], () => {
    const { label, facts } = study.reading;
    const shown = facts.map(({ name, value }) =>
      make("span", { className: "fact" }, make("span", { className: "dim" }, `${name} `), value),
    );
    const title = facts.map(({ name, value }) => `${name} ${value}`).join(", ");
    fillIfChanged(root, make("strong", { title: label }, label), make("div", { title }, ...shown));
  });
}
