// The form in which one finding is added, described or withdrawn.
/** @import { Finding, FindingView, SignWords } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { fill, findAll, listen, make, part } from "../shell/dom.js";

const ABOVE_CARINA = " cm above the carina";

export class FindingForm {
  /** The finding of the list that it is about, or null for a new one. @type {FindingView["finding"] | null} */
  #old = null;

  /** @param {HTMLDialogElement} dialog @param {OpenStudy} study */
  constructor(dialog, study) {
    this.dialog = dialog;
    this.study = study;
    this.form = part(dialog, "finding-fields", HTMLFormElement);
    listen(this.#field("sign"), "change", () => this.#offerWords());
    listen(this.#field("state"), "change", () => this.#offerWords());
    listen(this.form, "submit", (event) => {
      event.preventDefault();
      this.#send(this.#described());
    });
    listen(part(dialog, "finding-withdraw"), "click", () => this.#send(null));
    listen(part(dialog, "finding-cancel"), "click", () => dialog.close());
    listen(dialog, "keydown", (event) => {
      if (event.key === "Escape") dialog.close();
      else if (event.key === "Enter" && event.target instanceof HTMLSelectElement) this.form.requestSubmit();
      else return;
      event.preventDefault();
    });
    study.on(["closing"], () => dialog.close());
  }

  /** @param {string} name */
  #field(name) {
    return /** @type {HTMLInputElement & HTMLSelectElement} */ (this.form.elements.namedItem(name));
  }

  get #signs() {
    return this.study.catalogue?.vocabulary?.signs ?? [];
  }

  /** @param {FindingView["finding"] | null} old @param {string} [sign] of a new finding */
  open(old, sign = "") {
    if (this.study.reading.closed || !this.study.editable) return;
    this.#old = old;
    this.form.reset();
    const known = this.#signs.some(({ id }) => id === old?.id);
    const groups = [...Map.groupBy(this.#signs, ({ group }) => group)].map(([label, signs]) =>
      make("optgroup", { label }, ...signs.map(({ id, name }) => make("option", { value: id }, name))),
    );
    const other =
      old && !known && make("option", { value: old.id }, this.study.catalogue?.signs[old.id]?.name ?? old.id);
    fill(this.#field("sign"), make("option", { value: "" }, "Choose…"), other, ...groups);
    this.#field("sign").value = old?.id ?? sign;
    this.#field("state").value = old?.state ?? "present";
    this.#offerWords();
    if (old) this.#show(old);
    fill(part(this.dialog, "finding-title"), old ? "Finding" : "New finding");
    part(this.dialog, "finding-withdraw").hidden = !old;
    this.dialog.show();
    const first = findAll(this.form, "label:not([hidden]) select")[old || this.#field("sign").value ? 2 : 0];
    first?.focus();
  }

  /** @param {FindingView["finding"]} finding */
  #show(finding) {
    const names = /** @type {const} */ (["side", "place", "severity", "size_mm", "age", "change", "kind", "tip"]);
    for (const name of names) this.#field(name).value = `${finding[name] ?? ""}`;
    if (finding.tip.endsWith(ABOVE_CARINA)) this.#field("above").value = `${Number.parseFloat(finding.tip)}`;
    this.#field("multiple").checked = finding.multiple;
    this.#field("malpositioned").checked = finding.malpositioned;
    // A wrong tip ticks it again by itself, and a tip that was put right must not keep the old tick.
    for (const name of ["tip", "above"]) {
      this.#field(name).onchange = () => Object.assign(this.#field("malpositioned"), { checked: false });
    }
  }

  /** Only the fields that this sign can have in this state. */
  #offerWords() {
    /** @type {Partial<SignWords>} */
    const sign = this.#signs.find(({ id }) => id === this.#field("sign").value) ?? {};
    const seen = ["present", "possible"].includes(this.#field("state").value);
    const choices = { place: sign.places, severity: sign.severities, age: sign.ages, kind: sign.kinds, tip: sign.tips };
    for (const [name, words = []] of Object.entries(choices)) {
      const field = this.#field(name);
      const { value } = field;
      fill(field, ...["", ...words].map((word) => make("option", { value: word }, word)));
      field.value = words.includes(value) ? value : "";
      this.#offer(name, seen && words.length > 0);
    }
    const isLine = Boolean(sign.tips?.length);
    const others = { size_mm: !isLine, above: isLine, malpositioned: isLine, multiple: sign.countable, change: true };
    for (const [name, has] of Object.entries(others)) this.#offer(name, seen && Boolean(has));
    this.#offer("side", sign.sided !== false);
  }

  /** @param {string} name @param {boolean} offered */
  #offer(name, offered) {
    this.#field(name).disabled = !offered;
    this.#field(name).closest("label")?.toggleAttribute("hidden", !offered);
  }

  #described() {
    const { sign, size_mm, above, multiple, malpositioned, ...words } = Object.fromEntries(new FormData(this.form));
    return /** @type {Finding} */ ({
      ...words,
      ...(above && { tip: `${Number(above)}${ABOVE_CARINA}` }),
      id: sign,
      size_mm: size_mm ? Number(size_mm) : null,
      multiple: Boolean(multiple),
      malpositioned: Boolean(malpositioned),
      likelihood: this.#old?.likelihood ?? null,
    });
  }

  /** @param {Finding | null} finding */
  async #send(finding) {
    this.dialog.close();
    const { error } = await this.study.step("describe", { old: this.#old, new: finding });
    if (error && !this.study.signal.aborted && !this.study.reading.closed) this.dialog.show();
  }
}
