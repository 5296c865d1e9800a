// The selected measurement: whether it goes into the report, which sign it sizes, and Delete.
/** @import { Measurement, Measurements } from "./measurements.js" */
import { fill, listen, make, part } from "../shell/dom.js";

export class MeasurementBar {
  #offered = "";

  /** @param {HTMLElement} root @param {Measurements} measurements @param {() => void} remove */
  constructor(root, measurements, remove) {
    this.root = root;
    this.measurements = measurements;
    this.inReport = part(root, "measurement-in-report", HTMLInputElement);
    this.sign = part(root, "measurement-sign", HTMLSelectElement);
    listen(this.inReport, "change", () => this.#change({ in_report: this.inReport.checked }));
    listen(this.sign, "change", () =>
      this.#change({ concept: this.sign.value, ...(this.sign.value && { in_report: true }) }),
    );
    listen(part(root, "measurement-delete"), "click", remove);
    measurements.addEventListener("change", () => this.#draw());
  }

  /** @param {Partial<Measurement>} change */
  #change(change) {
    const { current } = this.measurements;
    if (current && this.measurements.isKept(current)) this.measurements.save({ ...current, ...change });
  }

  #draw() {
    const { measurements, root } = this;
    const { current } = measurements;
    root.hidden = !current;
    if (!current) return;
    const [kept, locked] = [measurements.isKept(current), measurements.isLocked(current)];
    const unkept = measurements.study.reading.signed ? "the reading is signed" : "it is on a prior";
    const offered = measurements.isOffered(current);
    const ofKept = offered ? "The model's lines. Drag an end to correct them." : "";
    const remark = locked ? "Signed, and locked" : kept ? ofKept : `Not kept, as ${unkept}`;
    fill(part(root, "measurement-remark"), remark);
    part(root, "measurement-choices").hidden = !kept || locked;
    part(root, "measurement-delete").hidden = locked || offered;
    this.inReport.checked = current.in_report;
    this.sign.hidden = current.kind !== "ruler";
    this.#offerSigns();
    this.sign.value = current.concept;
  }

  #offerSigns() {
    const { catalogue, reading } = this.measurements.study;
    const signs = (catalogue?.model.signs ?? []).toSorted((one, other) => one.name.localeCompare(other.name));
    const set = signs.filter(({ id }) => ["present", "graded"].includes(reading.edits[id]?.setting));
    const offered = JSON.stringify([reading.model, set.map(({ id }) => id)]);
    if (offered === this.#offered) return;
    this.#offered = offered;
    const groups = { "Signs that you set": set, "Other signs": signs.filter((sign) => !set.includes(sign)) };
    fill(
      this.sign,
      make("option", { value: "" }, "Size of…"),
      ...Object.entries(groups).map(
        ([label, members]) =>
          members.length > 0 &&
          make("optgroup", { label }, ...members.map(({ id, name }) => make("option", { value: id }, name))),
      ),
    );
  }
}
