// The end of a case of a reader study: the answer with the model in view.
/** @import { OpenStudy } from "../shell/study.js" */
import { listen, oneAtATime, part } from "../shell/dom.js";
import { askConfidence, confidenceIn } from "./confidence.js";

/** @param {HTMLFormElement} form @param {OpenStudy} study */
export function offerFinish(form, study) {
  if (study.reading.case?.use !== "study") return;
  askConfidence(part(form, "aided-confidence"));
  const finish = oneAtATime(async () => {
    const confidence = confidenceIn(form);
    if (!confidence || !(await study.saveDrafts())) return;
    if ((await study.step("finish_case", { confidence })).result) study.emit("finished");
  });
  listen(form, "submit", (event) => {
    event.preventDefault();
    finish();
  });
  study.follow(["reading"], () => form.toggleAttribute("hidden", study.reading.case?.stage !== "aided"));
}
