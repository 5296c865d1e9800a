// Changing signs: the selected sign's grade, side and reason, and undo.
/** @import { Edit, EditSign, Setting } from "../api.js" */
/** @import { FindingForm } from "../report/finding-form.js" */
/** @import { OpenStudy } from "../shell/study.js" */

import { fill, inSentence, listen, part, press } from "../shell/dom.js";
import { notify } from "../shell/messages.js";

/** @typedef {Edit["side"]} Side */

const SLIDER_REST = 600;

export class SignEditor {
  /** A graded value that is not sent yet. @type {{ value: number, sign: string, timer?: number } | null} */
  #grading = null;

  /** @param {HTMLElement} root @param {OpenStudy} study @param {FindingForm} form */
  constructor(root, study, form) {
    this.root = root;
    this.study = study;
    this.reason = part(root, "reason", HTMLInputElement);
    this.grade = part(root, "grade", HTMLInputElement);
    this.side = part(root, "side", HTMLSelectElement);
    for (const command of /** @type {const} */ (["undo", "redo", "reset"])) {
      listen(part(root, command), "click", async () => (await study.saveDrafts()) && study.step(command, {}));
    }
    listen(part(root, "describe"), "click", async () => {
      await study.settled();
      const own = study.reading.findings.find(({ signs }) => signs.includes(study.sign));
      form.open(own?.finding ?? null, study.sign);
    });
    listen(part(root, "cannot-assess"), "click", () => this.set("cannot_assess"));
    listen(this.side, "change", () => this.setSide(/** @type {Side} */ (this.side.value)));
    this.#watchSlider();
    study.follow(["reading", "sign"], () => this.#draw());
  }

  /** @param {Setting} setting @param {Pick<EditSign, "side" | "value">} [extra] */
  async set(setting, extra = {}, concept = this.study.sign) {
    const { study } = this;
    if (!concept || !study.editable) return;
    const reason = this.reason.value.toWellFormed();
    this.reason.value = "";
    const answer = study.step("edit", { concept, setting, reason, ...extra });
    study.selectSign(concept, { reveal: false });
    if ((await answer).error) {
      this.reason.value ||= reason;
      this.#draw();
    }
  }

  /** A side makes an unset sign present. An absent sign has none. @param {Side} side */
  async setSide(side, concept = this.study.sign) {
    await this.study.settled();
    const edit = this.study.reading.edits[concept];
    if (edit?.setting === "absent") return notify("An absent sign has no side.", "note");
    if (edit?.setting !== "present" && edit?.setting !== "graded") return this.set("present", { side }, concept);
    if ((await this.study.step("set_side", { concept, side })).error) this.#draw();
  }

  // Arrow keys fire a change for every notch. The edit is sent once the slider is at rest, so that it is one event.
  #watchSlider() {
    const send = () => {
      if (!this.#grading) return;
      const { value, sign, timer } = this.#grading;
      clearTimeout(timer);
      this.#grading = null;
      this.set("graded", { value }, sign);
    };
    listen(this.grade, "input", () => {
      clearTimeout(this.#grading?.timer);
      this.#grading = { value: this.grade.valueAsNumber / 100, sign: this.study.sign };
      part(this.root, "grade-value").textContent = `${this.grade.value}%`;
    });
    listen(this.grade, "change", () => {
      if (this.#grading) this.#grading.timer = setTimeout(send, SLIDER_REST);
    });
    listen(this.grade, "pointerup", send);
    listen(this.grade, "blur", send);
    this.study.on(["closing"], send);
  }

  #draw() {
    const { root, study } = this;
    const { result, editable } = study;
    if (!editable) return;
    const { can_undo, can_redo, edits, findings, normal, closed } = study.reading;
    const [sign, edit] = [editable.signs[study.sign], edits[study.sign]];
    const links = Object.entries(sign?.links ?? {}).map(
      ([id, way]) => `${way > 0 ? "raises" : "lowers"} ${inSentence(editable.diagnoses[id].name)}`,
    );
    const skill = sign?.skill.assessed
      ? `Validation AUROC ${sign.skill.auroc?.toFixed(2)}.`
      : sign?.reader_only
        ? "The model does not look for it."
        : "Not assessed by the model.";
    const implies = sign?.parent ? `It implies ${inSentence(editable.signs[sign.parent].name)}.` : "";
    fill(part(root, "detail-name"), sign && `${sign.name}.`);
    const about = sign
      ? `${sign.definition} ${links.length ? `It ${links.join("; ")}.` : ""} ${implies} ${skill}`
      : "Select a sign to see its definition, grade it or give it a side.";
    fill(part(root, "detail-text"), about);
    const usable = {
      undo: can_undo,
      redo: can_redo,
      reset: findings.length || normal,
      describe: sign,
      reason: true,
      grade: sign,
      "cannot-assess": sign,
      side: sign && edit?.setting !== "absent",
    };
    for (const [name, can] of Object.entries(usable)) part(root, name).toggleAttribute("disabled", !can || closed);
    if (!this.#grading) {
      const withheld = !edit && result?.withheld_signs.includes(study.sign);
      const value = withheld ? undefined : (result?.outcome.signs[study.sign] ?? edit?.value);
      this.grade.valueAsNumber = 100 * (value ?? 0.5);
      fill(part(root, "grade-value"), value !== undefined && `${Math.round(100 * value)}%`);
    }
    this.side.value = edit?.side ?? "";
    const suggested = result?.explanation.sides[study.sign];
    fill(this.side.options[0], suggested ? `Side: ${suggested}?` : "No side");
    this.side.title = suggested
      ? `Where the model sees it: ${result?.explanation.places[study.sign] ?? suggested}`
      : "";
    press(part(root, "cannot-assess"), edit?.setting === "cannot_assess");
  }
}
