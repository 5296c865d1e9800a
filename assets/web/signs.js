// The signs: a searchable bar chart whose rows are the controls.
/** @import { Edit, SignInfo } from "./api.js" */
/** @import { SignEditor } from "./sign-editor.js" */
/** @import { OpenStudy } from "./study.js" */
import { button, fill, find, findAll, listen, make, part, percent, press } from "./dom.js";

const CHOICES = /** @type {const} */ ([
  ["Present", "present"],
  ["Absent", "absent"],
  ["Model", "model"],
]);

/** @param {Edit} edit */
function editText({ setting, value, side }) {
  if (setting === "graded") return `set ${Math.round(100 * value)}% ${side}`.trim();
  return side || setting.replace("_", " ");
}

/** @param {number} value */
const inferredText = (value) => (value === 1 ? "implied" : value === 0 ? "ruled out" : `inferred ${percent(value)}`);

export class Signs {
  /** Each row, and what it last showed. @type {Map<string, { row: HTMLElement, drawn?: string }>} */
  #rows = new Map();

  /** @param {HTMLElement} root @param {OpenStudy} study @param {SignEditor} editor */
  constructor(root, study, editor) {
    this.root = root;
    this.study = study;
    this.editor = editor;
    this.list = part(root, "concept-list");
    this.search = part(root, "search", HTMLInputElement);
    listen(this.search, "input", () => this.#arrange());
    listen(this.search, "keydown", (event) => {
      const [first] = this.#listed();
      if (event.key !== "Enter" || !first) return;
      event.preventDefault();
      study.selectSign(first);
      this.search.blur();
    });
    study.follow(["prediction"], () => {
      this.#rows = new Map(study.result?.model.signs.map((sign) => [sign.id, { row: this.#row(sign) }]));
    });
    study.follow(["prediction", "diagnosis"], () => this.#arrange());
    study.follow(["reading", "sign"], () => this.#update());
    study.follow(["reading"], () => this.#drawPrompts());
    study.follow(["prediction", "explanation"], () => this.#drawCheckNext());
    study.on(["sign"], (reveal) => reveal && this.#rows.get(study.sign)?.row.scrollIntoView({ block: "nearest" }));
  }

  #listed() {
    return findAll(this.list, "[data-concept]").map((row) => row.dataset.concept);
  }

  /** @param {number} offset */
  move(offset) {
    const listed = this.#listed();
    const next = listed[listed.indexOf(this.study.sign) + offset];
    if (next) this.study.selectSign(next);
  }

  /** @param {SignInfo} sign */
  #row({ id, name, definition, defines }) {
    const choices = CHOICES.map(([label, set]) =>
      button(label, () => this.editor.set(set, {}, id), { dataset: { set } }),
    );
    return make(
      "li",
      { dataset: { concept: id }, onclick: () => this.study.selectSign(id) },
      make(
        "span",
        { className: "name", title: `${name}. ${definition}` },
        name,
        defines && make("small", { title: "This sign restates its diagnosis, and so decides it" }, "= diagnosis"),
      ),
      make("span", { className: "value" }),
      make("span", { className: "bar" }, make("i"), make("b")),
      make("span", { className: "choice" }, ...choices),
    );
  }

  #update() {
    const { result, reading, sign: selected } = this.study;
    if (!result) return;
    const [withheld, followed] = [new Set(result.withheld_signs), new Set(result.followed_signs)];
    for (const [id, entry] of this.#rows) {
      const [edit, value, original] = [reading.edits[id], result.outcome.signs[id], result.model_signs[id]];
      // Most rows do not change, and a large catalogue has a thousand of them.
      const drawn = JSON.stringify([edit, value, original, Boolean(reading.signed), id === selected]);
      if (entry.drawn === drawn) continue;
      entry.drawn = drawn;
      const { row } = entry;
      const shown = !withheld.has(id);
      const { skill, reader_only } = result.signs[id];
      const silence = reader_only ? "yours to set" : "not assessed";
      const unassessed = make("span", { className: "dim" }, shown ? `${percent(value)} unvalidated` : silence);
      const estimate = followed.has(id) ? inferredText(value) : skill.assessed ? percent(value) : unassessed;
      const changed = Boolean(edit) || followed.has(id);
      Object.assign(row.dataset, { value, origin: result.outcome.origins[id] ?? "model" });
      row.classList.toggle("edited", Boolean(edit));
      row.classList.toggle("inferred", followed.has(id));
      row.ariaCurrent = String(id === selected);
      fill(find(row, ".value"), edit ? editText(edit) : estimate);
      find(row, "i").style.width = `${changed || shown ? 100 * value : 0}%`;
      Object.assign(find(row, "b").style, { left: `${100 * original}%`, display: changed && shown ? "" : "none" });
      for (const choice of findAll(row, "[data-set]")) {
        press(choice, choice.dataset.set === (edit?.setting ?? "model"));
        choice.toggleAttribute("disabled", Boolean(reading.signed));
      }
    }
  }

  // The order comes from the model's own values, so a row never moves away from under the pointer.
  #arrange() {
    const { result, diagnosis } = this.study;
    if (!result) return fill(this.list);
    const wanted = this.search.value.trim().toLowerCase();
    const [withheld, isFound] = [new Set(result.withheld_signs), new Set(result.found_signs)];
    /** @param {SignInfo} sign */
    const value = ({ id }) => (withheld.has(id) ? -1 : result.model_signs[id]);
    const matching = result.model.signs
      .filter(({ name, group, synonyms }) =>
        [name, group, ...synonyms].some((text) => text.toLowerCase().includes(wanted)),
      )
      .sort((a, b) => value(b) - value(a));
    const [linked, found] = [`Linked to ${result.diagnoses[diagnosis].name}`, "Other signs found"];
    const sections = Map.groupBy(matching, ({ id, links, group }) =>
      links[diagnosis] ? linked : isFound.has(id) ? found : group,
    );
    const titles = [...new Set([linked, found, ...result.model.signs.map(({ group }) => group)])];
    const items = titles.flatMap((title) => {
      const rows = sections.get(title)?.map(({ id }) => this.#rows.get(id)?.row);
      return rows ? [make("li", { className: "heading" }, title), ...rows] : [];
    });
    fill(this.list, ...items, !items.length && make("li", { className: "heading" }, "No sign matches"));
    this.list.scrollTop = 0;
  }

  #drawPrompts() {
    const { conflicts = [], patterns = [] } = this.study.result ?? {};
    fill(
      part(this.root, "prompts"),
      ...conflicts.map((text) => make("li", { className: "warning" }, `⚠ ${text}`)),
      ...patterns.map(({ name, value }) => make("li", {}, make("strong", {}, `${name}? `), value)),
    );
  }

  #drawCheckNext() {
    const { study } = this;
    const signs = study.catalogue?.signs ?? {};
    const chips = study.explanation?.check_next.map((id) => button(signs[id].name, () => study.selectSign(id)));
    const label = make(
      "span",
      { className: "dim", title: "The signs whose answer would most change the reading" },
      "Check next",
    );
    fill(part(this.root, "check-next"), label, ...(chips ?? []));
  }
}
