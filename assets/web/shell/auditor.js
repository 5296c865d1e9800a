// The top bar and the lock of the audit log and monitoring. All else on those pages is Gradio's.
import { find, listen, make } from "./dom.js";
import { Lock } from "./lock.js";
import { notify } from "./messages.js";
import { connection } from "./server.js";

/** Put the number of the row that was clicked, or reached by a key, into its box. @param {Event} event */
function pickEvent({ target, type }) {
  const table = target instanceof Element && target.closest("#events");
  if (!table) return;
  const cell = type === "keyup" ? table.querySelector(".cell-selected") : target.closest("[role=gridcell]");
  const number = table.querySelector(`[role=gridcell][data-row="${cell?.getAttribute("data-row")}"][data-col="0"]`);
  const box = find(document.body, "#event-number input", HTMLInputElement);
  box.value = number?.textContent?.match(/\d+/)?.[0] ?? box.value;
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

/** The text that was revealed, but only beside its own event's number. @param {string} number @param {string} revealed */
export function textOf(number, revealed) {
  const [own, text] = revealed ? JSON.parse(revealed) : [];
  return own === number ? text : "";
}

export const address = () => location.hash.slice(1);

/** Other rows are shown: keep the choices in the address, and start at the top. @param {string} choices */
export function listed(choices) {
  if (choices || location.hash !== "#tour")
    history.replaceState(null, "", location.pathname + (choices && `#${choices}`));
  document.querySelector("#events .virtual-table-viewport")?.scrollTo(0, 0);
}

/** @param {string} login */
export function start(login) {
  /** @type {{ name: string, reads: boolean, idleSeconds: number | null }} */
  const { name, reads, idleSeconds } = JSON.parse(login);
  const bar = find(document.body, "#hilum");
  connection.reader = find(bar, "#reader").textContent = name;
  find(bar, "#tab-reading").hidden = !reads;
  find(bar, "#tour-note").hidden = location.hash !== "#tour";
  for (const kind of ["mousedown", "keyup"]) addEventListener(kind, pickEvent, { capture: true });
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
