// The demo's Open-i studies: the question before they are fetched, and the download.
/** @import { DemoView } from "../api.js" */
/** @import { Worklist } from "../worklist/worklist.js" */
import { button, fillIfChanged, find, make } from "./dom.js";
import { notify } from "./messages.js";
import { call } from "./server.js";

const POLL_MILLISECONDS = 300;

/** Fires `change` whenever the server has said how things stand. */
export class Demo extends EventTarget {
  /** @type {DemoView | undefined} */
  view;
  #turn = 0;
  #timer = 0;
  #offer = button("Fetch studies…", () => this.ask(), { title: "Two-view studies from Open-i, with their reports" });
  #question = make("p");
  #credit = make("p", { className: "dim" });
  #bar = make("progress", { id: "fetch-progress", ariaLabel: "Download" });
  #problems = make("p", { id: "fetch-problems", className: "warning", role: "status" });
  #fetch = button("Fetch", () => this.#ask("fetch_demo"));
  #close = button("Not now", () => this.#dialog.close());
  #dialog = make("dialog", { id: "fetch-dialog", ariaLabel: "Fetch the demo's studies" });

  /** @param {HTMLElement} page @param {Worklist} worklist */
  constructor(page, worklist) {
    super();
    this.page = page;
    this.worklist = worklist;
    Object.assign(this.#offer, { id: "fetch-studies", className: "primary", hidden: true });
    Object.assign(this.#fetch, { id: "fetch-yes", className: "primary" });
    const choices = make("div", { className: "tools" }, this.#fetch, this.#close);
    const parts = [this.#question, this.#credit, this.#bar, this.#problems, choices];
    this.#dialog.append(make("form", {}, make("h2", {}, "Fetch the demo's studies"), ...parts));
    page.append(this.#dialog);
    find(page, "#sources").append(this.#offer);
    // Another tab may have fetched the studies, or reset the demo.
    worklist.workspace.addEventListener("change", () => worklist.workspace.shown && this.#ask("demo"));
    this.#ask("demo");
  }

  /** Nothing leaves this machine before the visitor has said yes to this. */
  ask() {
    if (!this.#dialog.open) this.#dialog.showModal();
  }

  /** @param {"demo" | "fetch_demo"} command */
  async #ask(command) {
    clearTimeout(this.#timer);
    const turn = ++this.#turn;
    const { result } = await call(command, {}, { quiet: command === "demo" });
    if (turn !== this.#turn || this.page.dataset.locked !== undefined) return;
    const awaited = command === "fetch_demo" || this.view?.fetching;
    this.view = result ?? this.view;
    if (this.view?.fetching) this.#timer = setTimeout(() => this.#ask("demo"), POLL_MILLISECONDS);
    if (!result) return;
    this.#drawFetch(result);
    if (awaited && !result.fetching) this.#finish(result);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {DemoView} view */
  #finish({ missing, case_set }) {
    this.worklist.listSet(case_set);
    if (missing) return this.ask();
    this.#dialog.close();
    notify("The Open-i studies are listed as a case set, and are kept for later demos.", "note");
  }

  /** @param {DemoView} view */
  #drawFetch({ missing, fetching, progress, problems, source, credit }) {
    const studies = missing === 1 ? "one chest study" : `${missing} chest studies`;
    this.#offer.hidden = !missing && !fetching;
    this.#offer.textContent = fetching ? `Fetching… ${Math.floor(100 * progress)}%` : "Fetch studies…";
    this.#question.textContent = fetching
      ? `Fetching from ${source}. Each study joins the case set as it arrives.`
      : `Hilum will download ${studies}, frontal and lateral, with the published reports, from ${source}. ` +
        "That is a few megabytes, which are kept for later demos. None of your files is sent.";
    this.#credit.textContent = credit;
    Object.assign(this.#bar, { hidden: !fetching, value: progress });
    const advice = "What has arrived can be read as it is.";
    fillIfChanged(this.#problems, problems.length > 0 && [...problems, advice].join(" "));
    Object.assign(this.#fetch, {
      disabled: fetching,
      textContent: problems.length ? "Try again" : "Fetch",
    });
    this.#close.textContent = fetching ? "Go on meanwhile" : "Not now";
  }
}
