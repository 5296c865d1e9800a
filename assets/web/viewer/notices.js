// What the PACS has changed in the open study, and what colleagues do with it. The worklist's poll brings the news.
/** @import { Answer, ChangedDetail, Notice, StudyNotices } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { button, fill, make, oneAtATime } from "../shell/dom.js";
import { confirmed } from "../shell/messages.js";
import { call } from "../shell/server.js";

/** What each open study was last told. @type {WeakMap<OpenStudy, StudyNotices>} */
const told = new WeakMap();

/** @param {ChangedDetail[]} details */
function sideBySide(details) {
  /** @param {string} heading @param {"before" | "now"} when */
  const row = (heading, when) =>
    make(
      "tr",
      {},
      make("th", { scope: "row" }, heading),
      ...details.map((detail) =>
        make("td", { dir: "auto", dataset: { changed: `${detail.changed}` } }, detail[when] || "–"),
      ),
    );
  const names = details.map(({ name }) => make("th", { scope: "col" }, name));
  return make("table", {}, make("tr", {}, make("td"), ...names), row("Before", "before"), row("Now", "now"));
}

/** @param {string} study @param {Answer} answer */
function send(study, { kind, about, upto }) {
  if (kind === "amend") return call("amend", { study, version: upto });
  if (kind === "second_report") return call("second_report_seen", { study, signer: about });
  if (kind === "close_task") return call("close_task", { study, reading: about });
  return call("answer_alert", { study, kind: /** @type {"details"} */ (about), upto });
}

/**
 * Redraws only on a change, so that a poll never swallows a click.
 * @param {HTMLElement} root @param {OpenStudy} study @param {StudyNotices} news
 * @param {{ refresh: () => unknown, open: (study: string) => unknown }} worklist
 */
export function showNotices(root, study, news, worklist) {
  if (JSON.stringify(told.get(study)) === JSON.stringify(news)) return;
  told.set(study, news);
  /** @param {Answer} answer */
  const give = async (answer) => {
    if (answer.kind === "open") return worklist.open(answer.about);
    if (answer.question && !(await confirmed(answer.question, answer.label))) return;
    await send(study.id, answer);
    return worklist.refresh();
  };
  /** @param {Notice} notice */
  const item = ({ text, urgent, details, answer }) => {
    const act =
      answer &&
      button(
        answer.label,
        oneAtATime(() => give(answer)),
        { dataset: { answer: answer.kind } },
      );
    const words = make("div", {}, make("p", {}, text), details.length > 0 && sideBySide(details));
    return make("div", { className: "notice", dataset: { urgent: `${urgent}` } }, words, act);
  };
  // The second click of a double click would land on the next notice's button.
  root.addEventListener("click", ignoreSecondClick, true);
  root.hidden = !news.notices.length;
  fill(root, ...news.notices.map(item));
}

/** @param {MouseEvent} event */
const ignoreSecondClick = (event) => event.detail > 1 && event.stopPropagation();

/** The colleagues whose reports the reader has been told of. @param {OpenStudy} study */
export const signedBefore = (study) => told.get(study)?.signed_by ?? [];

/** For the dialog that asks for a signature. A second report needs a tick of its own. @param {OpenStudy} study */
export function signingNotices(study) {
  const colleagues = signedBefore(study).join(", ");
  const urgent = told.get(study)?.notices.filter((notice) => notice.urgent) ?? [];
  const lines = urgent.map(({ text }) => make("p", { className: "warning" }, `⚠ ${text}`));
  if (!colleagues) return lines;
  const tick = make("input", { type: "checkbox", id: "second-report", required: true });
  return [...lines, make("label", { className: "check" }, tick, ` Sign a second report, and tell ${colleagues}`)];
}
