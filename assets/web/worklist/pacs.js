// How the PACS is getting on: the open study's priors and report, and every report that has not gone yet.
/** @import { PacsStatus, Progress } from "../api.js" */
/** @import { Worklist } from "./worklist.js" */
import { button, fill, find, make } from "../shell/dom.js";
import { call } from "../shell/server.js";
import { Outbox } from "./outbox.js";
import { offerSearch } from "./pacs-search.js";

const POLL_MILLISECONDS = 2000;

/**
 * Redraws only on a change, so that a poll never swallows a click.
 * @param {HTMLElement} place @param {Progress | null | undefined} progress @param {() => unknown} act
 */
function showProgress(place, progress, act) {
  const drawn = JSON.stringify(progress?.text ? progress : null);
  if (place.dataset.drawn === drawn) return;
  place.dataset.drawn = drawn;
  if (!progress?.text) return fill(place);
  const { state, text, action } = progress;
  fill(
    place,
    make("span", { className: "pacs-state", title: text, dataset: { state } }, text),
    action && button(action, act),
  );
}

class Pacs {
  #turn = 0;
  #timer = 0;
  #connected = true;
  #searchable = false;
  #priors = make("span", { id: "pacs-priors" });
  /** The study that the server has been asked to compare with the PACS. @type {unknown} */
  #checked;

  /** @param {HTMLElement} page @param {Worklist} worklist */
  constructor(page, worklist) {
    this.page = page;
    this.worklist = worklist;
    this.outbox = new Outbox(worklist.workspace, () => this.refresh());
    const { workspace } = worklist;
    workspace.addEventListener("change", () => {
      showProgress(this.#priors, null, () => {});
      if (workspace.shown || !workspace.wanted) this.refresh();
    });
    workspace.addEventListener("signed", () => this.refresh());
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  async refresh() {
    clearTimeout(this.#timer);
    const turn = ++this.#turn;
    if (!this.#connected || document.hidden || !this.page.contains(this.worklist.root)) return;
    const { shown } = this.worklist.workspace;
    const request = { study: shown?.study.id, opened: shown !== this.#checked };
    const { result } = await call("pacs_status", request, { quiet: true });
    if (result) this.#checked = shown;
    if (turn !== this.#turn) return;
    this.#timer = setTimeout(() => this.refresh(), POLL_MILLISECONDS);
    if (!result) return;
    this.#connected = result.connected;
    if (result.connected && !this.outbox.dialog.isConnected) this.#attach();
    if (result.searchable && !this.#searchable) offerSearch(this.page, this.worklist.workspace);
    this.#searchable ||= result.searchable;
    if (shown && shown === this.worklist.workspace.shown) this.#drawStudy(result, shown.study.id);
    await this.outbox.show(result);
  }

  #attach() {
    document.head.append(make("link", { rel: "stylesheet", href: "/hilum/web/worklist/pacs.css" }));
    this.page.append(this.outbox.dialog);
    find(this.page, "#notices").append(this.#priors);
    find(this.page, "#top-tools").prepend(this.outbox.badge);
  }

  /** @param {PacsStatus} status @param {string} study */
  #drawStudy({ priors, delivery }, study) {
    /** @param {"pacs_priors" | "pacs_send"} command */
    const again = (command) => () => call(command, { study }).then(() => this.refresh());
    showProgress(this.#priors, priors, again("pacs_priors"));
    showProgress(find(this.page, "#delivery"), delivery, again("pacs_send"));
  }
}

/** Adds nothing to the page, and asks only once, where the server has no PACS. @param {HTMLElement} page @param {Worklist} worklist */
export const startPacs = (page, worklist) => new Pacs(page, worklist).refresh();
