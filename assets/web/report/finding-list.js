// Beside the text: what was taken from each sentence and what was not, and the findings that were clicked.
/** @import { FindingView, SentenceView } from "../api.js" */
/** @import { FindingForm } from "./finding-form.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { arrange, button, fill, listen, make, part } from "../shell/dom.js";
import { appendLine } from "./text-box.js";

export class FindingList {
  /** By all that a row shows, so that typing redraws only the sentence that changed. @type {Map<string, HTMLElement>} */
  #rows = new Map();

  /** @param {HTMLElement} root @param {OpenStudy} study @param {FindingForm} form */
  constructor(root, study, form) {
    this.root = root;
    this.study = study;
    this.form = form;
    listen(part(root, "add-finding"), "click", () => form.open(null));
    study.follow(["reading"], () => this.#draw());
  }

  /** @param {FindingView} view */
  #chip({ finding, label, critical, retraction }) {
    const { study } = this;
    const chip = make("span", { className: "finding", dataset: { sign: finding.id, state: finding.state } });
    chip.toggleAttribute("data-critical", critical);
    const addendum = part(this.root, "impression", HTMLTextAreaElement);
    const remove = study.reading.signed
      ? button("×", () => appendLine(addendum, retraction), { title: "Take it back in an addendum" })
      : button("×", () => study.step("describe", { old: finding }), { title: "Withdraw it" });
    remove.ariaLabel = `${study.reading.signed ? "Take back" : "Withdraw"}: ${label}`;
    const name = study.reading.signed
      ? make("span", {}, label)
      : button(label, () => this.form.open(finding), { title: "Describe it, or put it right" });
    fill(chip, name, (!study.reading.signed || retraction) && remove);
    return chip;
  }

  /** @param {FindingView} view */
  #offer({ finding, label }) {
    const offer = button(`${label}?`, () => this.study.step("describe", { new: finding }), {
      title: "Not taken. Click if the sentence says this",
      dataset: { offer: finding.id },
    });
    offer.disabled = this.study.reading.closed;
    return offer;
  }

  /** @param {SentenceView} sentence */
  #sentence({ words, taken, cleared, offered, remark }) {
    const quoted = words.map(({ text, unknown }) => (unknown ? make("mark", { title: "Not understood" }, text) : text));
    return make(
      "li",
      { className: remark ? "doubtful" : "" },
      make("q", {}, ...quoted),
      ...taken.map((view) => this.#chip(view)),
      cleared && make("span", { className: "dim absent", title: cleared }, `Absent: ${cleared}`),
      ...offered.map((view) => this.#offer(view)),
      remark && make("span", { className: "warning" }, `${taken.length ? "Taken in part" : "Not taken"}: ${remark}`),
      !(remark || taken.length || cleared) && make("span", { className: "dim" }, "No finding"),
    );
  }

  #draw() {
    const { findings, sentences, signed, hidden, has_template, normal } = this.study.reading;
    const worded = new Set(sentences.flatMap(({ taken }) => taken.map(({ label }) => label)));
    const clicked = findings.filter(({ label }) => !worded.has(label));
    const denials = clicked.filter(({ finding }) => finding.state === "absent" && !finding.change);
    const briefly = has_template || normal || denials.length > 3 ? denials : [];
    const chips = clicked.filter((view) => !briefly.includes(view));
    const doubtful = sentences.filter(({ remark }) => remark);
    const known = this.#rows;
    this.#rows = new Map();
    /** @param {unknown} shown @param {() => HTMLElement} build */
    const row = (shown, build) => {
      let key = JSON.stringify([Boolean(signed), shown]);
      while (this.#rows.has(key)) key += "+";
      this.#rows.set(key, known.get(key) ?? build());
    };
    // What was not taken comes first, so that it is never out of sight.
    for (const each of doubtful) row(each, () => this.#sentence(each));
    if (chips.length) row(chips, () => make("li", {}, ...chips.map((view) => this.#chip(view))));
    for (const each of sentences) if (!each.remark) row(each, () => this.#sentence(each));
    if (briefly.length) {
      const title = briefly.map(({ label }) => label).join(". ");
      row(title, () => make("li", { className: "dim", title }, `${briefly.length} signs absent`));
    }
    arrange(part(this.root, "finding-rows"), [...this.#rows.values()]);
    fill(
      part(this.root, "finding-count"),
      doubtful.length ? `${doubtful.length} to check` : signed ? "Coded" : "Taken",
    );
    part(this.root, "finding-count").classList.toggle("warning", doubtful.length > 0);
    part(this.root, "add-finding").hidden = this.study.reading.closed || hidden;
  }
}
