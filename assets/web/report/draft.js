// The unsigned text of one section. It outlives the study's place on the screen, and is sent again until the server has it.
/** @import { Draft as StoredDraft, Section, SectionView } from "../api.js" */
import { make, pause } from "../shell/dom.js";
import { notify } from "../shell/messages.js";
import { call, callParting } from "../shell/server.js";

const [TYPING_PAUSE, RETRY_PAUSE, PATIENCE] = [400, 2000, 10000];
const TAB = crypto.getRandomValues(new Uint32Array(3)).join("-");
let turn = 0;
/** @type {Set<Draft>} */
const unsaved = new Set();

/** Fires `change` when its text or its trouble changes other than by typing. */
export class Draft extends EventTarget {
  text = "";
  revision = -1;
  typed = false;
  trouble = "";
  /** Hilum's own text, as the reader last saw it. */
  #basis = "";
  /** @type {Promise<unknown>} */
  #saving = Promise.resolve();
  #timer = 0;

  /** @param {string} study @param {Section} section */
  constructor(study, section) {
    super();
    this.study = study;
    this.section = section;
  }

  /** The text still waiting for the server, if the reader has come back to its study. @param {string} study @param {Section} section */
  static of(study, section) {
    return (
      [...unsaved].find((draft) => draft.study === study && draft.section === section) ?? new Draft(study, section)
    );
  }

  /** Until the reader types, the text follows Hilum's and keeps its revision. @param {SectionView} stored */
  receive({ text, revision, drafted, typed }) {
    if (unsaved.has(this) || revision < this.revision) return;
    const changed = text !== this.text;
    Object.assign(this, { text, revision, typed });
    this.#basis = drafted;
    if (changed) this.dispatchEvent(new Event("change"));
  }

  /** @param {string} text */
  type(text) {
    this.text = text.toWellFormed();
    this.typed = true;
    unsaved.add(this);
    this.#saveAfter(TYPING_PAUSE);
  }

  /** @param {number} milliseconds */
  #saveAfter(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), milliseconds);
  }

  /** Whether the server now has it. */
  async save() {
    this.#saving = this.#saving.then(() => (unsaved.has(this) ? this.#send() : undefined));
    await this.#saving;
    return !unsaved.has(this);
  }

  request() {
    turn += 1;
    const { study, section, text, revision } = this;
    return { study, section, text, revision, basis: this.#basis, tab: TAB, turn };
  }

  async #send() {
    clearTimeout(this.#timer);
    const sent = this.text;
    const answer = await Promise.race([call("save_draft", this.request(), { quiet: true }), pause(PATIENCE)]);
    this.trouble = "";
    if (answer?.result) this.#acknowledge(sent, answer.result);
    else if (answer?.error.code === "gone") this.abandon();
    else {
      const cause = !answer || answer.error.code === "offline" ? "The server is not answering." : answer.error.message;
      this.trouble = `Not saved yet. ${cause} Keep this tab open: it keeps trying.`;
    }
    if (unsaved.has(this)) this.#saveAfter(this.trouble ? RETRY_PAUSE : TYPING_PAUSE);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} sent @param {StoredDraft} stored */
  #acknowledge(sent, stored) {
    if (stored.text !== sent) {
      // If more than the end has changed meanwhile, the old revision makes the next save merge again.
      if (!this.text.startsWith(sent)) return;
      this.text = stored.text + this.text.slice(sent.length);
      notify("This draft was also changed in another tab. Both texts are kept in the box: edit them into one.");
    }
    this.revision = stored.revision;
    if (this.text === stored.text) unsaved.delete(this);
  }

  /** Its study is gone, so the reader gets the words back. */
  abandon() {
    unsaved.delete(this);
    const words = make("blockquote", {}, this.text);
    if (this.typed && this.text.trim()) {
      notify(make("span", {}, `The study was removed. Your unsigned ${this.section} was:`, words));
    }
    this.text = "";
  }
}

/** Whether the server now has them all. */
export const saveDrafts = async () => (await Promise.all([...unsaved].map((draft) => draft.save()))).every(Boolean);

addEventListener("beforeunload", (event) => {
  for (const draft of unsaved) {
    if (!callParting("save_draft", draft.request()) || draft.trouble || !navigator.onLine) event.preventDefault();
  }
});
