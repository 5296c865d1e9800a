// Words that a reader or the site keeps under a short name.
/** @import { Session } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { fill, findAll, listen, make, part } from "../shell/dom.js";
import { confirmed, notify } from "../shell/messages.js";
import { call } from "../shell/server.js";
import { appendLine, typeInto } from "./text-box.js";

const [KEEP, FORGET] = [" keep", " forget"]; // no name has a space

export class Macros {
  /** @param {HTMLElement} root @param {OpenStudy} study @param {Pick<Session["settings"], "macros">} settings */
  constructor(root, study, settings) {
    this.study = study;
    this.settings = settings;
    this.menu = part(root, "macros", HTMLSelectElement);
    this.box = part(root, "impression", HTMLTextAreaElement);
    for (const box of /** @type {HTMLTextAreaElement[]} */ (findAll(root, "textarea"))) {
      listen(box, "focus", () => Object.assign(this, { box }));
      listen(box, "keydown", (event) => [" ", "Tab", "Enter"].includes(event.key) && this.#expand(box, event));
    }
    listen(this.menu, "change", () => this.#choose());
    study.follow(["prediction"], () => this.#draw());
  }

  get #all() {
    return new Map(Object.entries({ ...this.study.catalogue?.vocabulary?.macros, ...this.settings.macros }));
  }

  /** A full stop and a name, as in ".nad", become the words. @param {HTMLTextAreaElement} box @param {KeyboardEvent} event */
  #expand(box, event) {
    const caret = box.selectionEnd;
    const name = box.value.slice(0, caret).match(/(?<=^|\s)\.([\p{L}\p{N}_]+)$/u)?.[1];
    const words = name && this.#all.get(name);
    if (!words || box.readOnly) return;
    if (event.key === "Tab") event.preventDefault();
    typeInto(box, words, caret - name.length - 1, caret);
  }

  async #choose() {
    const { value } = this.menu;
    this.menu.value = "";
    const words = this.#all.get(value);
    if (words) appendLine(this.box, words);
    else if (value === KEEP) await this.#keep();
    else if (value === FORGET) await this.#forget();
  }

  async #keep() {
    const words = this.box.value.slice(this.box.selectionStart, this.box.selectionEnd).trim().toWellFormed();
    if (!words) return void notify("Select the words to keep first.", "note");
    const name = make("input", { required: true, pattern: "\\w{1,30}", autofocus: true, autocomplete: "off" });
    const more = [make("blockquote", { tabIndex: 0 }, words), make("label", {}, "Name, of letters and digits ", name)];
    if (await confirmed("Keep these words as a macro? They must not name a patient.", "Keep", ...more)) {
      await this.#store({ ...this.settings.macros, [name.value]: words });
    }
  }

  async #forget() {
    const names = make("select", {}, ...Object.keys(this.settings.macros).map((name) => make("option", {}, name)));
    if (!(await confirmed("Delete one of your macros?", "Delete", make("label", {}, "Name ", names)))) return;
    await this.#store(
      Object.fromEntries(Object.entries(this.settings.macros).filter(([name]) => name !== names.value)),
    );
  }

  /** @param {Record<string, string>} macros */
  async #store(macros) {
    if ((await call("choose", { macros })).result) this.settings.macros = macros;
    this.#draw();
  }

  #draw() {
    fill(
      this.menu,
      make("option", { value: "" }, "Insert"),
      ...[...this.#all].map(([name, words]) => make("option", { value: name }, `.${name}  ${words.slice(0, 60)}`)),
      make("option", { value: KEEP }, "Keep the selected words as a macro…"),
      Object.keys(this.settings.macros).length > 0 && make("option", { value: FORGET }, "Delete a macro…"),
    );
  }
}
