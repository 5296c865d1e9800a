// Messages and questions, which the whole page shares.
import { button, fill, find, findAll, make } from "./dom.js";

const NOTE_MILLISECONDS = 10000;

/**
 * A note goes by itself, and an error stays until it is dismissed.
 * @param {Node | string} text @param {"error" | "note"} [kind]
 * @param {AbortSignal} [until] the signal of the study that it is about, so that it never lies over another patient
 */
export function notify(text, kind = "error", until = undefined) {
  const list = document.getElementById("messages"); // a locked page has none
  const dismiss = button("Dismiss", () => item.remove());
  const item = make("li", { className: kind }, make("span", {}, text), dismiss);
  for (const shown of list ? findAll(list, "li") : []) if (shown.textContent === item.textContent) shown.remove();
  if (!until?.aborted) list?.append(item);
  until?.addEventListener("abort", () => item.remove());
  if (kind === "note") setTimeout(() => item.remove(), NOTE_MILLISECONDS);
  return item;
}

/** Whether there was one. A message that quotes the reader's words takes a click. */
export function dismissLastMessage() {
  const last = findAll(document, "#messages li:not(:has(blockquote))").at(-1);
  last?.remove();
  return Boolean(last);
}

/** @param {string} question @param {string} action @param {Node[]} more under the question @returns {Promise<boolean>} */
export async function confirmed(question, action, ...more) {
  const dialog = find(document, "#confirm", HTMLDialogElement);
  if (dialog.open) return false;
  find(dialog, "#confirm-text").textContent = question;
  find(dialog, "#confirm-yes").textContent = action;
  fill(find(dialog, "#confirm-more"), ...more);
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "yes";
}
