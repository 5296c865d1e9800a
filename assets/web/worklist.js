// The worklist. Its steady poll also tells the open study of a new film, another tab's step or a removal.
/** @import { ReaderSettings, Scope, WorklistReply, WorklistRow } from "./api.js" */
/** @import { Workspace } from "./workspace.js" */
import { arrange, button, fill, find, listen, make, oneAtATime } from "./dom.js";
import { confirmed, notify } from "./messages.js";
import { call } from "./server.js";

const STATUS = { new: "○ New", opened: "◐ Opened", signed: "✓ Signed", refused: "✕ Refused" };
const POLL_MILLISECONDS = 1500;

export class Worklist {
  /** @type {WorklistReply | undefined} */
  #listed;
  /** Where the page starts or ends. @type {{ after?: string, before?: string }} */
  #place = {};
  /** Each row, and what it last showed. @type {Map<string, { item: HTMLElement, drawn?: string }>} */
  #rows = new Map();
  #turn = 0;
  #timer = 0;
  #choosing = 0;
  #stopped = false;

  /** @param {HTMLElement} root @param {Workspace} workspace @param {Required<ReaderSettings>} settings */
  constructor(root, workspace, settings) {
    this.root = root;
    this.workspace = workspace;
    this.order = find(root, "#order", HTMLSelectElement);
    this.scope = find(root, "#scope", HTMLSelectElement);
    this.search = find(root, "#find-study", HTMLInputElement);
    this.readFirst = find(root, "#read-first", HTMLInputElement);
    this.#drawSettings(settings);
    listen(this.search, "input", () => this.#goTo({}));
    listen(this.scope, "change", () => this.#goTo({}));
    listen(this.order, "change", () => this.#choose({ order: this.order.value === "urgency" ? "urgency" : "added" }));
    listen(this.readFirst, "change", () => this.#choose({ read_first: this.readFirst.checked }));
    listen(
      find(root, "#page-up"),
      "click",
      oneAtATime(() => this.#goTo({ before: this.#listed?.rows[0]?.id })),
    );
    listen(
      find(root, "#page-down"),
      "click",
      oneAtATime(() => this.#goTo({ after: this.#listed?.rows.at(-1)?.id })),
    );
    workspace.addEventListener("change", () => (workspace.wanted && !workspace.shown ? this.#draw() : this.refresh()));
    workspace.addEventListener("signed", () => this.refresh());
    workspace.addEventListener("next", () => this.move(true));
    workspace.addEventListener("gone", () => notify("The open study was removed from the worklist."));
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  stop() {
    this.#stopped = true;
  }

  resume() {
    this.#stopped = false;
    return this.refresh();
  }

  #selection() {
    return {
      scope: /** @type {Scope} */ (this.scope.value),
      search: this.search.value.toWellFormed(),
      study: this.workspace.wanted,
    };
  }

  async refresh() {
    clearTimeout(this.#timer);
    const turn = ++this.#turn;
    // A tab that nobody sees must not be logged as having shown a film or a flag.
    if (this.#stopped || document.hidden) return;
    const study = this.workspace.shown?.study;
    const { result, error } = await call("worklist", { ...this.#selection(), ...this.#place }, { quiet: true });
    if (turn !== this.#turn || this.#stopped) return;
    this.#timer = setTimeout(() => this.refresh(), POLL_MILLISECONDS);
    const offline = error?.code === "offline" ? "No connection to the server. Trying again…" : error?.message;
    fill(find(document, "#offline"), offline);
    if (!result) return;
    this.#listed = result;
    if (!this.#choosing) this.#drawSettings(result.settings);
    this.#draw();
    study?.sync([...result.rows, result.open].find((row) => row?.id === study.id)?.stamp);
  }

  /** @param {{ after?: string, before?: string }} place */
  #goTo(place) {
    this.#place = place;
    return this.refresh();
  }

  /** @param {ReaderSettings} change */
  async #choose(change) {
    this.#choosing += 1;
    this.choice = call("choose", change);
    await this.choice;
    this.#choosing -= 1;
    if (this.workspace.shown?.study.reading.hidden) this.workspace.shown.study.sync();
    await this.#goTo({});
  }

  /** @param {boolean} forwards */
  async move(forwards) {
    const from = this.workspace.wanted;
    const { result } = await call("neighbour", { ...this.#selection(), forwards });
    if (result?.study && from === this.workspace.wanted) await this.#open(result.study);
  }

  /** A study that is opened just after Read first was ticked must find the setting stored. @param {string} id */
  async #open(id) {
    await this.choice;
    if (id !== this.workspace.wanted) await this.workspace.open(id);
  }

  /** @param {WorklistRow} row */
  async #remove({ id }) {
    await this.workspace.shown?.study.draft.save();
    const { result: stakes } = await call("stakes", { study: id });
    if (!stakes || !(await confirmed(stakes.if_removed, "Remove"))) return;
    const { result } = await call("remove", { study: id, warned: stakes.work });
    if (result?.note) notify(result.note);
    await (result && this.workspace.wanted === id ? this.workspace.open(null) : this.refresh());
  }

  /** @param {string} study @param {WorklistRow} other */
  async #pair(study, other) {
    const { result: stakes } = await call("stakes", { study: other.id });
    const question = `Are ${other.label} and the open study the same chest on the same day?${stakes?.if_paired}`;
    if (!stakes || !(await confirmed(question, "Pair them"))) return;
    await call("pair", { study, other: other.id, warned: stakes.work });
    await this.refresh();
  }

  /** @param {Required<ReaderSettings>} settings */
  #drawSettings({ read_first, order }) {
    this.readFirst.checked = this.order.disabled = read_first;
    this.order.value = read_first ? "added" : order;
  }

  #draw() {
    if (!this.#listed || this.#stopped) return;
    const { rows, open, has_earlier, has_later } = this.#listed;
    const shown = open ? [open, ...rows] : rows;
    this.#rows = new Map(shown.map(({ id }) => [id, this.#rows.get(id) ?? { item: this.#item(id) }]));
    for (const row of shown) this.#drawRow(row);
    const list = find(this.root, "#studies");
    arrange(
      list,
      [...this.#rows.values()].map(({ item }) => item),
    );
    list.dataset.empty = this.search.value || this.scope.value !== "current" ? "No study matches." : "";
    find(this.root, "#paging").hidden = !has_earlier && !has_later;
    find(this.root, "#page-up").toggleAttribute("disabled", !has_earlier);
    find(this.root, "#page-down").toggleAttribute("disabled", !has_later);
  }

  /** @param {string} id */
  #item(id) {
    const item = make("li", { dataset: { study: id }, tabIndex: 0 });
    listen(item, "click", () => this.#open(id));
    listen(item, "keydown", (event) => event.key === "Enter" && event.target === item && this.#open(id));
    return item;
  }

  /** @param {WorklistRow} row */
  #drawRow(row) {
    const entry = this.#rows.get(row.id);
    const reading = this.workspace.shown?.study.reading;
    const current = row.id === this.workspace.wanted;
    const partner = !current && row.pairable && reading?.pairable ? reading.study : "";
    const drawn = JSON.stringify([{ ...row, stamp: "" }, current, partner]);
    if (!entry || entry.drawn === drawn) return;
    entry.drawn = drawn;
    entry.item.dataset.status = row.status;
    entry.item.ariaCurrent = String(current);
    const images = row.images ? `${row.images} image${row.images > 1 ? "s" : ""}` : "images removed";
    fill(
      entry.item,
      make("strong", {}, row.label),
      make("span", { className: "dim" }, [STATUS[row.status], row.date, images].filter(Boolean).join(" · ")),
      row.leading &&
        make(
          "span",
          { dataset: { flag: row.flag ?? "" } },
          row.flag === "likely" ? `▲ ${row.leading}` : `△ ${row.leading}?`,
        ),
      row.remark && make("span", { className: "dim" }, row.remark),
      partner &&
        button(
          "Pair with open study",
          oneAtATime(() => this.#pair(partner, row)),
        ),
      current &&
        row.images > 0 &&
        button(
          "Remove",
          oneAtATime(() => this.#remove(row)),
        ),
    );
  }
}
