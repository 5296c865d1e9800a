// The last look before a signature or an addendum, with the question of who was told of a critical finding.
/** @import { Sign } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { listen, make, mount, part } from "../shell/dom.js";
import { confirmed, notify } from "../shell/messages.js";
import { signedBefore, signingNotices } from "../viewer/notices.js";

/** What the reader's clock shows, with its offset from UTC. @param {Date} time */
function localTime(time) {
  const ahead = -time.getTimezoneOffset();
  /** @param {number} milliseconds */
  const iso = (milliseconds) => new Date(milliseconds).toISOString();
  const offset = `${ahead < 0 ? "-" : "+"}${iso(60000 * Math.abs(ahead)).slice(11, 16)}`;
  return { clock: iso(time.getTime() + 60000 * ahead).slice(0, 16), offset };
}

/** It keeps what was typed, for when the reader goes back to the report first. */
class Telling {
  root = mount(make("div"), "telling", true);
  #who = part(this.root, "told-who", HTMLInputElement);
  #when = part(this.root, "told-when", HTMLInputElement);
  #nobody = part(this.root, "told-nobody", HTMLInputElement);
  #notCritical = part(this.root, "not-critical", HTMLInputElement);

  constructor() {
    listen(this.root, "change", () => this.#draw());
  }

  #draw() {
    this.#who.disabled = this.#when.disabled = this.#nobody.checked || this.#notCritical.checked;
  }

  /** @param {string[]} findings @param {string[]} suspected in words that were not understood */
  ask(findings, suspected) {
    const named = [...findings, ...suspected.map((name) => `${name}?`)];
    part(this.root, "critical").textContent = `Critical: ${named.join("; ")}`;
    this.#notCritical.checked = false;
    this.#notCritical.parentElement?.toggleAttribute("hidden", findings.length > 0);
    this.#draw();
    if (!this.#who.value) this.#when.value = localTime(new Date()).clock;
    return this.root;
  }

  /** @returns {Sign["told"]} */
  answer() {
    if (this.#notCritical.checked) return "not_critical";
    if (this.#nobody.checked) return "nobody";
    const { clock, offset } = localTime(new Date(this.#when.value));
    return { who: this.#who.value.toWellFormed(), when: `${clock}:00${offset}` };
  }
}

export class Signing {
  #telling = new Telling();
  #vouched = make("input", { type: "checkbox", id: "unread-adds-nothing" });

  /** @param {OpenStudy} study @param {(frozen: boolean) => void} freeze Stops the typing while the text is on its way. */
  constructor(study, freeze) {
    this.study = study;
    this.freeze = freeze;
  }

  #words() {
    return Object.fromEntries(this.study.drafts.map(({ section, text, revision }) => [section, { text, revision }]));
  }

  async #filmsAreShown() {
    const { reading, shownFilms } = this.study;
    return (await Promise.all(reading.films.map(({ sha256 }) => shownFilms.get(sha256)))).every(Boolean);
  }

  /** @param {string[]} sentences */
  #askAboutUnread(sentences) {
    this.#vouched.checked = false;
    return make(
      "div",
      { id: "unread" },
      make("p", { className: "warning" }, "⚠ Nothing is coded as normal or absent, because this was not understood:"),
      make("blockquote", { tabIndex: 0 }, sentences.join("\n")),
      make("label", { className: "check" }, this.#vouched, "It reports no further finding. Code the negatives."),
    );
  }

  /** @param {string} impression */
  #confirm(impression) {
    const { label, facts, signed, cautions, unread, critical, maybe_critical } = this.study.reading;
    const naming = facts.filter(({ name }) => name === "ID" || name === "Date");
    const whose = [label, ...naming.map(({ name, value }) => `${name} ${value}`)].join(", ");
    const more = [
      make("blockquote", { tabIndex: 0 }, impression),
      cautions.length > 0 && make("ul", {}, ...cautions.map((text) => make("li", {}, `⚠ ${text}`))),
      ...signingNotices(this.study),
      unread.length > 0 && this.#askAboutUnread(unread),
      critical.length + maybe_critical.length > 0 && this.#telling.ask(critical, maybe_critical),
    ].filter((each) => each !== false);
    return signed
      ? confirmed(`Add this addendum to the report of ${whose}? It cannot be changed.`, "Add", ...more)
      : confirmed(`Sign and lock the reading of ${whose}?`, "Sign", ...more);
  }

  /** What is signed is what was on the screen when the question was asked. If anything changes meanwhile, the server refuses. */
  async sign() {
    const { study } = this;
    await study.settled(); // the key before this one may still be drafting the text
    if (study.reading.hidden) return void notify("Commit your first read before signing.", "note", study.signal);
    const adding = Boolean(study.reading.signed);
    if (!(await study.saveDrafts())) {
      if (study.drafts.some(({ trouble }) => trouble)) notify("Nothing was signed, because the text is not saved yet.");
      return;
    }
    if (!this.#words().impression.text.trim()) {
      return void notify(adding ? "Write the addendum first." : "Write an impression before signing.", "note");
    }
    if (!adding && !(await this.#filmsAreShown())) {
      if (!study.signal.aborted) notify("A film of this study is not on the screen in full, so it cannot be signed.");
      return;
    }
    await study.settled();
    if (study.signal.aborted) return;
    const { revision, films, critical, maybe_critical, unread } = study.reading;
    const { impression, ...sections } = this.#words();
    const after = signedBefore(study);
    if (!(await this.#confirm(impression.text))) return;
    const told = critical.length + maybe_critical.length ? this.#telling.answer() : null;
    const answers = { told, unread_adds_nothing: unread.length > 0 && this.#vouched.checked };
    const request = { revision, text: impression.text, draft_revision: impression.revision, ...answers };
    this.freeze(true);
    const { result } = await (adding
      ? study.step("addendum", request)
      : study.step("sign", { ...request, sections, after, films: films.map(({ sha256 }) => sha256) }));
    this.freeze(false);
    return result;
  }
}
