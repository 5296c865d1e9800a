// The findings of the prior that was last opened. One enters this report only when the reader says how it has changed.
/** @import { FindingView } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { button, fill, findAll, listen, make, press } from "../shell/dom.js";
import { call } from "../shell/server.js";

/** Each has the key of its first letter. */
const CHANGES = /** @type {const} */ (["new", "better", "same", "worse", "resolved"]);

export class PriorFindings {
  #prior = "";
  /** @type {Map<HTMLElement, FindingView["finding"]>} */
  #rows = new Map();
  /** @type {Promise<unknown>} */
  #loading = Promise.resolve();

  /** @param {HTMLElement} list @param {OpenStudy} study */
  constructor(list, study) {
    this.list = list;
    this.study = study;
    study.follow(["reading"], () => this.#follow());
  }

  /** Whether there is one to put the keys on. */
  async focus() {
    await this.study.settled();
    await this.#loading;
    const rows = [...this.#rows.keys()];
    (rows.find((row) => !row.querySelector("[aria-pressed=true]")) ?? rows[0])?.focus();
    return rows.length > 0;
  }

  #follow() {
    const { compared, priors, signed, hidden, findings } = this.study.reading;
    const offered = signed || hidden ? [] : priors.filter((each) => each.signed && compared.includes(each.study));
    const prior = offered[0]?.study ?? "";
    if (prior !== this.#prior) this.#loading = this.#load(prior, offered[0]?.date);
    for (const [row, { id, side, place }] of this.#rows) {
      const here = findings.map(({ finding }) => finding).filter((each) => each.id === id);
      const now = here.find(
        (each) => each.change && [side, ""].includes(each.side) && [place, ""].includes(each.place),
      );
      for (const choice of findAll(row, "button")) press(choice, choice.dataset.change === now?.change);
    }
  }

  /** @param {string} prior @param {string} [date] */
  async #load(prior, date) {
    this.#prior = prior;
    const answer = prior ? await call("prior_findings", { study: this.study.id, prior }, { quiet: true }) : null;
    if (prior !== this.#prior || this.study.signal.aborted) return;
    this.#rows = new Map(answer?.result?.findings.map((view) => [this.#row(view), view.finding]));
    const heading = this.#rows.size > 0 && make("li", { className: "dim" }, `On the prior of ${date} (H)`);
    fill(this.list, heading, ...this.#rows.keys());
    if (answer?.error) this.#prior = "";
    else this.#follow();
  }

  /** @param {FindingView} view */
  #row({ finding, label }) {
    const choices = CHANGES.map((change) => {
      const choice = button(change, () => this.study.step("carry_over", { finding, change }), {
        title: `${label}: ${change} (${change[0].toUpperCase()})`,
        dataset: { change },
      });
      choice.tabIndex = -1;
      return choice;
    });
    const row = make("li", { tabIndex: 0, dataset: { earlier: finding.id } }, make("span", {}, label), ...choices);
    listen(row, "keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
      const choice = choices[CHANGES.findIndex((change) => change[0] === event.key.toLowerCase())];
      if (!choice && !["ArrowDown", "ArrowUp", "Escape"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Escape") return row.blur();
      if (!event.repeat) choice?.click();
      const next = event.key === "ArrowUp" ? row.previousElementSibling : row.nextElementSibling;
      if (next instanceof HTMLElement && !event.repeat) next.focus();
    });
    return row;
  }
}
