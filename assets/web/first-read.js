// The reader's own findings, given before the model is shown.
/** @import { OpenStudy } from "./study.js" */
import { fill, listen, make, oneAtATime, part } from "./dom.js";

/** Ticks that were not committed, by study, for when the reader comes back. @type {Map<string, string[]>} */
const ticked = new Map();

/** @param {HTMLFormElement} form @param {OpenStudy} study */
export function offerFirstRead(form, study) {
  const commit = oneAtATime(() => study.step("first_read", { findings: ticked.get(study.id) ?? [] }));
  listen(form, "change", () => ticked.set(study.id, new FormData(form).getAll("finding").map(String)));
  listen(form, "submit", (event) => {
    event.preventDefault();
    if (study.reading.hidden) commit();
  });
  study.follow(["prediction"], () => {
    form.hidden = !study.reading.hidden;
    const options = (form.hidden ? [] : (study.catalogue?.model.diagnoses ?? [])).map(({ id, name }) => {
      const checked = ticked.get(study.id)?.includes(id);
      const box = make("input", { type: "checkbox", name: "finding", value: id, checked });
      return make("label", { className: "check" }, box, name);
    });
    fill(part(form, "first-read-options"), ...options);
  });
}
