// The film area: its tools, and what they do to the films, the measurements and the priors.
/** @import { Point } from "./film.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { fill, find, findAll, listen, make, part, press } from "../shell/dom.js";
import { Evidence } from "./evidence.js";
import { forgetFilms } from "./film-store.js";
import { Lightbox } from "./lightbox.js";
import { MeasurementBar } from "./measurement-bar.js";
import { Measurements } from "./measurements.js";
import { Priors } from "./priors.js";

// The darker and the brighter part of the file's own window, and then all of it.
const WINDOWS = [
  { level: 0.35, window: 0.7 },
  { level: 0.75, window: 0.55 },
  { level: 0.5, window: 1 },
];

/** What stays chosen from one study to the next. */
export class Tools {
  /** @type {"window" | "pan" | "zoom" | "ruler" | "ratio"} */
  current = "window";
  /** Until the reader turns it on or off, it shows once something is selected. @type {boolean | undefined} */
  evidence;
}

export class Viewer {
  /** @param {HTMLElement} root @param {OpenStudy} study @param {Tools} tools */
  constructor(root, study, tools) {
    this.root = root;
    this.study = study;
    this.tools = tools;
    this.measurements = new Measurements(study);
    this.bar = new MeasurementBar(part(root, "measurement-bar"), this.measurements, () => this.deleteMeasurement());
    this.priors = new Priors(root, study);
    this.lightbox = new Lightbox(part(root, "films"), study, tools, this.measurements);
    this.evidence = new Evidence(study, this.lightbox, tools);
    forgetFilms(); // what was fetched ahead for another study must not hold these films up
    this.priors.addEventListener("change", () => this.lightbox.hangPrior(this.priors.open));
    this.lightbox.addEventListener("change", () => this.#drawTools());
    this.measurements.addEventListener("change", () => this.#drawTools());
    this.#listenToButtons();
    this.#giveWayToThePage();
    study.follow(["reading"], () => this.#drawPatient());
    this.evidence.addEventListener("change", () => this.#drawTools());
    this.#drawTools();
  }

  #listenToButtons() {
    const { lightbox } = this;
    for (const choice of findAll(this.root, "[data-tool]")) {
      listen(choice, "click", () => this.choose(/** @type {Tools["current"]} */ (choice.dataset.tool)));
    }
    const acts = {
      invert: () => lightbox.invert(!lightbox.inverted),
      "reset-view": () => lightbox.reset(),
      overlay: () => this.toggleEvidence(),
      enlarge: () => lightbox.toggleEnlarged(),
      "next-film": () => lightbox.nextFilm(),
      "link-films": () => lightbox.link(!lightbox.linked),
      "enlarge-pair": () => lightbox.enlarge(lightbox.enlarged === "pair" ? "" : "pair"),
      "close-prior": () => {
        lightbox.pair.own?.focus();
        this.priors.show("");
      },
    };
    for (const [name, act] of Object.entries(acts)) listen(part(this.root, name), "click", act);
  }

  // An enlarged film covers the rest of the page, and whatever the reader does there must be in view.
  #giveWayToThePage() {
    const { study, root } = this;
    const shrink = () => this.lightbox.enlarge("");
    /** @param {Event} event */
    const turnAway = ({ target }) => {
      if (!(target instanceof Element) || root.contains(target) || target.closest("dialog, #messages")) return;
      shrink();
      this.measurements.select(""); // or a stray Backspace would delete it
    };
    for (const name of ["focusin", "pointerdown"]) document.addEventListener(name, turnAway, { signal: study.signal });
    study.on(["diagnosis"], shrink);
    study.on(["sign"], () => this.tools.evidence || shrink());
    const work = () => JSON.stringify([study.reading.edits, study.reading.findings, study.reading.signed]);
    let known = work();
    study.on(["reading"], () => {
      if (known !== work()) shrink();
      known = work();
    });
  }

  /** @param {Tools["current"]} tool */
  choose(tool) {
    this.tools.current = tool;
    for (const { marks } of this.lightbox.frames) marks.cancel();
    this.#drawTools();
    this.lightbox.active?.focus();
  }

  toggleEvidence() {
    this.evidence.toggle();
  }

  nextWindow() {
    const { active, visible } = this.lightbox;
    const { level, window } = active?.film.tone ?? {};
    const next =
      WINDOWS[(WINDOWS.findIndex((each) => each.level === level && each.window === window) + 1) % WINDOWS.length];
    for (const { film } of visible) film.setTone(next);
  }

  /** @param {Point} direction @param {boolean} shifted */
  arrow(direction, shifted) {
    const { visible, active } = this.lightbox;
    (visible.find(({ marks }) => marks.cursor) ?? active)?.arrow(direction, shifted);
  }

  /** With one film enlarged, an open prior first joins it. */
  togglePrior() {
    if (this.lightbox.pair.earlier && this.lightbox.enlarged === "one") this.lightbox.enlarge("pair");
    else this.priors.toggle();
  }

  /** One step back: from a line half drawn, from the selected measurement, from the whole window. */
  escape() {
    const drawing = this.lightbox.frames.filter(({ marks }) => marks.isBusy);
    if (drawing.length) for (const { marks } of drawing) marks.cancel();
    else if (this.measurements.current) this.#deselect();
    else this.lightbox.enlarge("");
  }

  deleteMeasurement() {
    const current = this.#settled();
    if (!current || this.measurements.isLocked(current) || this.measurements.isOffered(current)) return;
    this.#deselect();
    this.measurements.delete(current);
  }

  #settled() {
    for (const { marks } of this.lightbox.frames) marks.settle();
    return this.measurements.current;
  }

  #deselect() {
    if (this.root.contains(document.activeElement)) this.lightbox.active?.focus();
    this.measurements.select("");
  }

  #drawPatient() {
    const { label, facts } = this.study.reading;
    const shown = facts.filter(({ name }) => ["ID", "Age", "Sex", "Date"].includes(name));
    const words = shown.map(({ name, value }) => ` · ${name} ${value}`);
    fill(part(this.root, "viewer-patient"), make("strong", {}, label), ...words);
  }

  #drawTools() {
    const { root, tools } = this;
    const { enlarged, inverted, linked, own, pair } = this.lightbox;
    Object.assign(root.dataset, { drag: tools.current, enlarged });
    root.toggleAttribute("data-whole-window", Boolean(enlarged));
    for (const choice of findAll(root, "[data-tool]")) press(choice, choice.dataset.tool === tools.current);
    const pressed = {
      invert: inverted,
      overlay: this.evidence.isShown,
      enlarge: enlarged === "one",
      "enlarge-pair": enlarged === "pair",
      "link-films": linked,
    };
    for (const [name, state] of Object.entries(pressed)) press(part(root, name), state);
    for (const name of ["link-films", "enlarge-pair"]) part(root, name).hidden = !pair.earlier || !pair.own;
    part(root, "images-removed").hidden = this.lightbox.frames.length > 0;
    part(root, "next-film").hidden = own.length < 2 || own.every(({ figure }) => !figure.hidden);
    fill(part(root, "next-film"), `Film ${own.indexOf(pair.own ?? own[0]) + 1}/${own.length} ›`);
    const { ratio, offeredRatio } = this.evidence;
    fill(find(root, "[data-tool=ratio]"), "CTR", ratio && ` ${ratio.value.toFixed(2)}`);
    this.measurements.offer(offeredRatio);
    this.#drawNote();
  }

  #advice() {
    const { sketch, cursor } = this.lightbox.frames.find(({ marks }) => marks.isBusy)?.marks ?? {};
    const width = (sketch?.lines.length ?? 0) > (sketch?.open ? 1 : 0) ? "chest" : "heart";
    const what = this.tools.current === "ratio" ? `the ${width}'s width` : "the line";
    if (cursor) return `Arrows move, finely with Shift. Enter ${sketch?.open ? "ends" : "starts"} ${what}.`;
    if (this.measurements.current || sketch?.open) return "";
    if (this.tools.current === "ratio") return `Drag across the ${width}, or press Enter.`;
    return this.tools.current === "ruler" ? "Drag to measure, or press Enter." : "";
  }

  #drawNote() {
    const note = part(this.root, "viewer-note");
    const text = [this.evidence.note, this.#advice()].filter(Boolean).join(" · ");
    if (note.textContent !== text) fill(note, text);
  }
}
