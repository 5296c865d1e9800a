// The last look before a signature or an addendum, with the question of who was told of a critical finding.
/** @import { Sign } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { listen, make, mount, part } from "../shell/dom.js";
import { confirmed, notify } from "../shell/messages.js";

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

  constructor() {
    listen(this.#nobody, "change", () => {
      this.#who.disabled = this.#when.disabled = this.#nobody.checked;
    });
  }

  /** @param {string[]} findings */
  ask(findings) {
    part(this.root, "critical").textContent = `Critical: ${findings.join("; ")}`;
    if (!this.#who.value) this.#when.value = localTime(new Date()).clock;
    return this.root;
  }

  /** @returns {Sign["told"]} */
  answer() {
    if (this.#nobody.checked) return "nobody";
    const { clock, offset } = localTime(new Date(this.#when.value));
    return { who: this.#who.value.toWellFormed(), when: `${clock}:00${offset}` };
  }
}

export class Signing {
  #telling = new Telling();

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

  /** @param {string} impression */
  #confirm(impression) {
    const { reading, diagnoses } = this.study;
    const facts = reading.facts.filter(({ name }) => name === "ID" || name === "Date");
    const whose = [reading.label, ...facts.map(({ name, value }) => `${name} ${value}`)].join(", ");
    const quoted = make("blockquote", { tabIndex: 0 }, impression);
    if (reading.signed) {
      return confirmed(`Add this addendum to the report of ${whose}? It cannot be changed.`, "Add", quoted);
    }
    const open = diagnoses.filter((id) => !(id in reading.findings)).length;
    const rest = open === 1 ? "The diagnosis" : `The ${open} diagnoses`;
    const question = `Sign and lock the reading of ${whose}?`;
    const more = [
      quoted,
      reading.cautions.length > 0 && make("ul", {}, ...reading.cautions.map((text) => make("li", {}, `⚠ ${text}`))),
      open > 0 && make("p", { className: "dim" }, `${rest} that you have not decided will not be part of the report.`),
      reading.critical.length > 0 && this.#telling.ask(reading.critical),
    ];
    return confirmed(question, "Sign", ...more.filter((each) => each !== false));
  }

  /** What is signed is what was on the screen when the question was asked. If anything changes meanwhile, the server refuses. */
  async sign() {
    const { study } = this;
    await study.settled(); // the key before this one may still be drafting the text
    const adding = Boolean(study.reading.signed);
    if (!this.#words().impression.text.trim()) {
      return void notify(adding ? "Write the addendum first." : "Write an impression before signing.", "note");
    }
    if (!(await study.saveDrafts())) {
      if (study.drafts.some(({ trouble }) => trouble)) notify("Nothing was signed, because the text is not saved yet.");
      return;
    }
    if (!adding && !(await this.#filmsAreShown())) {
      if (!study.signal.aborted) notify("A film of this study is not on the screen in full, so it cannot be signed.");
      return;
    }
    await study.settled();
    if (study.signal.aborted) return;
    const { revision, films, critical } = study.reading;
    const { impression, ...sections } = this.#words();
    if (!(await this.#confirm(impression.text))) return;
    const request = { revision, text: impression.text, draft_revision: impression.revision };
    const told = critical.length ? this.#telling.answer() : null;
    this.freeze(true);
    const { result } = await (adding
      ? study.step("addendum", request)
      : study.step("sign", { ...request, sections, told, films: films.map(({ sha256 }) => sha256) }));
    this.freeze(false);
    return result;
  }
}
