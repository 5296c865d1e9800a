// Loading files: chosen, dropped, or the packaged chest.
/** @import { IntakeReply, ProblemView } from "../api.js" */
/** @import { Answer } from "../shell/server.js" */
/** @import { Worklist } from "./worklist.js" */
import { button, fill, find, listen, make, oneAtATime, takesText } from "../shell/dom.js";
import { notify } from "../shell/messages.js";
import { call, transfer } from "../shell/server.js";

/** @typedef {[name: string, file: File]} NamedFile */
const SHOWN_PROBLEMS = 8;

/** @param {ProblemView[]} problems @param {AbortSignal} [until] */
export function showProblems(problems, until = undefined) {
  for (const kind of /** @type {const} */ (["error", "note"])) {
    const lines = problems.filter((problem) => problem.kind === kind).map(({ text }) => text);
    const rest = lines.splice(SHOWN_PROBLEMS).map((line) => make("p", {}, line));
    for (const line of lines) notify(line, kind, until);
    if (rest.length)
      notify(make("details", {}, make("summary", {}, `${rest.length} more files`), ...rest), kind, until);
  }
}

/** @param {FileSystemEntry} entry @returns {Promise<NamedFile[]>} */
async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject),
    );
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {NamedFile[]} */
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found;
    for (const child of batch) found.push(...(await filesUnder(child)));
  }
}

export class Intake {
  /** Counts the reader's keys and clicks in the open study. */
  #activity = 0;

  /** @param {HTMLElement} page @param {Worklist} worklist */
  constructor(page, worklist) {
    this.page = page;
    this.worklist = worklist;
    for (const kind of ["files", "folder"]) {
      const input = find(page, `#${kind}`, HTMLInputElement);
      listen(find(page, `#choose-${kind}`), "click", () => input.click());
      listen(input, "change", () => {
        this.#upload([...(input.files ?? [])].map((file) => [file.webkitRelativePath || file.name, file]));
        input.value = "";
      });
    }
    for (const name of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
      listen(page, name, (event) => {
        event.preventDefault();
        page.toggleAttribute("data-dragging", name === "dragover");
        if (name === "drop") this.#drop([...(event.dataTransfer?.items ?? [])]);
      });
    }
    listen(
      find(page, "#example"),
      "click",
      oneAtATime(() => this.#load(() => call("add_example", {}))),
    );
    const count = () => this.#activity++;
    document.addEventListener("keydown", count, true);
    for (const name of ["input", "pointerdown"]) worklist.workspace.root.addEventListener(name, count, true);
  }

  /** @param {DataTransferItem[]} items */
  async #drop(items) {
    // The items are only readable before the first await.
    const holdsFiles = items.some(({ kind }) => kind === "file");
    const found = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry ? filesUnder(entry) : file ? [/** @type {NamedFile} */ ([file.name, file])] : [];
    });
    const files = await Promise.all(found).catch(() => null);
    if (files?.flat().length) this.#upload(files.flat());
    else if (holdsFiles) {
      notify(files ? "What you dropped holds no files." : "The browser could not read what you dropped.");
    }
  }

  /** @param {NamedFile[]} files */
  #upload(files) {
    if (!files.length) return;
    const listing = JSON.stringify(files.map(([name, file]) => [name, file.size]));
    const body = new Blob([listing, "\n", ...files.map(([, file]) => file)]);
    this.#load(() => transfer("upload", (reply) => reply.json(), { method: "POST", body }));
  }

  /** Once the reader has had this study open and goes on to another. @param {string} study @param {() => void} act */
  #whenLeft(study, act) {
    const { workspace } = this.worklist;
    const done = new AbortController();
    let seen = workspace.wanted === study;
    const watch = () => {
      seen ||= workspace.wanted === study;
      if (!seen || workspace.wanted === study) return;
      done.abort();
      act();
    };
    workspace.addEventListener("change", watch, { signal: done.signal });
  }

  /** @param {() => Promise<Answer<IntakeReply>>} request */
  async #load(request) {
    const { page, worklist } = this;
    const { workspace } = worklist;
    const [before, activity] = [workspace.wanted, this.#activity];
    fill(find(page, "#messages"));
    page.toggleAttribute("data-busy", true);
    const waiting = notify("Reading the files…", "note");
    const { result } = await request();
    await worklist.choice;
    waiting.remove();
    page.toggleAttribute("data-busy", false);
    if (page.hasAttribute("data-locked")) return;
    const left = new AbortController();
    showProblems(result?.problems ?? [], left.signal);
    // A refused film is shown only where it displaces nothing.
    const study = result?.open ?? (before || result?.added.length !== 1 ? null : result.added[0]);
    if (!study && result && result.added.length > 1)
      notify(`${result.added.length} studies are on the worklist.`, "note");
    if (study) this.#whenLeft(study, () => left.abort());
    if (!study || study === workspace.wanted) return worklist.refresh();
    // The patient never changes under a reader who is at work, or whose cursor is in the text.
    const typing = takesText(document.activeElement) && workspace.root.contains(document.activeElement);
    const busy = workspace.wanted !== before || (before && (typing || activity !== this.#activity));
    if (!busy && !page.querySelector("dialog[open]")) return workspace.open(study);
    const open = button("Open it", () => {
      offer.remove();
      workspace.open(study);
    });
    const offer = notify(make("span", {}, "The new study is on the worklist. ", open), "note");
    return worklist.refresh();
  }
}
