// Where the model saw what is selected or pointed at, and its offer of a cardiothoracic ratio.
/** @import { Evidence as SignMap, EvidenceReply } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
/** @import { Lightbox } from "./lightbox.js" */
/** @import { Line, Measurement } from "./measurements.js" */
/** @import { Tools } from "./viewer.js" */
import { percent } from "../shell/dom.js";
import { call } from "../shell/server.js";

/** @typedef {SignMap & { label: string }} Glow */
/** @typedef {{ sign?: string, diagnosis?: string }} Subject */

/** The signs' maps, each by its share. @param {[SignMap, number][]} maps @param {number} brightness @param {string} label @returns {Glow} */
function blended(maps, brightness, label) {
  const [[leading]] = maps;
  const total = maps.reduce((sum, [, share]) => sum + share, 0);
  const weights = leading.weights.map((row, y) =>
    row.map((_, x) => (brightness * maps.reduce((sum, [map, share]) => sum + share * map.weights[y][x], 0)) / total),
  );
  return { ...leading, weights, label };
}

/** Fires `change`. */
export class Evidence extends EventTarget {
  /** @type {EvidenceReply | undefined} */
  #found;
  /** @type {Subject | undefined} */
  #pointed;
  /** A study opens with a clean film. The glow comes once the reader asks about something. */
  #asked = false;
  #failed = false;
  #turn = 0;

  /** @param {OpenStudy} study @param {Lightbox} lightbox @param {Tools} tools */
  constructor(study, lightbox, tools) {
    super();
    this.study = study;
    this.lightbox = lightbox;
    this.tools = tools;
    study.follow(["prediction"], () => this.#fetch());
    study.on(["diagnosis", "sign"], (deliberate) => {
      this.#asked ||= Boolean(deliberate);
      if (deliberate && this.#failed) this.#fetch();
      this.#draw();
    });
    study.on(["pointing"], (subject) => {
      this.#pointed = /** @type {Subject | null} */ (subject) ?? undefined;
      this.#draw();
    });
    study.on(["reading"], () => this.#draw());
  }

  get isShown() {
    return this.tools.evidence ?? this.#asked;
  }

  toggle() {
    this.tools.evidence = !this.isShown;
    if (this.#failed) this.#fetch();
    this.#draw();
  }

  get note() {
    return this.#failed && this.isShown ? "The evidence could not be fetched." : "";
  }

  /** The model's own, of the frontal with the highest. */
  get ratio() {
    return this.#found?.ratio;
  }

  /** The model's two lines, while the reader is looking at the heart. @returns {Measurement | undefined} */
  get offeredRatio() {
    const { study, ratio } = this;
    const subject = this.#subject();
    const sign = subject?.sign ?? study.result?.explanation.grounds[subject?.diagnosis ?? ""]?.nodes;
    const concernsTheHeart = [sign].flat().some((id) => id && study.result?.measured[id]);
    const film = this.lightbox.own.find(({ source }) => source.sha256 === ratio?.film)?.film;
    if (!ratio || !film?.picture || !(concernsTheHeart || this.tools.current === "ratio")) return undefined;
    const lines = ratio.lines.map((line) => /** @type {Line} */ (line.map((end, n) => end * film.size[n % 2])));
    return {
      id: "model-ratio",
      film: ratio.film,
      kind: "ratio",
      lines,
      concept: "",
      in_report: false,
      text: ratio.text,
    };
  }

  async #fetch() {
    const { study } = this;
    const turn = ++this.#turn;
    this.#found = undefined;
    const answer = study.result && (await call("evidence", { study: study.id }, { quiet: true }));
    if (turn !== this.#turn || study.signal.aborted) return;
    this.#found = answer?.result;
    this.#failed = Boolean(answer?.error);
    this.#draw();
  }

  /** @returns {Subject | undefined} */
  #subject() {
    const { sign, diagnosis } = this.study;
    return this.#pointed ?? (this.isShown ? (sign ? { sign } : { diagnosis }) : undefined);
  }

  /** @param {Record<string, SignMap>} maps */
  #glow(maps) {
    const [{ result }, { sign, diagnosis = "" } = {}] = [this.study, this.#subject()];
    if (!result || !this.#found) return undefined;
    if (sign) {
      const label = `${result.signs[sign].name}: model ${percent(result.model_signs[sign])}`;
      return maps[sign] && blended([[maps[sign], 1]], this.#found.brightness[sign], label);
    }
    const grounds = result.explanation.grounds[diagnosis];
    /** @type {[SignMap, number][]} */
    const shares = Object.entries(grounds?.glow ?? {}).flatMap(([id, share]) => (maps[id] ? [[maps[id], share]] : []));
    if (!shares.length) return undefined;
    const number = result.withheld_diagnoses.includes(diagnosis) ? "" : percent(result.outcome.diagnoses[diagnosis]);
    return blended(shares, grounds.brightness, `${result.diagnoses[diagnosis].name} ${number}`.trim());
  }

  #draw() {
    for (const { film, source } of this.lightbox.own)
      film.showEvidence(this.#glow(this.#found?.maps[source.sha256] ?? {}));
    this.dispatchEvent(new Event("change"));
  }
}
