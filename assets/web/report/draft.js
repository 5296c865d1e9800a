// The unsigned text of one section. It outlives the study's place on the screen, and is sent again until the server has it.
/** @import { ReadingView, SavedDraft, Section, SectionView } from "../api.js" */
import { make, pause } from "../shell/dom.js";
import { notify } from "../shell/messages.js";
import { call, callParting } from "../shell/server.js";

const [TYPING_PAUSE, RETRY_PAUSE, PATIENCE] = [700, 2000, 10000];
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
  /**
   * Runs a save in turn with the study's steps, since the words can change the reading too.
   * @type {(save: () => Promise<ReadingView | null>) => Promise<unknown>}
   */
  inTurn = (save) => save();
  /** Hilum's sentences in the text, as the reader last saw it. @type {string[]} */
  #lines = [];
  /** Where the typing goes on. @type {number | null} */
  #caret = null;
  /** @type {Promise<unknown>} */
  #saving = Promise.resolve();
  #waiting = false;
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

  /** Hilum's sentences follow the findings, whenever the reader is not ahead of the server. @param {SectionView} stored */
  receive({ text, revision, lines, typed }) {
    if (unsaved.has(this) || revision < this.revision) return;
    const changed = text !== this.text;
    Object.assign(this, { text, revision, typed });
    this.#lines = lines;
    if (changed) this.dispatchEvent(new Event("change"));
  }

  /** Sent at once, so that the findings follow as the words are typed. @param {string} text @param {number | null} caret */
  type(text, caret) {
    this.text = text.toWellFormed();
    this.typed = true;
    this.#caret = caret;
    unsaved.add(this);
    if (!this.trouble) this.#sendSoon();
  }

  /** Keystrokes that come while a save is on its way share the next one. */
  #sendSoon() {
    if (this.#waiting) return;
    this.#waiting = true;
    this.#saving = this.#saving.then(() =>
      this.inTurn(async () => {
        this.#waiting = false;
        return unsaved.has(this) ? this.#send() : null;
      }),
    );
  }

  /** Whether the server now has it, and has read it to the last word. */
  async save() {
    this.#caret = null;
    if (unsaved.has(this)) this.#sendSoon();
    await this.#saving;
    return !unsaved.has(this);
  }

  request() {
    turn += 1;
    const { study, section, text, revision } = this;
    return { study, section, text, revision, lines: this.#lines, caret: this.#caret, tab: TAB, turn };
  }

  async #send() {
    clearTimeout(this.#timer);
    const request = this.request();
    const answer = await Promise.race([call("save_draft", request, { quiet: true }), pause(PATIENCE)]);
    this.trouble = "";
    if (answer?.result) this.#acknowledge(request.text, answer.result, request.caret !== null);
    else if (answer?.error.code === "gone") this.abandon();
    else {
      const cause = !answer || answer.error.code === "offline" ? "The server is not answering." : answer.error.message;
      this.trouble = `Not saved yet. ${cause} Keep this tab open: it keeps trying.`;
    }
    if (unsaved.has(this)) this.#timer = setTimeout(() => this.save(), this.trouble ? RETRY_PAUSE : TYPING_PAUSE);
    this.dispatchEvent(new Event("change"));
    return answer?.result?.reading ?? null;
  }

  /** @param {string} sent @param {SavedDraft} stored @param {boolean} typing */
  #acknowledge(sent, stored, typing) {
    if (stored.text !== sent) {
      // If more than the end has changed meanwhile, the old revision makes the next save merge again.
      if (!this.text.startsWith(sent)) return;
      this.text = stored.text + this.text.slice(sent.length);
      const both = stored.text.includes(sent.trim()) && sent.trim();
      notify(
        both
          ? "This draft was also changed in another tab. Both texts are kept in the box: edit them into one."
          : "This draft was changed in another tab, so the box now has that text.",
      );
    }
    this.revision = stored.revision;
    // The server does not read a word that is half typed, so that one is sent again after a pause.
    if (this.text === stored.text && (stored.reading || !typing)) unsaved.delete(this);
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
