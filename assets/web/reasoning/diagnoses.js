// The diagnoses, and the reader's findings on them.
/** @import { DiagnosisInfo, Skill } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { button, fill, fillIfChanged, find, findAll, listen, make, part, percent, press } from "../shell/dom.js";
import { FoldingList } from "../shell/folding-list.js";
import { reveal } from "../shell/layout.js";
import { offerFinish } from "./finish-case.js";
import { offerFirstRead } from "./first-read.js";
import { showRefusals } from "./refusals.js";

/** Flags start at a few per cent, so the bars use a square-root scale. @param {number} p */
const along = (p) => `${Math.round(200 * Math.sqrt(p)) / 2}%`;
const MARKS = { likely: "▲ ", possible: "△ " };
const FEWEST_SHOWN = 3;
const GROUP_ROWS = 0.45; // the height of a line of folded flags

/** @param {Skill} skill */
function skillText({ assessed, auroc, interval, positives, threshold, sensitivity, specificity }) {
  const measured =
    auroc && interval ? `AUROC ${auroc.toFixed(2)} (${interval.map((end) => end.toFixed(2)).join(" to ")}), ` : "";
  const point = ` At ${(100 * Number(threshold)).toFixed(1)}%: sensitivity ${percent(Number(sensitivity))}, specificity ${percent(Number(specificity))}.`;
  return `Validation: ${measured}${positives} positives.${assessed ? point : ""}`;
}

export class Diagnoses {
  /** Each row, and what it last showed. @type {Map<string, { row: HTMLElement, drawn?: string }>} */
  #rows = new Map();
  /** Out of the fold. One that has mattered stays, so that rows keep their places. @type {Set<string>} */
  #lead = new Set();

  /** @param {HTMLElement} root @param {OpenStudy} study */
  constructor(root, study) {
    this.root = root;
    this.study = study;
    this.list = new FoldingList(part(root, "diagnosis-list"), ".diagnosis");
    listen(part(root, "rest-absent"), "click", () => study.step("rest_absent", {}));
    offerFirstRead(part(root, "first-read", HTMLFormElement), study);
    offerFinish(part(root, "finish-case", HTMLFormElement), study);
    // A double click is one deliberate act. Its second click would withdraw a finding.
    this.list.root.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
    listen(this.list.root, "pointerleave", () => this.#lift());
    study.follow(["prediction"], () => this.#build());
    study.follow(["reading", "diagnosis"], () => this.#update());
    showRefusals(part(root, "no-result"), study);
    study.on(["reading"], () => this.list.pointedAt || this.#lift());
    study.on(["diagnosis"], (chosen) => {
      if (chosen) return;
      this.#lift([study.diagnosis]);
      this.list.bringIntoView(this.#rows.get(study.diagnosis)?.row);
    });
  }

  /** A click on the answer that is given withdraws it. @param {string} diagnosis @param {boolean} present */
  #decide(diagnosis, present) {
    const { study } = this;
    study.step("decide", { diagnosis, present: study.reading.answers[diagnosis] === present ? null : present });
  }

  /** A key never withdraws, because the key before it may have given this answer through the sign. @param {boolean} present */
  decideSelected(present) {
    if (this.#showSelected()) this.study.step("decide", { diagnosis: this.study.chosen, present });
  }

  #showSelected() {
    const row = this.#rows.get(this.study.chosen)?.row;
    if (row) reveal("diagnoses");
    this.list.bringIntoView(row);
    return row;
  }

  /** @param {number} offset */
  move(offset) {
    const next = this.list.neighbour(this.#rows.get(this.study.chosen)?.row, offset);
    for (const [id, { row }] of this.#rows) if (row === next) this.study.selectDiagnosis(id);
    this.#showSelected();
  }

  #mattering() {
    return this.study.result?.leading ?? [...this.#rows.keys()];
  }

  #build() {
    const { root, study } = this;
    const { result, catalogue } = study;
    const ids = study.diagnoses;
    this.#rows = new Map(
      ids.map((id) => [id, { row: this.#row(/** @type {DiagnosisInfo} */ (catalogue?.diagnoses[id])) }]),
    );
    const mattering = this.#mattering();
    const groups = Object.values(result?.folded ?? {}).filter((weak) => weak.length);
    const unfolded = ids.filter((id) => !groups.flat().includes(id));
    this.#lead = new Set(unfolded.filter((id, place) => place < FEWEST_SHOWN || mattering.includes(id)));
    // Fixed for the study, or an edit that raises a flag would push the signs away from under the pointer.
    this.list.root.style.setProperty("--rows", `${this.#lead.size + GROUP_ROWS * groups.length}`);
    this.list.root.hidden = !ids.length;
    this.#arrange();
    part(root, "bar-key").hidden = !result;
    root.toggleAttribute("data-unread", !result);
    const unseen = catalogue?.model.not_looked_for.join(", ") || "anything that is not listed";
    fill(
      part(root, "not-looked-for"),
      result && `Low numbers do not clear a film. The model does not look for ${unseen}.`,
    );
  }

  #arrange() {
    const folded = [...this.#rows.keys()].filter((id) => !this.#lead.has(id));
    /** @param {Iterable<string>} ids */
    const rows = (ids) => [...ids].flatMap((id) => this.#rows.get(id)?.row ?? []);
    this.list.show(rows(this.#lead), rows(folded));
    this.#drawFold();
  }

  #drawFold() {
    const folded = [...this.#rows.keys()].filter((id) => !this.#lead.has(id));
    const absent = folded.filter((id) => this.study.reading.answers[id] === false).length;
    const marked = absent > 0 && `, ${absent === folded.length ? "all" : absent} marked absent`;
    fill(this.list.toggle, `${folded.length} more`, marked);
  }

  #lift(ids = this.#mattering()) {
    const risen = ids.filter((id) => !this.#lead.has(id));
    if (!risen.length || this.list.root.hasAttribute("data-open")) return;
    for (const id of risen) this.#lead.add(id);
    this.#arrange();
    this.list.root.scrollTop = 0;
    this.list.bringIntoView(
      this.#rows.get(risen.includes(this.study.diagnosis) ? this.study.diagnosis : risen[0])?.row,
    );
  }

  /** @param {DiagnosisInfo} diagnosis */
  #row({ id, name, skill, critical }) {
    const { result } = this.study;
    const findings = ["Present", "Absent"].map((label) => {
      const choice = button(label, () => this.#decide(id, label === "Present"), {
        dataset: { finding: label.toLowerCase() },
        title: "Your own finding. Click again to withdraw it",
      });
      choice.ariaLabel = `${name}: ${label.toLowerCase()}`;
      return choice;
    });
    const choices = make("span", { className: "choice" }, ...findings);
    const row = make("li", { className: "diagnosis", onclick: () => this.study.selectDiagnosis(id) });
    if (!result) {
      row.dataset.unrated = id; // to a script, `data-diagnosis` promises a probability
      row.append(make("span", { className: "name" }, name), choices);
      return row;
    }
    const warning = result.warnings[id];
    const bar = make("span", { className: "bar" }, make("i"), make("u"), make("b"));
    Object.assign(row.dataset, { diagnosis: id, critical });
    row.title = skillText(skill);
    fill(
      row,
      make(
        "span",
        { className: "name" },
        make("span", { className: "mark" }),
        `${name} `,
        make("small", {
          className: "flag",
          title: "The model's flag, and how many such flags were true in validation",
        }),
        warning && " ",
        warning && make("small", { className: "warning" }, `⚠ ${warning}`),
      ),
      make("span", { className: "value" }),
      skill.assessed ? bar : make("span", { className: "dim" }, "not assessed by the model"),
      choices,
      make("span", { className: "group" }),
    );
    return row;
  }

  /** The weaker flags that rest on the same opacity as this one. @param {HTMLElement} row @param {string} id */
  #drawGroup(row, id) {
    const { study } = this;
    const { result } = study;
    const weak = (result?.folded[id] ?? []).filter((other) => !this.#lead.has(other));
    const chips = weak.map((other) => {
      const words = `${result?.diagnoses[other].name} ${percent(result?.outcome.diagnoses[other] ?? 0)}`;
      const chip = make("button", { className: "quiet", title: words, dataset: { folded: other } }, `△ ${words}`);
      listen(chip, "click", (event) => {
        event.stopPropagation();
        this.#lift([other]);
        study.selectDiagnosis(other);
      });
      return chip;
    });
    fillIfChanged(find(row, ".group"), chips.length > 0 && "Same opacity:", ...chips);
  }

  #update() {
    const { result, reading, chosen: selected } = this.study;
    const flags = Object.keys(result?.outcome.flags ?? {}).length;
    part(this.root, "rest-absent").toggleAttribute("disabled", reading.closed);
    this.#drawFold();
    fill(part(this.root, "flag-count"), result && `${flags || "none"} flagged`);
    for (const [id, entry] of this.#rows) {
      const { row } = entry;
      if (result) this.#drawGroup(row, id);
      const numbers = result && [result.outcome.diagnoses[id], result.outcome.flags[id], result.flag_notes[id]];
      const drawn = JSON.stringify([numbers, reading.answers[id], reading.closed, id === selected]);
      if (entry.drawn === drawn) continue;
      entry.drawn = drawn;
      row.ariaCurrent = String(id === selected);
      for (const choice of findAll(row, "[data-finding]")) {
        press(choice, reading.answers[id] === (choice.dataset.finding === "present"));
        choice.toggleAttribute("disabled", reading.closed);
        choice.tabIndex = id === selected ? 0 : -1; // the brackets choose the row
      }
      if (result) this.#drawNumbers(row, id, result);
    }
  }

  /** @param {HTMLElement} row @param {string} id @param {NonNullable<OpenStudy["result"]>} result */
  #drawNumbers(row, id, result) {
    const { skill } = result.diagnoses[id];
    const [now, original, flag] = [result.outcome.diagnoses[id], result.model_diagnoses[id], result.outcome.flags[id]];
    const changed = Object.keys(this.study.reading.edits).length > 0 && Math.abs(now - original) >= 0.01;
    Object.assign(row.dataset, { probability: now, original, flag: flag ?? "" });
    row.classList.toggle("edited", changed);
    fill(find(row, ".mark"), flag && MARKS[flag]);
    fill(find(row, ".flag"), result.flag_notes[id]);
    const from = changed && !result.withheld_originals.includes(id) ? `${percent(original)} → ` : "";
    const before = make("small", {}, skill.assessed ? from : `unvalidated: ${from}`);
    fillIfChanged(find(row, ".value"), ...(result.withheld_diagnoses.includes(id) ? [] : [before, percent(now)]));
    if (!skill.assessed) return;
    find(row, "i").style.width = along(now);
    find(row, "b").style.left = along(original);
    find(row, "u").style.left = along(skill.threshold ?? 0);
  }
}
