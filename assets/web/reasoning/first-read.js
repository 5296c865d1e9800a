// The reader's own findings, given before the model is shown.
/** @import { OpenStudy } from "../shell/study.js" */
import { fill, listen, make, oneAtATime, part } from "../shell/dom.js";
import { call } from "../shell/server.js";
import { askConfidence, confidenceIn } from "./confidence.js";

/** @param {HTMLFormElement} form @param {OpenStudy} study */
export function offerFirstRead(form, study) {
  if (study.reading.case?.use === "study") askConfidence(part(form, "blind-confidence"));
  /** One at a time, so that a tick and its removal arrive in order. @type {Promise<unknown>} */
  let ticking = Promise.resolve();
  listen(form, "change", ({ target }) => {
    if (!(target instanceof HTMLInputElement) || target.name !== "finding") return;
    const tick = { study: study.id, diagnosis: target.value, ticked: target.checked };
    ticking = ticking.then(() => call("tick", tick));
  });
  const commit = oneAtATime(async () => {
    const findings = new FormData(form).getAll("finding").map(String);
    await ticking;
    await study.step("first_read", { findings, confidence: confidenceIn(form) });
  });
  listen(form, "submit", (event) => {
    event.preventDefault();
    if (study.reading.hidden) commit();
  });
  study.follow(["reading"], () => part(form, "not-blind").toggleAttribute("hidden", study.reading.blind));
  study.follow(["prediction"], () => {
    form.hidden = !study.reading.hidden;
    const options = (form.hidden ? [] : (study.catalogue?.model.diagnoses ?? [])).map(({ id, name }) => {
      const checked = study.reading.ticks.includes(id);
      const box = make("input", { type: "checkbox", name: "finding", value: id, checked });
      return make("label", { className: "check" }, box, name);
    });
    fill(part(form, "first-read-options"), ...options);
  });
}
