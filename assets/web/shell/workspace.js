// The study being read: every component, mounted afresh for each study so that nothing of the last one can linger.
/** @import { Session } from "../api.js" */
/** @import { FigureChoice } from "../reasoning/graph.js" */

import { Diagnoses } from "../reasoning/diagnoses.js";
import { Graph } from "../reasoning/graph.js";
import { SignEditor } from "../reasoning/sign-editor.js";
import { Signs } from "../reasoning/signs.js";
import { FindingForm } from "../report/finding-form.js";
import { Report } from "../report/report.js";
import { forgetFilms } from "../viewer/film-store.js";
import { Tools, Viewer } from "../viewer/viewer.js";
import { showBanner } from "./banner.js";
import { fill, find, mount, part } from "./dom.js";
import { drawLayout } from "./layout.js";
import { OpenStudy } from "./study.js";

const COMPONENTS = ["banner", "viewer", "graph", "diagnoses", "report", "concepts"];

/** Fires `change` when another study is wanted or shown, `signed` after a signature, and `next` for the Next button. */
export class Workspace extends EventTarget {
  /** The study that this tab wants. An answer for any other is dropped. @type {string | null} */
  wanted = null;
  /** @type {{ study: OpenStudy, viewer: Viewer, signs: Signs, editor: SignEditor, diagnoses: Diagnoses, report: Report } | null} */
  shown = null;
  #tools = new Tools();
  /** @type {FigureChoice} */
  #figure;
  #turn = 0;
  #closed = false;
  #stalled = false;
  #leaving = 0;

  /** @param {HTMLElement} page @param {Session["settings"]} settings */
  constructor(page, settings) {
    super();
    this.#figure = { view: "attention", research: settings.research };
    this.settings = settings;
    this.page = page;
    this.root = find(page, "#workspace");
    mount(find(page, "#help-legend"), "legend");
    this.#empty(true);
  }

  /** @param {string} name */
  #slot(name) {
    return find(this.page, `[data-slot=${name}]`);
  }

  /** @param {boolean} opening */
  #empty(opening) {
    for (const name of COMPONENTS) {
      fill(this.#slot(name));
      mount(this.#slot(name), name, true);
    }
    this.page.toggleAttribute("data-vacant", !opening);
    this.root.toggleAttribute("data-idle", true);
    part(this.page, "banner").textContent = opening ? "Opening…" : "No study is open.";
    drawLayout();
  }

  /** Take the patient off the screen for good. */
  close() {
    this.#turn++;
    this.shown?.study.close();
    this.shown = this.wanted = null;
    history.replaceState(null, "", "/");
    this.#closed = true;
    forgetFilms();
  }

  /** @param {string | null} id */
  async open(id) {
    if (this.#closed) return;
    const turn = ++this.#turn;
    this.shown?.study.close();
    this.shown = null;
    this.#stalled = false;
    this.wanted = id;
    // The address holds only the study's pseudonym, so a refresh returns here and each tab keeps its own study.
    history.replaceState(null, "", id ? `/#study=${id}` : "/");
    this.#empty(Boolean(id));
    this.dispatchEvent(new Event("change"));
    const study = id && (await OpenStudy.open(id));
    if (!id || turn !== this.#turn) return;
    if (study instanceof OpenStudy) this.#show(study);
    else if (study && study.code === "offline") {
      this.#stalled = true;
      part(this.page, "banner").textContent = "Opening, as soon as the server answers…";
    } else await this.open(null);
  }

  /** Whether another study has been asked for, and this one is only still on the screen. */
  get leaving() {
    return this.#leaving > 0;
  }

  /** From now until the next study opens, no key or click reaches this one. @param {() => Promise<unknown>} move */
  async leave(move) {
    this.root.inert = ++this.#leaving > 0;
    await move().finally(() => {
      this.root.inert = --this.#leaving > 0;
    });
  }

  /** The server answers again. */
  async reconnected() {
    if (this.#stalled) await this.open(this.wanted);
  }

  /** @param {OpenStudy} study */
  #show(study) {
    const { root } = this;
    root.toggleAttribute("data-idle", false);
    study.follow(["prediction"], () => {
      this.#slot("concepts").hidden = !study.editable;
      this.#slot("graph").hidden = !study.result;
      drawLayout();
    });
    showBanner(part(this.page, "banner"), study);
    const viewer = new Viewer(part(root, "viewer"), study, this.#tools);
    const diagnoses = new Diagnoses(part(root, "diagnoses"), study);
    const form = new FindingForm(part(root, "finding-form", HTMLDialogElement), study);
    const editor = new SignEditor(part(root, "concepts"), study, form);
    const signs = new Signs(part(root, "concepts"), study, editor);
    new Graph(part(root, "graph"), study, this.#figure, editor);
    const report = new Report(part(root, "report"), study, form, this.settings, (name) =>
      this.dispatchEvent(new Event(name)),
    );
    study.on(["finished"], () => this.dispatchEvent(new Event("next")));
    study.on(["gone"], () => {
      for (const draft of study.drafts) draft.abandon();
      this.dispatchEvent(new Event("gone"));
      this.open(null);
    });
    this.shown = { study, viewer, signs, editor, diagnoses, report };
    this.dispatchEvent(new Event("change"));
  }
}
