// A reading's measurements: those that the server holds, and the reader's changes that it has not confirmed yet.
/** @import { PictureView, Measurement as Stored } from "../api.js" */
/** @import { Commands } from "../shell/server.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { reconnected } from "../shell/reconnect.js";

/** `text` is the server's wording. @typedef {Pick<Stored, "id" | "film" | "kind" | "lines" | "concept" | "in_report"> & { text?: string }} Measurement */
/** @typedef {Stored["lines"][number]} Line */

/** What a measurement says while it is being drawn. @param {Measurement} measurement @param {PictureView} picture */
export function liveText({ kind, lines }, { spacing, spacing_kind }) {
  const [down, across] = spacing ?? [1, 1];
  const lengths = lines.map(([x1, y1, x2, y2]) => Math.hypot((x2 - x1) * across, (y2 - y1) * down));
  if (kind === "ratio" && lines.length === 2) return `CTR ${(Math.min(...lengths) / Math.max(...lengths)).toFixed(2)}`;
  const place = { detector: " at the detector", calibrated: ", calibrated", unknown: "" }[spacing_kind];
  return spacing ? `${lengths[0].toFixed(1)} mm${place}` : `${lengths[0].toFixed(0)} px`;
}

/** Fires `change`. */
export class Measurements extends EventTarget {
  selected = "";
  /** Null stands for a deletion. @type {Map<string, Measurement | null>} */
  #local = new Map();
  /** Those that wait for the network. @type {Set<string>} */
  #waiting = new Set();
  /** The model's ratio, which is nobody's measurement until the reader moves it or reports it. @type {Measurement | undefined} */
  #offered;

  /** @param {OpenStudy} study */
  constructor(study) {
    super();
    this.study = study;
    study.on(["reading"], () => this.#changed());
  }

  get all() {
    /** @type {Map<string, Measurement | null>} */
    const byId = new Map(
      [...this.study.priorMeasurements, ...this.study.reading.measurements].map((each) => [each.id, each]),
    );
    for (const [id, local] of this.#local) byId.set(id, local);
    const all = [...byId.values()].filter((each) => each !== null);
    const offered = this.#offered;
    const isAnswered = all.some(({ kind, film }) => kind === "ratio" && film === offered?.film);
    return offered && !isAnswered ? [...all, offered] : all;
  }

  /** One that is selected stays. @param {Measurement | undefined} measurement */
  offer(measurement) {
    if (!measurement && this.#offered?.id === this.selected) return;
    if (JSON.stringify(measurement) === JSON.stringify(this.#offered)) return;
    this.#offered = measurement;
    this.#changed();
  }

  /** @param {Measurement} measurement */
  isOffered(measurement) {
    return measurement === this.#offered;
  }

  get current() {
    return this.all.find(({ id }) => id === this.selected);
  }

  /** A prior, or a signed reading, can be measured too, but only for the moment. @param {Measurement} measurement */
  isKept({ id, film }) {
    const { signed, films } = this.study.reading;
    return signed ? this.#isStored(id) : films.some(({ sha256 }) => sha256 === film);
  }

  /** @param {Measurement} measurement */
  isLocked({ id }) {
    const onPrior = this.study.priorMeasurements.some((each) => each.id === id);
    return onPrior || (Boolean(this.study.reading.signed) && this.#isStored(id));
  }

  /** @param {Measurement} measurement */
  status(measurement) {
    if (this.isOffered(measurement)) return "the model's";
    if (!this.isKept(measurement)) return this.isLocked(measurement) ? "signed" : "not kept";
    if (this.#waiting.has(measurement.id)) return "not saved yet";
    return measurement.in_report ? "in report" : "";
  }

  /** @param {string} id */
  select(id) {
    if (id === this.selected) return;
    this.selected = id;
    this.#changed();
  }

  /** @param {Measurement} measurement */
  save({ id, film, kind, lines, concept, in_report }) {
    const changed = { id, film, kind, lines, concept, in_report };
    return this.#change(changed, changed);
  }

  /** @param {Measurement} measurement */
  delete(measurement) {
    return this.#change(measurement, null);
  }

  /** @param {string} id */
  #isStored(id) {
    return this.study.reading.measurements.some((each) => each.id === id);
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Measurement} measurement @param {Measurement | null} wanted */
  async #change(measurement, wanted) {
    const [{ id }, { study }] = [measurement, this];
    if (this.isLocked(measurement)) return;
    this.#local.set(id, wanted);
    this.#changed();
    if (!this.isKept(measurement)) return;
    const request = /** @type {Commands["measure"]["request"] | null} */ (wanted);
    const isLatest = () => this.#local.get(id) === wanted;
    // This goes on after the study has left the screen.
    while (isLatest()) {
      const { error } = await (request ? study.step("measure", request) : study.step("delete_measurement", { id }));
      if (error?.code !== "offline") break;
      this.#waiting.add(id);
      this.#changed();
      await reconnected();
      await study.sync(); // the cut may have swallowed the answer to a step that did arrive
    }
    if (!isLatest()) return;
    this.#local.delete(id);
    this.#waiting.delete(id);
    this.#changed();
  }
}
