// The diagnoses, the reader's findings on them, and the read-first form.
/** @import { DiagnosisInfo, Skill } from "./api.js" */
/** @import { OpenStudy } from "./study.js" */
import { button, fill, find, findAll, listen, make, oneAtATime, part, percent, press } from "./dom.js";

/** Flags start at a few per cent, so the bars use a square-root scale. @param {number} p */
const along = (p) => `${100 * Math.sqrt(p)}%`;
const MARKS = { likely: "▲ ", possible: "△ " };
/** Ticks that were not committed, by study, for when the reader comes back. @type {Map<string, string[]>} */
const ticked = new Map();

/** @param {Skill} skill */
function skillText({ assessed, auroc, interval, positives, threshold, sensitivity, specificity }) {
  const measured =
    auroc && interval ? `AUROC ${auroc.toFixed(2)} (${interval.map((end) => end.toFixed(2)).join(" to ")}), ` : "";
  const point = ` At ${(100 * Number(threshold)).toFixed(1)}%: sensitivity ${percent(Number(sensitivity))}, specificity ${percent(Number(specificity))}.`;
  return `Validation: ${measured}${positives} positives.${assessed ? point : ""}`;
}

export class Diagnoses {
  /** @param {HTMLElement} root @param {OpenStudy} study */
  constructor(root, study) {
    this.root = root;
    this.study = study;
    this.list = part(root, "diagnosis-list");
    const form = part(root, "first-read", HTMLFormElement);
    const commit = oneAtATime(() => study.step("first_read", { findings: ticked.get(study.id) ?? [] }));
    listen(form, "change", () => ticked.set(study.id, new FormData(form).getAll("finding").map(String)));
    listen(form, "submit", (event) => {
      event.preventDefault();
      if (study.reading.hidden) commit();
    });
    // A double click is one deliberate act. Its second click would withdraw a finding.
    this.list.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
    study.follow(["prediction"], () => this.#build());
    study.follow(["reading", "diagnosis"], () => this.#update());
  }

  /** Deciding the same again withdraws the finding. @param {boolean} present */
  decide(present, diagnosis = this.study.diagnosis) {
    const { study } = this;
    if (study.result)
      study.step("decide", { diagnosis, present: study.reading.findings[diagnosis] === present ? null : present });
  }

  /** @param {number} offset */
  move(offset) {
    const ranked = this.study.result?.ranked ?? [];
    const place = ranked.indexOf(this.study.diagnosis) + offset;
    if (!ranked[place]) return;
    this.study.selectDiagnosis(ranked[place]);
    this.list.children[place].scrollIntoView({ block: "nearest" });
  }

  #build() {
    const { root, study } = this;
    const { result, catalogue } = study;
    fill(this.list, ...(result?.ranked.map((id) => this.#row(result.diagnoses[id], result.warnings[id])) ?? []));
    part(root, "first-read").hidden = !study.reading.hidden;
    const options = (study.reading.hidden ? (catalogue?.model.diagnoses ?? []) : []).map(({ id, name }) => {
      const box = make("input", {
        type: "checkbox",
        name: "finding",
        value: id,
        checked: ticked.get(study.id)?.includes(id),
      });
      return make("label", { className: "check" }, box, name);
    });
    fill(part(root, "first-read-options"), ...options);
    const unseen = catalogue?.model.not_looked_for.join(", ") || "anything that is not listed";
    fill(
      part(root, "not-looked-for"),
      catalogue && `Low numbers do not clear a film. The model does not look for ${unseen}.`,
    );
  }

  /** @param {DiagnosisInfo} diagnosis @param {string} [warning] */
  #row({ id, name, skill }, warning) {
    /** @param {string} label @param {boolean} present */
    const finding = (label, present) =>
      button(label, () => this.decide(present, id), {
        dataset: { finding: label.toLowerCase() },
        title: "Your own finding. Click again to withdraw it",
      });
    const bar = make("span", { className: "bar" }, make("i"), make("u"), make("b"));
    return make(
      "li",
      { dataset: { diagnosis: id }, title: skillText(skill), onclick: () => this.study.selectDiagnosis(id) },
      make(
        "span",
        { className: "name" },
        make("span"),
        name,
        make("small", { className: "flag", title: "How often this flag was right in validation" }),
        warning && make("small", { className: "warning" }, `⚠ ${warning}`),
      ),
      make("span", { className: "value" }),
      skill.assessed ? bar : make("span", { className: "dim" }, "not assessed by the model"),
      make("span", { className: "choice" }, finding("Present", true), finding("Absent", false)),
    );
  }

  #update() {
    const { result, reading } = this.study;
    const causes = part(this.root, "no-result");
    causes.hidden = !reading.problems.length;
    const title = !result && !reading.signed && make("strong", {}, "No prediction for this study");
    fill(causes, title, ...reading.problems.map((text) => make("p", { className: "warning" }, text)));
    if (result) for (const item of findAll(this.list, "[data-diagnosis]")) this.#updateRow(item, result);
  }

  /** @param {HTMLElement} item @param {NonNullable<OpenStudy["result"]>} result */
  #updateRow(item, result) {
    const { id, skill } = result.diagnoses[item.dataset.diagnosis ?? ""];
    const { edits, findings, signed } = this.study.reading;
    const [now, original, flag] = [result.outcome.diagnoses[id], result.model_diagnoses[id], result.outcome.flags[id]];
    const changed = Object.keys(edits).length > 0 && Math.abs(now - original) >= 0.01;
    Object.assign(item.dataset, { probability: now, original, flag: flag ?? "" });
    item.classList.toggle("edited", changed);
    item.ariaCurrent = String(id === this.study.diagnosis);
    find(item, ".name span").textContent = flag ? MARKS[flag] : "";
    find(item, ".flag").textContent = [flag, result.flag_records[id]].filter(Boolean).join(", ");
    const from = changed && !result.withheld_originals.includes(id) ? `${percent(original)} →` : "";
    const before = make("small", {}, skill.assessed ? from : `unvalidated: ${from}`);
    fill(find(item, ".value"), ...(result.withheld_diagnoses.includes(id) ? [] : [before, percent(now)]));
    if (skill.assessed) {
      find(item, "i").style.width = along(now);
      find(item, "b").style.left = along(original);
      find(item, "u").style.left = along(skill.threshold ?? 0);
    }
    for (const choice of findAll(item, "[data-finding]")) {
      press(choice, findings[id] === (choice.dataset.finding === "present"));
      choice.toggleAttribute("disabled", Boolean(signed));
    }
  }
}
