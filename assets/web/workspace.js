// The study being read: every component, mounted afresh for each study so that nothing of the last one can linger.
/** @import { Tools } from "./viewer.js" */
/** @import { FigureChoice } from "./graph.js" */
import { showBanner } from "./banner.js";
import { Diagnoses } from "./diagnoses.js";
import { mount, part } from "./dom.js";
import { Graph } from "./graph.js";
import { Report } from "./report.js";
import { SignEditor } from "./sign-editor.js";
import { Signs } from "./signs.js";
import { OpenStudy } from "./study.js";
import { Viewer } from "./viewer.js";

const COMPONENTS = ["banner", "viewer", "graph", "diagnoses", "report", "concepts"];

/** Fires `change` when another study is wanted or shown, `signed` after a signature, and `next` for the Next button. */
export class Workspace extends EventTarget {
  /** The study that this tab wants. An answer for any other is dropped. @type {string | null} */
  wanted = null;
  /** @type {{ study: OpenStudy, signs: Signs, editor: SignEditor, diagnoses: Diagnoses } | null} */
  shown = null;
  /** @type {Tools} */
  #tools = { current: "window", evidence: false };
  /** @type {FigureChoice} */
  #figure;
  #turn = 0;

  /** @param {HTMLElement} root @param {boolean} research */
  constructor(root, research) {
    super();
    this.#figure = { view: "attention", layer: "", head: "", research };
    this.root = root;
    this.#empty("No study is open.");
  }

  /** @param {string} why */
  #empty(why) {
    this.root.replaceChildren();
    this.root.toggleAttribute("data-result", false);
    for (const name of COMPONENTS) mount(this.root, name, true);
    part(this.root, "banner").textContent = why;
  }

  /** @param {string | null} id */
  async open(id) {
    const turn = ++this.#turn;
    this.shown?.study.close();
    this.shown = null;
    this.wanted = id;
    // The address holds only the study's pseudonym, so a refresh returns here and each tab keeps its own study.
    history.replaceState(null, "", id ? `/#study=${id}` : "/");
    this.#empty(id ? "Opening…" : "No study is open.");
    this.dispatchEvent(new Event("change"));
    const study = id && (await OpenStudy.open(id));
    if (!id || turn !== this.#turn) return;
    if (study) this.#show(study);
    else await this.open(null);
  }

  /** @param {OpenStudy} study */
  #show(study) {
    const { root } = this;
    study.follow(["prediction"], () => root.toggleAttribute("data-result", Boolean(study.result)));
    showBanner(part(root, "banner"), study);
    new Viewer(part(root, "viewer"), study, this.#tools);
    const diagnoses = new Diagnoses(part(root, "diagnoses"), study);
    const editor = new SignEditor(part(root, "concepts"), study);
    const signs = new Signs(part(root, "concepts"), study, editor);
    new Graph(part(root, "graph"), study, this.#figure);
    new Report(part(root, "report"), study, (name) => this.dispatchEvent(new Event(name)));
    study.on(["gone"], () => {
      study.draft.abandon();
      this.dispatchEvent(new Event("gone"));
      this.open(null);
    });
    this.shown = { study, signs, editor, diagnoses };
    this.dispatchEvent(new Event("change"));
  }
}
