// The hint box: how the text is read while it is typed, what it then set, and what it only suggests.
/** @import { HintLine, Suggestion } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { button, fill, listen, make, part } from "../shell/dom.js";
import { call } from "../shell/server.js";

const TYPING_REST = 120;

export class HintBox {
  /** Counts changes of the text, so that a late preview is dropped. */
  #turn = 0;
  /** @type {number | undefined} */
  #timer;
  /** The reading that the list speaks of, once the hint is applied. @type {number | null} */
  #revision = null;
  #stepping = 0;

  /** @param {HTMLElement} root @param {OpenStudy} study */
  constructor(root, study) {
    this.study = study;
    this.box = part(root, "hint", HTMLInputElement);
    this.list = part(root, "understood");
    listen(this.box, "input", () => {
      this.#dropPreview();
      this.#timer = setTimeout(() => this.#preview(), TYPING_REST);
    });
    listen(part(root, "hint-form"), "submit", (event) => {
      event.preventDefault();
      if (document.activeElement !== part(root, "search")) this.#apply();
    });
    study.on(["closing"], () => this.#dropPreview());
    // After an undo or another edit, what the hint set may no longer hold.
    study.on(["reading"], () => {
      if (!this.#stepping && this.#revision !== null && this.#revision !== study.reading.revision) this.#draw([], null);
    });
  }

  #dropPreview() {
    this.#turn++;
    clearTimeout(this.#timer);
  }

  async #preview() {
    const [turn, text] = [this.#turn, this.box.value.toWellFormed()];
    const answer = text.trim() ? await call("preview_hint", { study: this.study.id, text }, { quiet: true }) : null;
    if (turn !== this.#turn) return;
    this.#draw(answer?.result?.understood ?? [], null);
    if (answer?.error) fill(this.list, make("li", { className: "warning" }, answer.error.message));
  }

  /** A step of the hint's own, which leaves its list standing. @template Result @param {Promise<Result>} step */
  async #own(step) {
    this.#stepping++;
    const answer = await step;
    this.#stepping--;
    if (this.#revision !== null) this.#revision = this.study.reading.revision;
    return answer;
  }

  async #apply() {
    const text = this.box.value.toWellFormed();
    if (!text.trim()) return;
    this.#dropPreview();
    this.box.value = "";
    const { result } = await this.#own(this.study.step("hint", { text }));
    if (!result) this.box.value ||= text;
    else if (!this.box.value) this.#draw(result.understood, result.reading.revision);
  }

  /** @param {Suggestion} suggestion */
  #offer({ label, concept, setting, side }) {
    const offer = button(`Set ${label}`, async () => {
      offer.disabled = true;
      const { result } = await this.#own(this.study.step("edit", { concept, setting, side: side || null }));
      if (result) offer.replaceWith(make("span", { className: "sets" }, label));
      else offer.disabled = false;
    });
    return offer;
  }

  /** @param {HintLine[]} lines @param {number | null} revision */
  #draw(lines, revision) {
    this.#revision = revision;
    const applied = revision !== null;
    const items = lines.map(({ words, sets, remark, suggestions }) =>
      make(
        "li",
        {},
        make(
          "q",
          {},
          ...words.map(({ text, unknown }) => (unknown ? make("mark", { title: "Not understood" }, text) : text)),
        ),
        sets.length > 0 && make("span", { className: "sets" }, `${applied ? "Set" : "Will set"} ${sets.join("; ")}`),
        remark && make("span", { className: "dim" }, sets.length ? remark : `nothing set: ${remark}`),
        ...suggestions.map((suggestion) => this.#offer(suggestion)),
      ),
    );
    this.list.dataset.applied = String(applied);
    fill(this.list, ...items);
  }
}
