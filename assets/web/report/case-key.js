// A case's answer key and published report, once the server gives them.
/** @import { KeyView } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { button, fill, make } from "../shell/dom.js";
import { reveal } from "../shell/layout.js";

const VERDICTS = { found: "✓ Found", missed: "✕ Missed", false_call: "✕ False call", in_key: "In the key" };

/** @param {KeyView} key @param {OpenStudy} study */
function keyLines({ lines, unknown, answered }, study) {
  const chips = lines.map(({ diagnosis, name, verdict }) =>
    button(
      `${VERDICTS[verdict]}: ${name}`,
      () => study.editable?.diagnoses[diagnosis] && study.selectDiagnosis(diagnosis),
      {
        dataset: { verdict, key: diagnosis },
        title: "Show what the model makes of it",
      },
    ),
  );
  const nothing = `${answered ? "✓ Right. " : ""}The key has none of the diagnoses.`;
  return [
    make("div", { className: "tools" }, ...(chips.length ? chips : [nothing])),
    unknown.length > 0 && make("p", { className: "dim" }, `The key says nothing of: ${unknown.join("; ")}.`),
  ];
}

/** It starts folded unless the reader has answered, so that a visitor can read the films first. @param {HTMLElement} slot @param {OpenStudy} study */
export function showKey(slot, study) {
  study.follow(["reading"], () => {
    const key = study.reading.case?.key;
    if (!key || slot.firstChild) return;
    const summary = make("summary", {}, key.report ? "Answer key and published report" : "Answer key");
    const report = key.report && make("p", { className: "published" }, key.report);
    fill(slot, make("details", { id: "published", open: key.answered }, summary, ...keyLines(key, study), report));
    if (key.answered) reveal("report");
  });
}
