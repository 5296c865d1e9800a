// The worklist. Its steady poll also tells the open study of a new film, another tab's step or a removal.
/** @import { ReaderSettings, Scope, Session, Tier, WorklistReply, WorklistRow } from "../api.js" */
/** @import { Workspace } from "../shell/workspace.js" */
import { arrange, button, fill, fillIfChanged, find, findAll, listen, make, oneAtATime, press } from "../shell/dom.js";
import { confirmed, notify } from "../shell/messages.js";
import { call } from "../shell/server.js";
import { fetchAhead } from "../viewer/film-store.js";
import { showNotices } from "../viewer/notices.js";
import { describeRow, TIERS } from "./worklist-row.js";

const POLL_MILLISECONDS = 1500;
const USES = { study: "Reader study", teaching: "Teaching", demo: "Case set", measure: "" };

export class Worklist {
  /** @type {WorklistReply | undefined} */
  #listed;
  /** Where the page starts or ends. @type {{ after?: string, before?: string }} */
  #place = {};
  /** @type {Map<string, HTMLElement>} */
  #rows = new Map();
  /** What each row last showed. @type {WeakMap<HTMLElement, string>} */
  #drawn = new WeakMap();
  #turn = 0;
  #timer = 0;
  #choosing = 0;
  #stopped = false;
  /** While a button is down on the list, no row moves. */
  #pressed = false;
  /** The open study, once its row has been scrolled to. @type {string | null} */
  #scrolledTo = null;
  /** The case set that is listed in the place of clinical work. It is always the open study's. */
  #caseSet = "";

  /** @param {HTMLElement} root @param {Workspace} workspace @param {Session["settings"]} settings */
  constructor(root, workspace, settings) {
    this.root = root;
    this.workspace = workspace;
    this.order = find(root, "#order", HTMLSelectElement);
    this.scope = find(root, "#scope", HTMLSelectElement);
    this.search = find(root, "#find-study", HTMLInputElement);
    this.readFirst = find(root, "#read-first", HTMLInputElement);
    this.list = find(root, "#studies");
    this.sets = find(root, "#listed", HTMLSelectElement);
    listen(this.sets, "change", () => this.listSet(this.sets.value));
    this.tiers = find(root, "#tiers");
    fill(
      this.tiers,
      ...Object.entries(TIERS).map(([tier, name]) => this.#tierFilter(/** @type {Tier} */ (tier), name)),
    );
    this.#drawSettings(settings);
    this.#watchList();
    listen(this.search, "input", () => this.#goTo({}));
    listen(this.scope, "change", () => this.#choose({ scope: /** @type {Scope} */ (this.scope.value) }));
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
    workspace.addEventListener("change", () => {
      if (workspace.shown) this.#turnTo(workspace.shown.study.reading.case?.case_set ?? "");
    });
    workspace.addEventListener("change", () => (workspace.wanted && !workspace.shown ? this.#draw() : this.refresh()));
    workspace.addEventListener("signed", () => this.refresh());
    workspace.addEventListener("next", () => workspace.leave(() => this.move(true)));
    workspace.addEventListener("gone", () => notify("The open study was removed from the worklist."));
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  /** @param {Tier} tier @param {string} name */
  #tierFilter(tier, name) {
    const filter = button(name, () => this.#choose({ tier: filter.ariaPressed === "true" ? null : tier }), {
      dataset: { tier },
      title: "Show only this tier. Click again for all",
    });
    filter.append(" ", make("span"));
    return filter;
  }

  #watchList() {
    listen(this.list, "focusin", () => this.#placeTabStop());
    listen(this.list, "pointerdown", () => {
      this.#pressed = true;
    });
    for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
      addEventListener(name, () => {
        // The click comes after the release.
        if (this.#pressed) setTimeout(() => this.#draw());
        this.#pressed = false;
      });
    }
    listen(this.root, "keydown", (event) => {
      const rows = findAll(this.list, "li");
      const place = rows.indexOf(/** @type {HTMLElement} */ (event.target));
      if (event.ctrlKey || event.metaKey || event.shiftKey || (place < 0 && event.target !== this.search)) return;
      if (event.key === "Enter") place < 0 ? this.#openFirstMatch() : rows[place].click();
      else if (event.key === "ArrowDown") rows[place + 1]?.focus();
      else if (event.key === "ArrowUp") (rows[place - 1] ?? this.search).focus();
      else return;
      event.preventDefault();
    });
  }

  async #openFirstMatch() {
    await this.refresh();
    const first = this.#listed?.rows[0];
    if (!first) return;
    this.search.blur();
    await this.#open(first.id);
  }

  /** @param {string} caseSet */
  #turnTo(caseSet) {
    if (caseSet !== this.#caseSet) this.#place = {};
    this.#caseSet = caseSet;
  }

  /** The open study leaves the screen, so that a patient is never shown beside a list of cases. @param {string} caseSet */
  async listSet(caseSet) {
    if (caseSet === this.#caseSet) return this.refresh();
    this.#turnTo(caseSet);
    await this.workspace.open(null);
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
      case_set: this.#caseSet,
    };
  }

  /** @returns {Promise<void>} */
  async refresh() {
    clearTimeout(this.#timer);
    const turn = ++this.#turn;
    // A tab that nobody sees must not be logged as having shown a film or a flag.
    if (this.#stopped || document.hidden) return;
    const study = this.workspace.shown?.study;
    const { result, error } = await call("worklist", { ...this.#selection(), ...this.#place }, { quiet: true });
    if (turn !== this.#turn || this.#stopped) return;
    if (error?.code === "gone" && this.#caseSet) {
      notify(error.message);
      return this.listSet("");
    }
    this.#timer = setTimeout(() => this.refresh(), POLL_MILLISECONDS);
    const offline = error?.code === "offline" ? "No connection to the server. Trying again…" : error?.message;
    fillIfChanged(find(document, "#offline"), offline);
    if (!result) return;
    this.#listed = result;
    if (!this.#choosing) this.#drawSettings(result.settings);
    this.#drawSets(result);
    this.#draw();
    this.workspace.reconnected();
    study?.sync([...result.rows, result.open].find((row) => row?.id === study.id)?.stamp);
    if (!study || study.signal.aborted) return;
    if (result.notices?.study === study.id) {
      const worklist = { refresh: () => this.refresh(), open: (/** @type {string} */ id) => this.#open(id) };
      showNotices(find(this.workspace.root, "#study-notices"), study, result.notices, worklist);
    }
    fetchAhead(this.#selection(), result.rows, study);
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
    delete this.root.dataset.drawn;
    if (this.workspace.shown?.study.reading.hidden) this.workspace.shown.study.sync();
    await this.#goTo({});
  }

  /** @param {boolean} forwards */
  async move(forwards) {
    const from = this.workspace.wanted;
    const { result } = await call("neighbour", { ...this.#selection(), forwards });
    if (result?.study && from === this.workspace.wanted) await this.#open(result.study);
    else if (result && this.#caseSet) await this.refresh();
  }

  /** A study that is opened just after Read first was ticked must find the setting stored. @param {string} id */
  async #open(id) {
    await this.choice;
    if (id !== this.workspace.wanted) await this.workspace.open(id);
  }

  /** @param {WorklistRow} row */
  async #remove({ id }) {
    await this.workspace.shown?.study.saveDrafts();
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

  /** @param {Session["settings"]} settings */
  #drawSettings({ read_first, order, scope, tier }) {
    // An open menu must not be set back by the poll.
    const settings = JSON.stringify([read_first, order, scope, tier]);
    if (this.root.dataset.drawn === settings) return;
    this.root.dataset.drawn = settings;
    this.readFirst.checked = this.order.disabled = this.tiers.hidden = read_first;
    this.order.value = read_first ? "added" : order;
    this.scope.value = scope;
    for (const filter of findAll(this.tiers, "button")) press(filter, filter.dataset.tier === tier);
  }

  /** @param {WorklistReply} reply */
  #drawSets({ case_sets, standing }) {
    const sets = case_sets.map(({ name, use }) => make("option", { value: name }, `${USES[use]}: ${name}`));
    fillIfChanged(this.sets, make("option", { value: "" }, "Clinical work"), ...sets);
    if (this.sets.value !== this.#caseSet) this.sets.value = this.#caseSet;
    find(this.root, "#case-sets").hidden = !sets.length;
    fill(find(this.root, "#standing"), standing);
    this.root.toggleAttribute("data-in-turn", Boolean(standing));
  }

  #draw() {
    if (!this.#listed || this.#stopped || this.#pressed) return;
    const { rows, pinned, open, counts, settings, has_earlier, has_later } = this.#listed;
    // A search lists only what matches.
    const listed = [...(open && !this.search.value.trim() ? [open] : []), ...pinned, ...rows];
    const shown = [...new Map(listed.map((row) => [row.id, row])).values()];
    this.#rows = new Map(shown.map((row) => [row.id, this.#item(row)]));
    arrange(this.list, [...this.#rows.values()]);
    for (const filter of findAll(this.tiers, "button")) {
      fillIfChanged(find(filter, "span"), counts[/** @type {Tier} */ (filter.dataset.tier)]);
    }
    const filtered = this.search.value || settings.scope !== "current" || (settings.tier && !settings.read_first);
    if (!shown.length) this.list.dataset.empty = filtered ? "No study matches." : "No studies yet.";
    find(this.root, "#paging").hidden = !has_earlier && !has_later;
    find(this.root, "#page-up").toggleAttribute("disabled", !has_earlier);
    find(this.root, "#page-down").toggleAttribute("disabled", !has_later);
    this.#placeTabStop();
    const current = this.#rows.get(this.workspace.wanted ?? "");
    if (!current || this.#scrolledTo === this.workspace.wanted) return;
    this.#scrolledTo = this.workspace.wanted;
    current.scrollIntoView({ block: "nearest" });
  }

  /** Tab stops at one row, and the arrows reach the others. */
  #placeTabStop() {
    const rows = [...this.#rows.values()];
    const focused = rows.find((row) => row === document.activeElement);
    const stop = focused ?? this.#rows.get(this.workspace.wanted ?? "") ?? rows[0];
    for (const row of rows) if ((row.tabIndex === 0) !== (row === stop)) row.tabIndex = row === stop ? 0 : -1;
  }

  /** A study keeps its element, and with it the focus. @param {WorklistRow} row */
  #item(row) {
    const item =
      this.#rows.get(row.id) ??
      make(
        "li",
        { dataset: { study: row.id }, tabIndex: -1, onclick: () => this.#open(row.id) },
        make("div", { className: "about" }),
        make("div", { className: "tools" }),
      );
    const reading = this.workspace.shown?.study.reading;
    const current = row.id === this.workspace.wanted;
    const partner = !current && row.pairable && reading?.pairable ? reading.study : "";
    const drawn = JSON.stringify([{ ...row, stamp: "" }, current, partner]);
    if (this.#drawn.get(item) === drawn) return item;
    this.#drawn.set(item, drawn);
    Object.assign(item.dataset, { status: row.status, tier: row.tier ?? "" });
    item.ariaCurrent = String(current);
    fill(find(item, ".about"), ...describeRow(row));
    const pair = oneAtATime(() => this.#pair(partner, row));
    const remove = oneAtATime(() => this.#remove(row));
    fillIfChanged(
      find(item, ".tools"),
      partner && button("Pair with open study", pair, { dataset: { partner } }),
      current && row.removable && button("Remove", remove, { dataset: { remove: "" } }),
    );
    return item;
  }
}
