// Search the PACS, and open a result.
/** @import { Found } from "../api.js" */
/** @import { Workspace } from "../shell/workspace.js" */
import { button, fill, find, listen, make } from "../shell/dom.js";
import { notify } from "../shell/messages.js";
import { call } from "../shell/server.js";

const TITLE = "Search the PACS";
const COLUMNS = ["Patient", "Patient ID", "Born", "Date", "Accession", "Study"];

/** @param {string} name @param {string} [type] */
const input = (name, type = "text") =>
  make("input", { name, type, autocomplete: "off", ...(type === "date" ? { max: "9999-12-31" } : { maxLength: 64 }) });

class SearchDialog {
  /** Only the latest request may draw, or open a study. */
  #turn = 0;
  #fetching = "";
  #fields = {
    name: input("name"),
    patient_id: input("patient_id"),
    accession: input("accession"),
    since: input("since", "date"),
    until: input("until", "date"),
  };
  #note = make("p", { id: "pacs-note", role: "status" });
  #rows = make("tbody");
  #table = make(
    "table",
    { hidden: true },
    make("thead", {}, make("tr", {}, ...COLUMNS.map((name) => make("th", { scope: "col" }, name)))),
    this.#rows,
  );

  /** @param {Workspace} workspace */
  constructor(workspace) {
    this.workspace = workspace;
    const { name, patient_id, accession, since, until } = this.#fields;
    name.autofocus = true;
    const labelled = {
      "Name, family name first": name,
      "Patient ID": patient_id,
      Accession: accession,
      From: since,
      To: until,
    };
    const form = make(
      "form",
      {},
      ...Object.entries(labelled).map(([text, field]) => make("label", {}, text, field)),
      make(
        "div",
        { className: "tools" },
        make("button", { className: "primary" }, "Search"),
        button("Today", () => this.#today()),
      ),
    );
    listen(form, "submit", (event) => {
      event.preventDefault();
      this.#search();
    });
    const close = button("Close", () => this.dialog.close());
    this.dialog = make(
      "dialog",
      { id: "pacs-search", ariaLabel: TITLE },
      make("header", {}, make("h2", {}, TITLE), make("div", { className: "tools" }, close)),
      form,
      this.#note,
      make("div", { className: "results" }, this.#table),
    );
    listen(this.dialog, "close", () => this.#begin(""));
  }

  /** @param {string} text @param {boolean} [failed] */
  #say(text, failed = false) {
    this.#note.textContent = text;
    this.#note.className = failed ? "warning" : "dim";
  }

  /** @param {string} text */
  #begin(text) {
    this.#say(text);
    this.#fetching = "";
    return ++this.#turn;
  }

  #today() {
    const now = new Date();
    const { since, until } = this.#fields;
    since.valueAsNumber = until.valueAsNumber = Date.UTC(now.getFullYear(), now.getMonth(), now.getDate());
    return this.#search();
  }

  async #search() {
    const turn = this.#begin("Searching…");
    this.#table.hidden = true;
    const { name, patient_id, accession, since, until } = this.#fields;
    const request = {
      name: name.value.toWellFormed(),
      patient_id: patient_id.value.toWellFormed(),
      accession: accession.value.toWellFormed(),
      since: since.value || null,
      until: until.value || null,
    };
    const { result, error } = await call("pacs_search", request, { quiet: true });
    if (turn !== this.#turn) return;
    if (error) return this.#say(error.message, true);
    this.#say(result.note);
    fill(this.#rows, ...result.studies.map((study) => this.#row(study)));
    this.#table.hidden = !result.studies.length;
  }

  /** @param {Found} study */
  #row(study) {
    const open = () => this.#open(study);
    const cells = [study.patient_id, study.birth_date, study.date, study.accession, study.description];
    const name = button(study.name || "No name", open, { title: `Open the study of ${study.date || "no date"}` });
    name.dir = "auto";
    const row = make("tr", {}, make("td", {}, name), ...cells.map((text) => make("td", {}, text)));
    listen(row, "click", open);
    return row;
  }

  /** A reader who has closed the dialog may be typing again, so the study then only joins the worklist. @param {Found} study */
  async #open({ study_uid, patient_id, name }) {
    if (this.#fetching === study_uid) return;
    const turn = this.#begin(`Fetching the study of ${name || patient_id}…`);
    this.#fetching = study_uid;
    const { result, error } = await call("pacs_fetch", { study_uid, patient_id }, { quiet: true });
    if (turn !== this.#turn) {
      if (error) notify(error.message);
      else notify(`${name || patient_id} is now on the worklist.`, "note");
      return;
    }
    this.#fetching = "";
    if (error) return this.#say(error.message, true);
    this.dialog.close();
    await this.workspace.open(result.study);
  }
}

/** @param {HTMLElement} page @param {Workspace} workspace */
export function offerSearch(page, workspace) {
  const { dialog } = new SearchDialog(workspace);
  page.append(dialog);
  const open = () => dialog.showModal();
  find(page, "#sources").prepend(Object.assign(button("Search PACS", open), { id: "search-pacs" }));
  find(page, "#welcome-tools").append(button(TITLE, open));
}
