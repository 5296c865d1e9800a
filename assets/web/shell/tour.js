// The demo's guided tour. With a case set it shows a catch and a correction, which the server chose from the model's results.
/** @import { OpenStudy } from "./study.js" */
/** @import { Worklist } from "../worklist/worklist.js" */
import { Demo } from "./demo.js";
import { button, fillIfChanged, find, inSentence, make, percent } from "./dom.js";
import { reveal } from "./layout.js";

/** @typedef {{ diagnosis: string, now: string }} Caught */
/** @typedef {{ diagnosis: string, sign: string, doubt: string, before: string, now: string, corrected: boolean }} Corrected */
/**
 * A stop that has words for a part of the story opens that part's study.
 * @typedef {{ panel: string, text: string, ofCatch?: (told: Caught) => string, ofLesson?: (told: Corrected) => string }} Stop
 */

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
    ofCatch: () => "The films of a case whose answer key is known. What do you see?",
  },
  {
    panel: "diagnoses",
    text: "The model's diagnoses. Click one to bring its signs forward.",
    ofCatch: ({ diagnosis, now }) =>
      `A catch. The model flags ${diagnosis} at ${now}, and the answer key has it. The glow on the film is where it sees it.`,
  },
  {
    panel: "concepts",
    text: "The diagnoses come only from these signs. Set one to Present or Absent, and watch the diagnoses answer.",
    ofLesson: ({ sign, doubt, diagnosis }) =>
      `The diagnoses come only from these signs. The key has ${inSentence(sign)}, which the model puts at ${doubt}. Set it to Present, and watch ${diagnosis}.`,
  },
  {
    panel: "graph",
    text: GRAPH,
    ofLesson: ({ diagnosis, before, now, corrected }) =>
      `${corrected ? `You said nothing of ${diagnosis}, and it went from ${before} to ${now}. The key has it. ` : ""}${GRAPH}`,
  },
  {
    panel: "report",
    text: "Type the report, or let your clicks draft it: both make one list of findings. Untouched model output never enters.",
  },
  {
    panel: "tab-audit",
    text: "Every step was logged before it was shown. The audit log has the record.",
    ofLesson: ({ sign, corrected }) =>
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
        this.#place === CORRECTING && this.#corrected()?.corrected ? this.#goTo(CORRECTING + 1) : this.#draw(),
      );
    }
    this.#followed = study;
    this.#draw();
  }

  /** The model's result, while the study of this part of the story is on the screen. @param {{ study: string } | null} [told] */
  #resultOf(told) {
    const study = this.workspace.shown?.study;
    return told && told.study === study?.id ? study.result : null;
  }

  /** @returns {Caught | undefined} */
  #caught() {
    const told = this.demo.view?.story?.catch;
    const result = this.#resultOf(told);
    if (!told || !result) return;
    return {
      diagnosis: inSentence(result.diagnoses[told.diagnosis].name),
      now: percent(result.model_diagnoses[told.diagnosis]),
    };
  }

  /** @returns {Corrected | undefined} */
  #corrected() {
    const told = this.demo.view?.story?.lesson;
    const result = this.#resultOf(told);
    if (!told || !result) return;
    const { diagnosis, sign } = told;
    return {
      diagnosis: inSentence(result.diagnoses[diagnosis].name),
      sign: result.signs[sign].name,
      doubt: result.withheld_signs.includes(sign) ? "a low value" : percent(result.model_signs[sign]),
      before: percent(result.model_diagnoses[diagnosis]),
      now: percent(result.outcome.diagnoses[diagnosis]),
      corrected: this.workspace.shown?.study.reading.edits[sign]?.setting === "present",
    };
  }

  /** @param {number} place */
  async #goTo(place) {
    if (place === STOPS.length) return location.assign("/audit/#tour");
    this.#place = place;
    const [{ panel, ofCatch, ofLesson }, story] = [STOPS[place], this.demo.view?.story];
    const told = ofCatch ? story?.catch : ofLesson && story?.lesson;
    if (told && this.workspace.wanted !== told.study) await this.workspace.open(told.study);
    if (place !== this.#place) return;
    reveal(panel);
    if (panel === "report") this.page.querySelector("#published")?.removeAttribute("open"); // it hides the draft
    const study = this.workspace.shown?.study;
    if (told && this.#resultOf(told) && OF_THE_MODEL.includes(panel)) {
      study?.selectDiagnosis(told.diagnosis);
      find(this.page, "#diagnoses [aria-current=true]").scrollIntoView({ block: "nearest" });
      if (story?.lesson && panel === "concepts") study?.selectSign(story.lesson.sign);
    }
    this.#draw();
  }

  #close() {
    this.#place = -1;
    this.#draw();
  }

  #draw() {
    const [place, stop, caught, lesson] = [this.#place, STOPS[this.#place], this.#caught(), this.#corrected()];
    this.page.querySelector(".toured")?.classList.remove("toured");
    this.#strip.hidden = !stop;
    if (!stop) return;
    this.page.querySelector(`#${stop.panel}`)?.classList.add("toured");
    const offered = place === 0 && Boolean(this.demo.view?.missing);
    const hidden = this.workspace.shown?.study.reading.hidden && OF_THE_MODEL.includes(stop.panel);
    const words = hidden
      ? HIDDEN
      : ((caught && stop.ofCatch?.(caught)) ?? (lesson && stop.ofLesson?.(lesson)) ?? stop.text);
    fillIfChanged(this.#text, `${place + 1} of ${STOPS.length}. ${words}${offered ? OFFER : ""}`);
    this.#fetch.hidden = !offered;
    const undone = place === CORRECTING && lesson && !lesson.corrected;
    this.#next.textContent = place === STOPS.length - 1 ? "Open the log" : undone ? "Skip" : "Next";
  }
}

/** @param {HTMLElement} page @param {Worklist} worklist */
export function offerTour(page, worklist) {
  document.head.append(make("link", { rel: "stylesheet", href: "/hilum/web/shell/demo.css" }));
  new Tour(page, worklist);
}
