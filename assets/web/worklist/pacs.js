// How the PACS is getting on: the open study's priors and report, and every report that has not gone yet.
/** @import { PacsStatus, Progress } from "../api.js" */
/** @import { Worklist } from "./worklist.js" */
import { button, fill, find, make } from "../shell/dom.js";
import { call } from "../shell/server.js";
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
  #badge = button("", () => this.#openOutbox());
  #unsent = make("ul");
  #listed = "";

  /** @param {HTMLElement} page @param {Worklist} worklist */
  constructor(page, worklist) {
    this.page = page;
    this.worklist = worklist;
    Object.assign(this.#badge, { id: "pacs-unsent", hidden: true });
    const retry = button("Try now", () => call("pacs_retry", {}).then(() => this.refresh()));
    const close = button("Close", () => this.outbox.close());
    const title = "Reports not yet in the PACS";
    this.outbox = make(
      "dialog",
      { id: "pacs-outbox", ariaLabel: title },
      make("header", {}, make("h2", {}, title), make("div", { className: "tools" }, retry, close)),
      this.#unsent,
    );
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
    const { result } = await call("pacs_status", { study: shown?.study.id }, { quiet: true });
    if (turn !== this.#turn) return;
    this.#timer = setTimeout(() => this.refresh(), POLL_MILLISECONDS);
    if (!result) return;
    this.#connected = result.connected;
    if (result.connected && !this.outbox.isConnected) this.#attach();
    this.#draw(result);
    if (shown && shown === this.worklist.workspace.shown) this.#drawStudy(result, shown.study.id);
    if (this.outbox.open) await this.#drawOutbox();
  }

  #attach() {
    document.head.append(make("link", { rel: "stylesheet", href: "/hilum/web/worklist/pacs.css" }));
    this.page.append(this.outbox);
    find(this.page, "#notices").append(this.#priors);
    find(this.page, "#top-tools").prepend(this.#badge);
  }

  /** @param {PacsStatus} status */
  #draw({ searchable, waiting, failed }) {
    if (searchable && !this.#searchable) offerSearch(this.page, this.worklist.workspace);
    this.#searchable ||= searchable;
    const label = `Outbox: ${[failed && `${failed} failed`, waiting && `${waiting} waiting`].filter(Boolean).join(", ")}`;
    if (this.#badge.textContent !== label) this.#badge.textContent = label;
    this.#badge.hidden = !waiting && !failed;
    this.#badge.dataset.state = failed ? "failed" : "waiting";
  }

  /** @param {PacsStatus} status @param {string} study */
  #drawStudy({ priors, delivery }, study) {
    /** @param {"pacs_priors" | "pacs_send"} command */
    const again = (command) => () => call(command, { study }).then(() => this.refresh());
    showProgress(this.#priors, priors, again("pacs_priors"));
    showProgress(find(this.page, "#delivery"), delivery, again("pacs_send"));
  }

  async #openOutbox() {
    await this.#drawOutbox();
    if (!this.outbox.open) this.outbox.showModal();
  }

  async #drawOutbox() {
    const { result } = await call("pacs_outbox", {}, { quiet: this.outbox.open });
    if (!result || JSON.stringify(result) === this.#listed) return;
    this.#listed = JSON.stringify(result);
    const items = result.reports.map(({ label, reader, progress: { state, text } }) =>
      make(
        "li",
        {},
        make("span", {}, make("bdi", {}, label), make("span", { className: "dim" }, `, signed by ${reader}`)),
        make("span", { className: "pacs-state", dataset: { state } }, text),
      ),
    );
    fill(this.#unsent, ...(items.length ? items : [make("li", {}, "Every report has been sent.")]));
  }
}

/** Adds nothing to the page, and asks only once, where the server has no PACS. @param {HTMLElement} page @param {Worklist} worklist */
export const startPacs = (page, worklist) => new Pacs(page, worklist).refresh();
