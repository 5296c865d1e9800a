// One study on the screen: what the server last said of it, and what is selected. Each component is given one of these.
/** @import { DiagnosisInfo, ModelView, ReadingView, ResultView, Section, SignInfo, StepReply, VocabularyView } from "../api.js" */
/** @import { Answer, Commands } from "./server.js" */
import { Draft } from "../report/draft.js";
import { notify } from "./messages.js";
import { call } from "./server.js";

/** @typedef {{ [Name in keyof Commands]: Commands[Name]["request"] extends { revision: number } ? Commands[Name]["reply"] extends StepReply ? Name : never : never }[keyof Commands]} StepName */
/**
 * `reading`: a reply came. `prediction`: its films or its model changed too. `sign` carries whether to scroll to it,
 * `diagnosis` whether the reader chose it, and `pointing` the node of the graph that is under the pointer.
 * @typedef {"reading" | "prediction" | "diagnosis" | "sign" | "pointing" | "finished" | "closing" | "gone"} Happening
 */

const NOTICEABLE = 0.01;

/** A model's signs and diagnoses, by id. */
export class Catalogue {
  /** @type {Map<string, Catalogue>} */
  static known = new Map();
  /** The words in which a finding can be described. @type {VocabularyView | undefined} */
  vocabulary;

  /** @param {ModelView} model */
  constructor(model) {
    this.model = model;
    /** @type {Record<string, SignInfo>} */
    this.signs = Object.fromEntries(model.signs.map((sign) => [sign.id, sign]));
    /** @type {Record<string, DiagnosisInfo>} */
    this.diagnoses = Object.fromEntries(model.diagnoses.map((diagnosis) => [diagnosis.id, diagnosis]));
    Catalogue.known.set(model.hash, this);
  }

  /** A signed reading keeps the model that it was signed with. @param {ReadingView} reading */
  static async of({ model: hash, hidden }) {
    if (!hash) return undefined;
    const model = Catalogue.known.has(hash) ? undefined : (await call("model", { hash })).result;
    const catalogue = model ? new Catalogue(model) : Catalogue.known.get(hash);
    if (catalogue && !hidden) catalogue.vocabulary ??= (await call("vocabulary", { hash })).result;
    return catalogue;
  }
}

export class OpenStudy {
  /** @type {Catalogue | undefined} */
  catalogue;
  /** The one that the graph shows. */
  diagnosis = "";
  /** The one whose row is selected, and that the keys answer. */
  chosen = "";
  /** Those of the prior that is open. @type {ReadingView["measurements"]} */
  priorMeasurements = [];
  sign = "";
  /** Whether each film that a viewer is loading has reached the screen. @type {Map<string, Promise<boolean>>} */
  shownFilms = new Map();
  #bus = new EventTarget();
  #open = new AbortController();
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /** @param {ReadingView} reading @param {Catalogue} [catalogue] */
  constructor(reading, catalogue) {
    this.id = reading.study;
    this.reading = reading;
    this.catalogue = catalogue;
    this.diagnosis = this.chosen = this.diagnoses[0] ?? "";
    this.drafts = /** @type {Section[]} */ (Object.keys(reading.sections)).map((name) => Draft.of(this.id, name));
    for (const draft of this.drafts) {
      draft.inTurn = (save) => this.#inTurn(async () => save().then((reading) => reading && this.#receive(reading)));
    }
    this.#receiveDrafts();
  }

  #receiveDrafts() {
    for (const draft of this.drafts) draft.receive(this.reading.sections[draft.section]);
  }

  /** Whether the server now has every word. */
  async saveDrafts() {
    return (await Promise.all(this.drafts.map((draft) => draft.save()))).every(Boolean);
  }

  /** What the reader can set and decide, with or without a result. None until a first read is committed. */
  get editable() {
    return this.reading.hidden ? undefined : this.catalogue;
  }

  /** In the order in which they are listed. @returns {string[]} */
  get diagnoses() {
    const { result } = this;
    if (!result) return Object.keys(this.editable?.diagnoses ?? {});
    const critical = result.leading.filter((id) => result.diagnoses[id].critical && result.outcome.flags[id]);
    return [...new Set([...critical, ...result.ranked])];
  }

  /** Opening is logged. @param {string} study */
  static async open(study) {
    const { result, error } = await call("open", { study });
    if (error) return error;
    const { reading } = result;
    return new OpenStudy(reading, await Catalogue.of(reading));
  }

  /** Aborted when the study leaves the screen. */
  get signal() {
    return this.#open.signal;
  }

  /** The model's result with its catalogue, or null while it is hidden or refused. @returns {(ResultView & Catalogue) | null} */
  get result() {
    return this.reading.result && this.catalogue ? { ...this.reading.result, ...this.catalogue } : null;
  }

  close() {
    this.emit("closing");
    this.#open.abort();
  }

  /** @param {Happening[]} names @param {(detail: unknown) => unknown} listener */
  on(names, listener) {
    /** @param {Event} event */
    const tell = (event) => listener(event instanceof CustomEvent && event.detail);
    for (const name of names) this.#bus.addEventListener(name, tell, { signal: this.signal });
  }

  /** Draw now, and again after each of these. @param {Happening[]} names @param {() => unknown} draw */
  follow(names, draw) {
    this.on(names, draw);
    draw();
  }

  /** @param {Happening} name @param {unknown} [detail] */
  emit(name, detail) {
    this.#bus.dispatchEvent(new CustomEvent(name, { detail }));
  }

  /** @param {string} id */
  selectDiagnosis(id) {
    // The list of signs starts afresh, and a key must not act on a sign that has left it.
    if (this.chosen !== id) this.selectSign("", { reveal: false });
    this.diagnosis = this.chosen = id;
    this.emit("diagnosis", true);
  }

  /** Turn the graph to the diagnosis that a step moved most. The keys stay on the chosen one. @param {ReadingView} before */
  #followLargestMove(before) {
    const [was, now] = [before.result?.outcome.diagnoses, this.result?.outcome.diagnoses];
    if (!was || !now) return;
    /** @param {string} id */
    const move = (id) => Math.abs(now[id] - was[id]);
    const [most] = Object.keys(now).sort((one, other) => move(other) - move(one));
    if (move(most) < NOTICEABLE || move(most) - move(this.diagnosis) < NOTICEABLE) return;
    this.diagnosis = most;
    this.emit("diagnosis", false);
  }

  /** @param {string} id */
  selectSign(id, { reveal = true } = {}) {
    if (this.sign === id && !reveal) return;
    this.sign = id;
    this.emit("sign", reveal);
  }

  /** @param {ReadingView} reading */
  async #receive(reading) {
    const before = this.reading;
    if (reading.model !== this.catalogue?.model.hash || before.hidden) this.catalogue = await Catalogue.of(reading);
    this.reading = reading;
    this.#receiveDrafts();
    /** @param {ReadingView} shown */
    const basis = (shown) => JSON.stringify([shown.model, shown.hidden, shown.films, shown.result?.ranked]);
    if (basis(before) !== basis(reading)) {
      if (!before.result || !this.editable?.diagnoses[this.chosen]) this.chosen = this.diagnoses[0] ?? "";
      this.diagnosis = this.chosen;
      if (!this.editable?.signs[this.sign]) this.sign = "";
      this.emit("prediction");
    } else this.#followLargestMove(before);
    this.emit("reading");
    if (reading.films.length > before.films.length && !this.signal.aborted) {
      notify(`Another film of ${reading.label} has arrived, and is now on the screen.`, "error", this.signal);
    }
  }

  /** @template Result @param {() => Promise<Result>} work */
  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** Resolves once the steps that were taken so far have their answers. */
  settled() {
    return this.#queue;
  }

  async #fetch() {
    const { result, error } = await call("sync", { study: this.id }, { quiet: true });
    if (result) await this.#receive(result.reading);
    else if (error.code === "gone") this.emit("gone");
    // The worklist says when the server is out of reach.
    else if (!["offline", "locked"].includes(error.code) && !this.signal.aborted) notify(error.message);
  }

  /** Catch up with a new film or another tab, unless `stamp` shows that there is nothing new. @param {string} [stamp] */
  sync(stamp) {
    return this.#inTurn(async () => (stamp === this.reading.stamp || this.signal.aborted ? undefined : this.#fetch()));
  }

  /**
   * Steps go one at a time, each on top of the last one's result, unless it names the revision that it is meant for.
   * @template {StepName} Name
   * @param {Name} command
   * @param {Omit<Commands[Name]["request"], "study" | "revision"> & { revision?: number }} request
   */
  step(command, request) {
    return this.#inTurn(async () => {
      const whole = { study: this.id, revision: this.reading.revision, ...request };
      /** @type {Answer<StepReply>} */
      const answer = await call(command, /** @type {Commands[Name]["request"]} */ (whole));
      await (answer.result ? this.#receive(answer.result.reading) : this.#fetch());
      return answer;
    });
  }
}
