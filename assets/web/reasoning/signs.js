// The signs: a searchable bar chart whose rows are the controls.
/** @import { Edit, SignInfo } from "../api.js" */
/** @import { SignEditor } from "./sign-editor.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { button, fill, fillIfChanged, find, findAll, listen, make, part, percent, press } from "../shell/dom.js";
import { FoldingList } from "../shell/folding-list.js";
import { reveal } from "../shell/layout.js";

const CHOICES = /** @type {const} */ ([
  ["Present", "present", "Set it present (P)"],
  ["Absent", "absent", "Set it absent (A)"],
  ["↺", "model", "Back to the model's value (M)"],
]);

/** @param {Edit} edit */
function editText({ setting, value, side }) {
  if (setting === "graded") return `set ${Math.round(100 * value)}% ${side}`.trim();
  return side || setting.replace("_", " ");
}

/** @param {number} value */
const inferredText = (value) => (value === 1 ? "implied" : value === 0 ? "ruled out" : `inferred ${percent(value)}`);

/** @param {SignInfo} sign @param {number} value @param {boolean} shown */
function modelText({ skill, reader_only }, value, shown) {
  if (skill.assessed && shown) return percent(value);
  const silence = reader_only ? "yours to set" : skill.assessed ? "not measured" : "not assessed";
  return make("span", { className: "dim" }, shown ? `${percent(value)} unvalidated` : silence);
}

export class Signs {
  /** Each row, and what it last showed. @type {Map<string, { row: HTMLElement, drawn?: string }>} */
  #rows = new Map();
  /** Brought out of the fold because the reader set or chose them. @type {Set<string>} */
  #lifted = new Set();
  /** @type {Map<string, HTMLElement>} */
  #headings = new Map();
  #stepping = false;
  /** The diagnosis whose signs lead the list. */
  #linkedTo = "";

  /** @param {HTMLElement} root @param {OpenStudy} study @param {SignEditor} editor */
  constructor(root, study, editor) {
    this.root = root;
    this.study = study;
    this.editor = editor;
    this.list = new FoldingList(part(root, "concept-list"), "[data-concept]");
    this.search = part(root, "search", HTMLInputElement);
    listen(this.search, "input", () => this.#startAfresh());
    listen(this.search, "keydown", (event) => {
      if (event.key !== "Enter" && event.key !== "Escape") return;
      event.preventDefault();
      const first = this.search.value && event.key === "Enter" && this.list.neighbour(undefined, 1)?.dataset.concept;
      this.search.value = "";
      this.search.blur();
      this.#startAfresh();
      if (first) study.selectSign(first);
    });
    listen(this.list.root, "pointerleave", () => this.#lift(this.#stated()));
    study.follow(["prediction"], () => {
      this.#rows = new Map(study.editable?.model.signs.map((sign) => [sign.id, { row: this.#row(sign) }]));
    });
    study.follow(["prediction"], () => this.#startAfresh());
    study.on(["diagnosis"], (chosen) => chosen && this.#linkedTo !== study.chosen && this.#startAfresh());
    study.follow(["reading", "sign"], () => this.#update());
    study.on(["reading"], () => this.list.pointedAt || this.#lift(this.#stated()));
    study.follow(["reading"], () => this.#drawPrompts());
    study.follow(["reading"], () => this.#drawCheckNext());
    study.on(["sign"], (shown) => {
      if (!shown) return;
      if (!this.#stepping) this.#lift([study.sign]);
      this.showSelected();
    });
  }

  /** The signs that the reader has set. The normal template's many denials stay in the fold. */
  #stated() {
    const { edits, has_template } = this.study.reading;
    return Object.keys(edits).filter((id) => !has_template || edits[id].setting !== "absent");
  }

  showSelected() {
    reveal("concepts");
    this.list.bringIntoView(this.#rows.get(this.study.sign)?.row);
  }

  /** Select a row where it lies. @param {string | undefined} id */
  #stepTo(id) {
    this.#stepping = true;
    if (id) this.study.selectSign(id);
    this.#stepping = false;
  }

  /** @param {number} offset */
  move(offset) {
    this.#stepTo(this.list.neighbour(this.#rows.get(this.study.sign)?.row, offset)?.dataset.concept);
  }

  /** @param {SignInfo} sign */
  #row({ id, name, definition, defines }) {
    const choices = CHOICES.map(([label, set, title]) => {
      const choice = button(label, () => this.editor.set(set, {}, id), { dataset: { set }, title });
      choice.ariaLabel = `${name}: ${set === "model" ? "back to the model" : set}`;
      return choice;
    });
    return make(
      "li",
      { dataset: { concept: id }, onclick: () => this.#stepTo(id) },
      make("span", { className: "bar" }, make("i"), make("b")),
      make(
        "span",
        { className: "name", title: `${name}. ${definition}` },
        name,
        defines && " ",
        defines && make("small", { title: "This sign restates the selected diagnosis, and so decides it" }),
      ),
      make("span", { className: "value" }),
      make("span", { className: "choice" }, ...choices),
    );
  }

  #update() {
    const { result, reading, sign: selected } = this.study;
    const [withheld, followed] = [new Set(result?.withheld_signs), new Set(result?.followed_signs)];
    for (const [id, entry] of this.#rows) {
      const edit = reading.edits[id];
      const [value, original] = [result?.outcome.signs[id] ?? edit?.value ?? 0, result?.model_signs[id] ?? 0];
      // Most rows do not change, and a large catalogue has a thousand of them.
      const drawn = JSON.stringify([edit, value, original, reading.closed, id === selected]);
      if (entry.drawn === drawn) continue;
      entry.drawn = drawn;
      const { row } = entry;
      const shown = Boolean(result) && !withheld.has(id);
      const estimate = result && (followed.has(id) ? inferredText(value) : modelText(result.signs[id], value, shown));
      const changed = Boolean(edit) || followed.has(id);
      if (result) Object.assign(row.dataset, { value, origin: result.outcome.origins[id] ?? "model" });
      row.classList.toggle("edited", Boolean(edit));
      row.classList.toggle("inferred", followed.has(id));
      row.ariaCurrent = String(id === selected);
      fillIfChanged(find(row, ".value"), result?.measured[id] ?? (edit ? editText(edit) : estimate));
      Object.assign(find(row, "i").style, {
        width: `${Math.round(200 * value) / 2}%`,
        display: changed || shown ? "" : "none",
      });
      Object.assign(find(row, "b").style, { left: `${100 * original}%`, display: changed && shown ? "" : "none" });
      for (const choice of findAll(row, "[data-set]")) {
        press(choice, choice.dataset.set === (edit?.setting ?? "model"));
        choice.toggleAttribute("disabled", reading.closed);
        choice.tabIndex = id === selected ? 0 : -1; // J and K choose the row, so Tab need not pass through them all
      }
    }
  }

  #startAfresh() {
    this.#linkedTo = this.study.chosen;
    this.#lifted = new Set(this.#stated());
    this.list.unfold(false);
    this.#arrange();
    this.list.root.scrollTop = 0;
  }

  /** @param {string[]} ids */
  #lift(ids) {
    if (this.list.root.hasAttribute("data-open")) return;
    const folded = ids.filter((id) => this.#rows.get(id)?.row.parentElement === this.list.rest);
    if (!folded.length) return;
    for (const id of folded) this.#lifted.add(id);
    this.#arrange();
    this.list.bringIntoView(this.#rows.get(folded[0])?.row);
  }

  /** @param {string} title */
  #heading(title) {
    const heading = this.#headings.get(title) ?? make("li", { className: "heading" }, title);
    this.#headings.set(title, heading);
    return heading;
  }

  // The order comes from the model's own values, so a row never moves away from under the pointer.
  #arrange() {
    const { result, editable } = this.study;
    const diagnosis = this.#linkedTo;
    if (!editable) return this.list.show([], []);
    for (const { id, defines } of editable.model.signs) {
      const mark = defines && this.#rows.get(id)?.row.querySelector("small");
      if (mark) fill(mark, defines === diagnosis && "= diagnosis");
    }
    const wanted = this.search.value.trim().toLowerCase();
    const [withheld, isFound] = [new Set(result?.withheld_signs), new Set(result?.found_signs)];
    /** @param {SignInfo} sign */
    const value = ({ id }) => (withheld.has(id) ? -1 : (result?.model_signs[id] ?? 0));
    const signs = editable.model.signs.toSorted((a, b) => value(b) - value(a));
    /** @param {string} title @param {SignInfo[]} members */
    const section = (title, members) =>
      members.length ? [this.#heading(title), ...members.flatMap(({ id }) => this.#rows.get(id)?.row ?? [])] : [];
    if (wanted) {
      /** @param {string} text */
      const has = (text) => text.toLowerCase().includes(wanted);
      /** @param {SignInfo} sign */
      const leads = ({ name }) => Number(name.toLowerCase().startsWith(wanted));
      const named = signs.filter(({ name }) => has(name)).sort((a, b) => leads(b) - leads(a));
      const others = signs.filter(({ name, group, synonyms }) => !has(name) && [group, ...synonyms].some(has));
      const matches = section("Matches", [...named, ...others]);
      return this.list.show(matches.length ? matches : [this.#heading("No sign matches")], []);
    }
    const { linked, found, lifted, folded } = Object.groupBy(signs, ({ id, links }) =>
      links[diagnosis] ? "linked" : isFound.has(id) ? "found" : this.#lifted.has(id) ? "lifted" : "folded",
    );
    const inTurn = [...this.#lifted].flatMap((id) => lifted?.find((sign) => sign.id === id) ?? []);
    const groups = Map.groupBy(folded ?? [], ({ group }) => group);
    const titles = [...new Set(editable.model.signs.map(({ group }) => group))];
    this.list.show(
      [
        ...section(`Linked to ${editable.diagnoses[diagnosis].name}`, linked ?? []),
        ...section("Other signs found", found ?? []),
        ...section("Chosen by you", inTurn),
      ],
      titles.flatMap((title) => section(title, groups.get(title) ?? [])),
    );
    this.list.toggle.textContent = `${folded?.length} more signs`;
  }

  #drawPrompts() {
    const { patterns = [] } = this.study.result ?? {};
    fillIfChanged(
      part(this.root, "prompts"),
      ...this.study.reading.contradictions.map((text) => make("li", { className: "warning" }, `⚠ ${text}`)),
      ...patterns.map(({ name, value }) => make("li", {}, make("strong", {}, `${name}? `), value)),
    );
  }

  #drawCheckNext() {
    const { study } = this;
    const [root, ids] = [part(this.root, "check-next"), study.result?.explanation.check_next ?? []];
    root.hidden = !study.result;
    if (root.dataset.drawn === ids.join()) return;
    root.dataset.drawn = ids.join();
    const chips = ids.map((id) => {
      const name = study.catalogue?.signs[id].name ?? id;
      return button(name, () => study.selectSign(id), { title: name });
    });
    const title = "The signs whose answer would most change the reading";
    fill(root, make("span", { className: "dim", title }, "Check next"), ...chips);
  }
}
