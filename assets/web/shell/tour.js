// The demo's guided tour. With the Open-i studies it follows a real miss, if the model makes one, from the films to the audit log.
/** @import { OpenStudy } from "./study.js" */
/** @import { Worklist } from "../worklist/worklist.js" */
import { Demo } from "./demo.js";
import { button, fillIfChanged, find, inSentence, make, percent } from "./dom.js";
import { reveal } from "./layout.js";

/**
 * The missed finding, while its study is on the screen with a result.
 * @typedef {{ diagnosis: string, sign: string, impression: string, before: string, now: string, corrected: boolean }} Miss
 */
/** @typedef {{ panel: string, text: string, ofMiss?: (miss: Miss) => string }} Stop */

const OFFER =
  " Fetch the Open-i studies to see laterals, triage and published reports, or go on with the packaged chest.";
const HIDDEN =
  "Read first is on, so the model is hidden. Tick what you see and commit, or turn Read first off, to see what it found.";
const GRAPH =
  "The graph: each edge is as wide as that sign's share in the diagnosis. Point at a sign to see it on the film, and click it to toggle it.";
const OF_THE_MODEL = ["diagnoses", "concepts", "graph"];
/** @type {Stop[]} */
const STOPS = [
  {
    panel: "worklist",
    text: "A demo hides identifiers and throws its log away. The model reads each study first, and the worklist ranks them.",
  },
  {
    panel: "viewer",
    text: "The films. Drag to window, scroll to zoom, and double-click to give one the whole window.",
    ofMiss: () => "A frontal and a lateral, which the model told apart by their pixels. What do you see?",
  },
  {
    panel: "diagnoses",
    text: "The model's diagnoses. Click one to bring its signs forward.",
    ofMiss: ({ diagnosis, before, impression }) =>
      `A real miss. The model gives ${diagnosis} ${before} and does not flag it. The published report says: “${impression}”`,
  },
  {
    panel: "concepts",
    text: "The diagnoses come only from these signs. Set one to Present or Absent, and watch the diagnoses answer.",
    ofMiss: ({ sign }) => `The diagnoses come only from these signs. Correct the model: set ${sign} to Present.`,
  },
  {
    panel: "graph",
    text: GRAPH,
    ofMiss: ({ diagnosis, before, now, corrected }) =>
      `${corrected ? `The model ran again, and ${diagnosis} went from ${before} to ${now}. ` : ""}${GRAPH}`,
  },
  {
    panel: "report",
    text: "Type the report, or let your clicks draft it: both make one list of findings. Untouched model output never enters.",
  },
  {
    panel: "tab-audit",
    text: "Every step was logged before it was shown. The audit log has the record.",
    ofMiss: ({ sign, corrected }) =>
      "Every step was logged before it was shown. " +
      (corrected ? `Find your correction of ${sign} in the audit log, with the values before and after.` : ""),
  },
];
const CORRECTING = STOPS.findIndex((stop) => stop.panel === "concepts");

class Tour {
  /** In `STOPS`, or -1 while the tour is closed. */
  #place = -1;
  /** @type {OpenStudy | undefined} */
  #followed;
  #text = make("p", { id: "tour-text", role: "status" });
  #fetch = button("Fetch studies…", () => this.demo.ask());
  #next = button("Next", () => this.#goTo(this.#place + 1));
  #end = button("Close", () => this.#close());
  #strip = make("aside", { id: "tour", ariaLabel: "Tour" });

  /** @param {HTMLElement} page @param {Worklist} worklist */
  constructor(page, worklist) {
    this.page = page;
    this.workspace = worklist.workspace;
    this.demo = new Demo(page, worklist);
    Object.assign(this.#next, { id: "tour-next", className: "primary" });
    [this.#fetch.id, this.#end.id] = ["tour-fetch", "tour-end"];
    this.#strip.append(this.#text, make("div", { className: "tools" }, this.#fetch, this.#next, this.#end));
    page.append(this.#strip);
    const start = Object.assign(
      button("Take the tour", () => this.#goTo(0).then(() => this.#next.focus())),
      { id: "start-tour", className: "primary" },
    );
    find(page, "#top-tools").prepend(start);
    this.demo.addEventListener("change", () => this.#draw());
    this.workspace.addEventListener("change", () => this.#follow());
    this.#draw();
  }

  #follow() {
    const study = this.workspace.shown?.study;
    if (study && study !== this.#followed) {
      study.on(["reading"], () =>
        this.#place === CORRECTING && this.#miss()?.corrected ? this.#goTo(CORRECTING + 1) : this.#draw(),
      );
    }
    this.#followed = study;
    this.#draw();
  }

  /** @returns {Miss | undefined} */
  #miss() {
    const [view, study] = [this.demo.view, this.workspace.shown?.study];
    const result = study?.result;
    if (!view?.miss || view.miss.study !== study?.id || !result) return;
    const [{ diagnosis, sign }, report] = [view.miss, view.reports[study.id]];
    return {
      diagnosis: inSentence(result.diagnoses[diagnosis].name),
      sign: result.signs[sign].name,
      impression: report.Impression ?? Object.values(report).join(" "),
      before: percent(result.model_diagnoses[diagnosis]),
      now: percent(result.outcome.diagnoses[diagnosis]),
      corrected: study.reading.edits[sign]?.setting === "present",
    };
  }

  /** @param {number} place */
  async #goTo(place) {
    if (place === STOPS.length) return location.assign("/audit/#tour");
    this.#place = place;
    const [{ panel }, miss] = [STOPS[place], this.demo.view?.miss];
    if (miss && panel === "viewer" && this.workspace.wanted !== miss.study) await this.workspace.open(miss.study);
    if (place !== this.#place) return;
    reveal(panel);
    if (panel === "report") this.page.querySelector("#published")?.removeAttribute("open"); // it hides the draft
    if (miss && this.#miss() && ["diagnoses", "concepts"].includes(panel)) {
      this.workspace.shown?.study.selectDiagnosis(miss.diagnosis);
      find(this.page, "#diagnoses [aria-current=true]").scrollIntoView({ block: "nearest" });
      if (panel === "concepts") this.workspace.shown?.study.selectSign(miss.sign);
    }
    this.#draw();
  }

  #close() {
    this.#place = -1;
    this.#draw();
  }

  #draw() {
    const [place, stop, miss] = [this.#place, STOPS[this.#place], this.#miss()];
    this.page.querySelector(".toured")?.classList.remove("toured");
    this.#strip.hidden = !stop;
    if (!stop) return;
    this.page.querySelector(`#${stop.panel}`)?.classList.add("toured");
    const offered = place === 0 && Boolean(this.demo.view?.missing);
    const hidden = this.workspace.shown?.study.reading.hidden && OF_THE_MODEL.includes(stop.panel);
    const words = hidden ? HIDDEN : ((miss && stop.ofMiss?.(miss)) ?? stop.text);
    fillIfChanged(this.#text, `${place + 1} of ${STOPS.length}. ${words}${offered ? OFFER : ""}`);
    this.#fetch.hidden = !offered;
    const undone = place === CORRECTING && miss && !miss.corrected;
    this.#next.textContent = place === STOPS.length - 1 ? "Open the log" : undone ? "Skip" : "Next";
  }
}

/** @param {HTMLElement} page @param {Worklist} worklist */
export function offerTour(page, worklist) {
  document.head.append(make("link", { rel: "stylesheet", href: "/hilum/web/shell/demo.css" }));
  new Tour(page, worklist);
}
