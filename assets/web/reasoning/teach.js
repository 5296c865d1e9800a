// A lead reader adds a sign to the site's catalogue, changes it, or withdraws it.
/** @import { ModelView, TaughtSign } from "../api.js" */
/** @import { Workspace } from "../shell/workspace.js" */
import { fill, find, findAll, listen, make, oneAtATime, part } from "../shell/dom.js";
import { notify } from "../shell/messages.js";
import { call } from "../shell/server.js";

const WAYS = [
  ["", "no effect"],
  ["1", "raises"],
  ["-1", "lowers"],
];

export class Teach {
  /** @type {TaughtSign[]} */
  #taught = [];

  /** @param {HTMLElement} page @param {Workspace} workspace @param {ModelView} model */
  constructor(page, workspace, model) {
    this.workspace = workspace;
    this.dialog = find(page, "#teach-dialog", HTMLDialogElement);
    this.which = find(this.dialog, "[name=which]", HTMLSelectElement);
    this.name = find(this.dialog, "[name=title]", HTMLInputElement);
    this.definition = find(this.dialog, "[name=definition]", HTMLTextAreaElement);
    this.problem = find(this.dialog, "#teach-problem");
    const links = model.diagnoses.map(({ id, name }) => {
      const ways = WAYS.map(([value, words]) => make("option", { value }, words));
      return make("label", {}, name, make("select", { dataset: { link: id } }, ...ways));
    });
    fill(find(this.dialog, "#teach-links"), make("legend", {}, "What it does to each diagnosis"), ...links);
    this.links = /** @type {HTMLSelectElement[]} */ (findAll(this.dialog, "[data-link]"));

    const save = oneAtATime(() => this.#save());
    listen(find(this.dialog, "form"), "submit", (event) => {
      event.preventDefault();
      save();
    });
    listen(this.which, "change", () => this.#show());
    listen(
      find(this.dialog, "#teach-withdraw"),
      "click",
      oneAtATime(() => this.#withdraw()),
    );
    listen(find(this.dialog, "#teach-cancel"), "click", () => this.dialog.close());
    workspace.addEventListener("change", () => {
      // A new catalogue in the middle of a reader study would be a change of model.
      if (!workspace.shown || workspace.shown.study.reading.case?.use === "study") return;
      Object.assign(part(workspace.root, "teach"), { hidden: false, onclick: () => void this.#open() });
    });
  }

  get #chosen() {
    return this.#taught.find(({ id }) => id === this.which.value);
  }

  async #open() {
    const { result } = await call("taught_signs", {});
    if (!result || this.dialog.open) return;
    this.#taught = result.signs;
    const earlier = result.signs.map(({ id, name }) => make("option", { value: id }, name));
    fill(this.which, make("option", { value: "" }, "A new sign"), ...earlier);
    this.#show();
    this.dialog.showModal();
    this.name.focus();
  }

  #show() {
    const sign = this.#chosen;
    [this.name.value, this.definition.value] = [sign?.name ?? "", sign?.definition ?? ""];
    for (const link of this.links) link.value = `${sign?.links[link.dataset.link ?? ""] ?? ""}`;
    find(this.dialog, "#teach-withdraw").hidden = !sign;
    fill(this.problem);
  }

  async #save() {
    const chosen = this.#chosen;
    const set = this.links.filter(({ value }) => value);
    const request = {
      name: this.name.value.toWellFormed(),
      definition: this.definition.value.toWellFormed(),
      links: Object.fromEntries(set.map(({ dataset, value }) => [dataset.link, Number(value)])),
      replaces: chosen && /** @type {[string, number]} */ ([chosen.id, chosen.version]),
    };
    const { result, error } = await call("teach_sign", request, { quiet: true });
    if (error) return fill(this.problem, error.message);
    await this.#done(`${result.name} is in the catalogue, as version ${result.version}.`);
    const study = this.workspace.shown?.study;
    if (study?.editable?.signs[result.id]) study.selectSign(result.id);
  }

  async #withdraw() {
    const sign = this.#chosen;
    if (!sign) return;
    const { error } = await call("withdraw_sign", { id: sign.id }, { quiet: true });
    if (error) return fill(this.problem, error.message);
    await this.#done(`${sign.name} is withdrawn. Readings that have it keep it, and it can be taught again.`);
  }

  /** A reading takes the new catalogue when it is opened. @param {string} message */
  async #done(message) {
    const { workspace } = this;
    this.dialog.close();
    const study = workspace.shown?.study;
    notify(study?.reading.closed ? `${message} This signed reading keeps the catalogue that it had.` : message, "note");
    if (study && (await study.saveDrafts())) await workspace.open(study.id);
  }
}
