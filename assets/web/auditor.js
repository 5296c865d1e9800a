// The top bar and the lock of the audit log and monitoring. All else on those pages is Gradio's.
import { find, listen, make } from "./dom.js";
import { Lock } from "./lock.js";
import { connection } from "./server.js";

/** @param {GradioServer} server */
export function connect(server) {
  connection.server = server;
  document.body.classList.add("dark");
}

/** @param {{ name: string, reads: boolean, idleSeconds: number | null }} login */
export function start({ name, reads, idleSeconds }) {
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

/** A plain link, so that a long log streams to disk and not into the tab's memory. @param {string} href */
export function save(href) {
  make("a", { href, download: "" }).click();
}
