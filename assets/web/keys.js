// Keyboard shortcuts, and the help that lists them.
/** @import { Worklist } from "./worklist.js" */
import { fill, find, listen, make, takesText } from "./dom.js";

/** @param {HTMLElement} page @param {Worklist} worklist @returns {[keys: string, what: string, act: () => unknown][]} */
function shortcuts(page, worklist) {
  const { workspace } = worklist;
  /** @param {string} selector */
  const click = (selector) => () => find(page, selector).click();
  /** @param {string} selector */
  const focus = (selector) => () => find(page, selector).focus();
  return [
    ["J", "Next sign", () => workspace.shown?.signs.move(1)],
    ["K", "Previous sign", () => workspace.shown?.signs.move(-1)],
    ["P", "Sign present", () => workspace.shown?.editor.set("present")],
    ["A", "Sign absent", () => workspace.shown?.editor.set("absent")],
    ["M", "Back to the model", () => workspace.shown?.editor.set("model")],
    ["C", "Cannot assess", () => workspace.shown?.editor.set("cannot_assess")],
    ["]", "Next diagnosis", () => workspace.shown?.diagnoses.move(1)],
    ["[", "Previous diagnosis", () => workspace.shown?.diagnoses.move(-1)],
    ["Y", "Diagnosis present", () => workspace.shown?.diagnoses.decide(true)],
    ["N", "Diagnosis absent", () => workspace.shown?.diagnoses.decide(false)],
    ["Ctrl+Z", "Undo", click("#undo")],
    ["Ctrl+Shift+Z", "Redo", click("#redo")],
    ["X", "Reset all signs", click("#reset")],
    ["/", "Search signs", focus("#search")],
    ["H", "Write a hint", focus("#hint")],
    ["S", "Write the impression", focus("#impression")],
    ["Ctrl+ENTER", "Sign", click("#sign")],
    ["E", "Evidence map", click("#overlay")],
    ["W", "Window and level", click("#viewer [data-tool=window]")],
    ["V", "Pan", click("#viewer [data-tool=pan]")],
    ["L", "Ruler", click("#viewer [data-tool=ruler]")],
    ["T", "Cardiothoracic ratio", click("#viewer [data-tool=ratio]")],
    ["I", "Invert", click("#invert")],
    ["R", "Reset the view", click("#reset-view")],
    [".", "Next study", () => worklist.move(true)],
    [",", "Previous study", () => worklist.move(false)],
    ["O", "Open files", click("#choose-files")],
    ["?", "This help", click("#show-help")],
  ];
}

/** @param {HTMLElement} page @param {Worklist} worklist */
export function startKeys(page, worklist) {
  const listed = shortcuts(page, worklist);
  addEventListener("keydown", (event) => {
    if (!page.matches("[data-tab=reading]:not([data-locked])") || page.querySelector("dialog[open]") || !event.key)
      return;
    const control = (event.ctrlKey || event.metaKey) && !event.altKey;
    const keys = `${control ? "Ctrl+" : ""}${control && event.shiftKey ? "Shift+" : ""}${event.key.toUpperCase()}`;
    if (takesText(event.target)) {
      if (event.key === "Escape" && event.target instanceof HTMLElement) event.target.blur();
      if (keys !== "Ctrl+ENTER") return;
    }
    const shortcut = listed.find(([name]) => name === keys);
    if (!shortcut || (event.altKey && /^[A-Z]$/.test(keys))) return;
    event.preventDefault();
    // A held key may move the selection, but must not repeat an edit.
    if (!event.repeat || "JK[]".includes(keys)) shortcut[2]();
  });
  listen(
    page,
    "change",
    ({ target }) => target instanceof HTMLSelectElement && target.matches(":hover") && target.blur(),
  );
  const rows = listed.flatMap(([keys, what]) => [make("dt", {}, keys.replace("ENTER", "Enter")), make("dd", {}, what)]);
  fill(find(page, "#shortcuts"), ...rows);
}
