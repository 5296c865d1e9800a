// A study's films and their tools.
/** @import { FilmScale, FilmView } from "./api.js" */
/** @import { OpenStudy } from "./study.js" */
import { arrange, button, fill, findAll, listen, make, part, press } from "./dom.js";
import { Film } from "./film.js";
import { call, transfer } from "./server.js";

/** @typedef {{ current: string, evidence: boolean }} Tools */
/** @typedef {{ figure: HTMLElement, canvas: HTMLCanvasElement, caption: HTMLElement, film?: Film, failure?: string }} Frame */

export class Viewer {
  /** @type {Map<string, Frame>} */
  #frames = new Map();
  #evidenceTurn = 0;

  /** @param {HTMLElement} root @param {OpenStudy} study @param {Tools} tools */
  constructor(root, study, tools) {
    this.root = root;
    this.study = study;
    this.tools = tools;
    for (const choice of findAll(root, "[data-tool]")) {
      listen(choice, "click", () => this.#choose({ current: choice.dataset.tool }));
    }
    listen(part(root, "overlay"), "click", () => this.#choose({ evidence: !tools.evidence }));
    listen(part(root, "invert"), "click", () => this.#each((film) => film.invert()));
    listen(part(root, "reset-view"), "click", () => this.#each((film) => film.reset()));
    study.follow(["reading"], () => this.#drawFilms());
    study.on(["prediction", "sign"], () => this.#drawEvidence());
    study.on(["closing"], () => this.#each((film) => film.close()));
    this.#choose({});
  }

  /** @param {(film: Film, sha256: string) => void} act */
  #each(act) {
    for (const [sha256, { film }] of this.#frames) if (film) act(film, sha256);
  }

  /** @param {Partial<Tools>} change */
  #choose(change) {
    Object.assign(this.tools, change);
    for (const choice of findAll(this.root, "[data-tool]")) press(choice, choice.dataset.tool === this.tools.current);
    press(part(this.root, "overlay"), this.tools.evidence);
    this.#drawEvidence();
  }

  // A film that is already there keeps its canvas, and with it its window and measurements.
  #drawFilms() {
    const { films, removed } = this.study.reading;
    const figures = films.map((film) => {
      const known = this.#frames.get(film.sha256);
      const frame = known ?? this.#newFrame(film.sha256);
      if (!known || frame.failure) this.#load(film.sha256, frame);
      frame.figure.dataset.view = film.view ?? "";
      this.#drawCaption(film, frame);
      return frame.figure;
    });
    arrange(part(this.root, "films"), figures);
    if (removed) fill(part(this.root, "empty"), "The images were removed. Load their files again to see them.");
  }

  /** @param {string} sha256 @returns {Frame} */
  #newFrame(sha256) {
    const [canvas, caption] = [make("canvas", { role: "img" }), make("figcaption")];
    const frame = { figure: make("figure", {}, canvas, caption), canvas, caption };
    this.#frames.set(sha256, frame);
    return frame;
  }

  /** @param {string} sha256 @param {Frame} frame */
  #load(sha256, frame) {
    const { study } = this;
    /** @param {Response} reply */
    const read = async (reply) => {
      /** @type {FilmScale} */
      const scale = JSON.parse(reply.headers.get("Hilum-Scale") ?? "");
      return { scale, pixels: await reply.arrayBuffer() };
    };
    frame.failure = undefined;
    const shown = transfer(`film/${study.id}/${sha256}`, read, { quiet: true, signal: study.signal }).then((answer) => {
      if (study.signal.aborted) return false;
      if (answer.result) frame.film = new Film(frame.canvas, answer.result.pixels, answer.result.scale, this.tools);
      frame.failure = answer.error?.message;
      for (const film of study.reading.films) if (film.sha256 === sha256) this.#drawCaption(film, frame);
      this.#drawEvidence();
      return Boolean(frame.film);
    });
    study.shownFilms.set(sha256, shown);
  }

  /** @param {FilmView} film @param {Frame} frame */
  #drawCaption(film, { caption, failure }) {
    const disabled = Boolean(this.study.reading.signed);
    const drawn = JSON.stringify([film.view, film.refusal, film.notes, failure, disabled]);
    if (caption.dataset.drawn === drawn) return;
    caption.dataset.drawn = drawn;
    const views = /** @type {const} */ (["frontal", "lateral"]);
    const options = views.map((view) =>
      make("option", { value: view, selected: view === film.view }, `Used as ${view}`),
    );
    const title = "The model decided this from the pixels. A correction is logged";
    const select = make("select", { ariaLabel: "View", title, disabled }, ...options);
    listen(select, "change", async () => {
      const { error } = await this.study.step("correct_view", { film: film.sha256, view: views[select.selectedIndex] });
      if (error) select.value = film.view ?? "";
    });
    const warnings = [failure, film.refusal && `Not used: ${film.refusal}.`, ...film.notes];
    fill(
      caption,
      film.view && select,
      make("span", { className: "dim", title: film.name }, film.name),
      failure && button("Try again", () => this.#drawFilms()),
      ...warnings.map((text) => text && make("span", { className: "warning" }, text)),
    );
  }

  async #drawEvidence() {
    const { study, tools } = this;
    const turn = ++this.#evidenceTurn;
    const wanted = tools.evidence && study.result && study.sign;
    const answer = wanted ? await call("evidence", { study: study.id, concept: study.sign }, { quiet: true }) : null;
    if (turn !== this.#evidenceTurn) return;
    this.#each((film, sha256) => film.showEvidence(answer?.result?.maps[sha256]));
    const note = answer?.result?.note ?? answer?.error?.message ?? "Select a sign to see its evidence.";
    const advice = tools.current === "ratio" ? "Drag across the heart, then across the chest." : "";
    part(this.root, "viewer-note").textContent = tools.evidence ? note : advice;
  }
}
