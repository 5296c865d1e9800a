// The top bar and the lock of the audit log and monitoring. All else on those pages is Gradio's.
import { find, listen, make } from "./dom.js";
import { Lock } from "./lock.js";
import { notify } from "./messages.js";
import { connection } from "./server.js";

/** @param {string} login */
export function start(login) {
  /** @type {{ name: string, reads: boolean, idleSeconds: number | null }} */
  const { name, reads, idleSeconds } = JSON.parse(login);
  const bar = find(document.body, "#hilum");
  connection.reader = find(bar, "#reader").textContent = name;
  find(bar, "#tab-reading").hidden = !reads;
  find(bar, "#tour-note").hidden = location.hash !== "#tour";
  const lock = new Lock(bar, () => find(document.body, "#content").remove());
  if (!idleSeconds) return;
  lock.whenIdle(idleSeconds);
  find(bar, "#logout").hidden = false;
  listen(find(bar, "#logout button"), "click", () => lock.lock());
}

/** @param {string} problem */
export function answered(problem) {
  document.getElementById("messages")?.replaceChildren();
  if (problem) notify(problem);
}

export function unanswered() {
  notify("The server did not answer, or your login has ended.");
}

/** A plain link, so that a long log streams to disk and not into the tab's memory. @param {string} href */
export function save(href) {
  if (href) make("a", { href, download: "" }).click();
  return ""; // or a later refusal would leave it to be followed again
}
