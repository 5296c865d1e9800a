// Keyboard shortcuts, and the help that lists them.
/** @import { Edit, Setting } from "../api.js" */
/** @import { Worklist } from "../worklist/worklist.js" */

import { VIEWER_KEYS } from "../viewer/viewer-keys.js";
import { fill, find, listen, make, takesText } from "./dom.js";
import { reveal, toggleFold } from "./layout.js";
import { dismissLastMessage, notify } from "./messages.js";

/**
 * A key is named in capitals, after any `Ctrl+` and `Shift+`. One with no `act` is handled where the focus is.
 * Only a key that `repeats` acts again while it is held, so that a held key never repeats an edit.
 * @typedef {{ keys: string[], what: string, act?: (key: string) => unknown, repeats?: boolean }} Shortcut
 */

/** @type {Record<string, Setting>} */
const SETTINGS = { P: "present", A: "absent", M: "model", C: "cannot_assess" };
/** @type {Record<string, Edit["side"]>} */
const SIDES = { "Shift+L": "left", "Shift+R": "right", "Shift+B": "bilateral" };
/** @type {Record<string, string>} */
const PANELS = {
  "Shift+W": "worklist",
  "Shift+D": "diagnoses",
  "Shift+S": "concepts",
  "Shift+G": "graph",
  "Shift+T": "report",
};

/** @type {Record<string, string>} */
const ARROWS = { ARROWLEFT: "←", ARROWRIGHT: "→", ARROWUP: "↑", ARROWDOWN: "↓" };

const PAGE = "Worklist and page";

/** The prior is opened first, since that is what logs the look. @param {NonNullable<Worklist["workspace"]["shown"]>} shown */
async function carryOver({ study, viewer, report }) {
  const prior = study.reading.priors.find(({ signed }) => signed);
  if (prior && !study.reading.compared.includes(prior.study)) await viewer.priors.show(prior.study);
  reveal("report");
  if (!(await report.priorFindings.focus())) notify("No prior has signed findings to offer.", "note", study.signal);
}

/** @param {HTMLElement} page @param {Worklist} worklist @returns {Record<string, Shortcut[]>} */
function shortcuts(page, worklist) {
  const { workspace } = worklist;
  /** @param {string} selector */
  const click = (selector) => () => find(page, selector).click();
  /** @param {string} panel @param {string} selector */
  const focus = (panel, selector) => () => {
    reveal(panel);
    const field = find(page, selector);
    field.focus();
    if (field instanceof HTMLInputElement) field.select();
  };
  /** What a key is about to change is first brought into view. */
  const editor = () => {
    workspace.shown?.signs.showSelected();
    return workspace.shown?.editor;
  };
  /** @param {string} panel @param {string} selector */
  const pressIn = (panel, selector) => () => {
    reveal(panel);
    click(selector)();
  };
  return {
    Diagnoses: [
      {
        keys: ["]", "["],
        what: "Next and previous",
        act: (key) => workspace.shown?.diagnoses.move(key === "]" ? 1 : -1),
        repeats: true,
      },
      {
        keys: ["Y", "N"],
        what: "Present, absent",
        act: (key) => workspace.shown?.diagnoses.decideSelected(key === "Y"),
      },
      { keys: ["Shift+N"], what: "Call the rest normal", act: pressIn("diagnoses", "#rest-absent") },
    ],
    Signs: [
      {
        keys: ["J", "K"],
        what: "Next and previous",
        act: (key) => workspace.shown?.signs.move(key === "J" ? 1 : -1),
        repeats: true,
      },
      { keys: ["P", "A"], what: "Present, absent", act: (key) => editor()?.set(SETTINGS[key]) },
      { keys: ["M", "C"], what: "Back to the model, cannot assess", act: (key) => editor()?.set(SETTINGS[key]) },
      {
        keys: [..."123456789"],
        what: "A grade of 10% to 90%",
        act: (key) => editor()?.set("graded", { value: Number(key) / 10 }),
      },
      { keys: Object.keys(SIDES), what: "Left, right, bilateral", act: (key) => editor()?.setSide(SIDES[key]) },
      { keys: ["X"], what: "Reset all signs", act: pressIn("concepts", "#reset") },
      { keys: ["/"], what: "Find a sign", act: focus("concepts", "#search") },
      { keys: ["G"], what: "Describe its finding: place, size, change", act: pressIn("concepts", "#describe") },
    ],
    Report: [
      { keys: ["U"], what: "Normal study", act: pressIn("report", "#normal") },
      { keys: ["Shift+E"], what: "Write the findings", act: focus("report", "#findings") },
      { keys: ["S"], what: "Write the impression", act: focus("report", "#impression") },
      { keys: ["Shift+A"], what: "Add a finding, line or tube", act: pressIn("report", "#add-finding") },
      { keys: ["H"], what: "The prior's findings", act: () => workspace.shown && carryOver(workspace.shown) },
      { keys: [..."NBSWR"], what: "On one of those: new, better, same, worse, resolved" },
      { keys: ["Shift+C"], what: "Declare the report critical", act: pressIn("report", "#declare-critical") },
      { keys: ["Ctrl+ENTER"], what: "Sign", act: pressIn("report", "#sign") },
      { keys: ["Ctrl+Z"], what: "Undo", act: click("#undo") },
      { keys: ["Ctrl+Shift+Z"], what: "Redo", act: click("#redo") },
      { keys: ["ESCAPE"], what: "Leave a text box, or dismiss a message" },
    ],
    Films: VIEWER_KEYS.map(({ act, ...key }) => ({
      ...key,
      act: act && ((name) => workspace.shown && act(workspace.shown.viewer, name)),
    })),
    [PAGE]: [
      {
        keys: [".", ","],
        what: "Next and previous study",
        act: (key) => workspace.leave(() => worklist.move(key === ".")),
      },
      { keys: ["Shift+F"], what: "Search the worklist", act: focus("worklist", "#find-study") },
      { keys: ["O"], what: "Open files", act: click("#choose-files") },
      {
        keys: Object.keys(PANELS),
        what: "Fold the worklist, diagnoses, signs, graph, report",
        act: (key) => toggleFold(PANELS[key]),
      },
      { keys: ["?"], what: "This help", act: click("#show-help") },
    ],
  };
}

/** Shift is named only with a letter or an arrow, since keyboards differ in which signs need it. @param {KeyboardEvent} event */
function nameOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const letter = /^[a-z]$/i.test(key);
  if (altKey && (letter || key.length > 1)) return ""; // the browser's own
  return `${(ctrlKey || metaKey) && !altKey ? "Ctrl+" : ""}${shiftKey && (letter || key.startsWith("Arrow")) ? "Shift+" : ""}${key.toUpperCase()}`;
}

/** A slider, or text that scrolls. @param {EventTarget | null} target */
const usesArrows = (target) => target instanceof Element && target.matches("input, .panel [tabindex='0']:not(button)");

/** @param {string[]} keys */
function keyCaps(keys) {
  /** @param {string} key */
  const cap = (key) =>
    make(
      "kbd",
      {},
      key.replace(/[A-Z]{2,}/, (word) => ARROWS[word] ?? word[0] + word.slice(1).toLowerCase()),
    );
  return keys.length > 6 ? [cap(keys[0]), "to", cap(keys[keys.length - 1])] : keys.map(cap);
}

/** @param {HTMLElement} page @param {Worklist} worklist */
export function startKeys(page, worklist) {
  const groups = shortcuts(page, worklist);
  const listed = Object.values(groups).flat();
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || !event.key || page.matches("[data-locked], :has(dialog[open])")) return;
    const name = nameOf(event);
    if (takesText(event.target)) {
      if (name === "ESCAPE" && event.target instanceof HTMLElement) {
        event.preventDefault(); // or a search box is emptied
        event.target.blur();
      }
      if (name !== "Ctrl+ENTER") return;
    }
    if (name === "ESCAPE" && dismissLastMessage()) return;
    if (event.key.startsWith("Arrow") && usesArrows(event.target)) return;
    const shortcut = listed.find(({ keys, act }) => act && keys.includes(name));
    if (!shortcut) return;
    event.preventDefault();
    // A key that was meant for the next study must not act on the one that is leaving.
    if (worklist.workspace.leaving && !groups[PAGE].includes(shortcut)) return;
    if (!event.repeat || shortcut.repeats) shortcut.act?.(name);
  });
  // A menu that was used with the pointer gives the keys back.
  listen(
    page,
    "change",
    ({ target }) => target instanceof HTMLSelectElement && target.matches(":hover") && target.blur(),
  );
  const sections = Object.entries(groups).map(([title, members]) => {
    const rows = members.flatMap(({ keys, what }) => [make("dt", {}, ...keyCaps(keys)), make("dd", {}, what)]);
    return make("section", {}, make("h3", {}, title), make("dl", {}, ...rows));
  });
  fill(find(page, "#shortcuts"), ...sections);
}
