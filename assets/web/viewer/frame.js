// One film in its frame: the canvas, its measurements, and the words in its corners.
/** @import { Point } from "./film.js" */
/** @import { Measurements } from "./measurements.js" */
/** @import { Tools } from "./viewer.js" */
import { fill, fillIfChanged, listen, make, mount, part } from "../shell/dom.js";
import { reconnected } from "../shell/reconnect.js";
import { Film } from "./film.js";
import { loadFilms, takeFilm } from "./film-store.js";
import { followDrag, panDrag, windowDrag, zoomDrag, zoomOnWheel } from "./gestures.js";
import { MeasurementLayer } from "./measurement-layer.js";

/** @typedef {{ name: string, label: string, view: string | null, prior: boolean, warnings: string[] }} Caption */
/** @typedef {{ title: string, options: { value: string, text: string }[], value: string, disabled: boolean }} Menu */

/** Fires `active` when the reader turns to it, `enlarge` on a double click, `retry` for a failed film, and `marks`. */
export class Frame extends EventTarget {
  /** @type {Caption} */
  caption = { name: "", label: "", view: null, prior: false, warnings: [] };
  #offered = "";
  #closed = new AbortController();

  /** @param {HTMLElement} parent @param {string} study @param {string} sha256 @param {Tools} tools @param {Measurements} measurements */
  constructor(parent, study, sha256, tools, measurements) {
    super();
    this.tools = tools;
    this.figure = mount(parent, "film");
    this.canvas = part(this.figure, "pixels", HTMLCanvasElement);
    this.film = new Film(this.canvas);
    this.marks = new MeasurementLayer(part(this.figure, "marks"), this.film, sha256, measurements);
    this.source = takeFilm(study, sha256);
    const { signal } = this.#closed;
    this.source.addEventListener("change", () => this.#drawSource(), { signal });
    measurements.addEventListener("change", () => this.#drawMarks(), { signal });
    addEventListener("online", () => this.source.failure && this.#tell("retry"), { signal });
    this.film.addEventListener("draw", () => this.#drawMarks());
    this.marks.addEventListener("change", () => {
      this.#drawMarks();
      this.#tell("marks");
    });
    this.#listen(part(this.figure, "stage"), measurements);
  }

  /** @param {Frame[]} frames */
  static load(frames) {
    for (const frame of frames) frame.#drawSource();
    return loadFilms(frames.map(({ source }) => source));
  }

  close() {
    this.marks.settle();
    this.#closed.abort();
    this.source.close();
    this.film.close();
    this.figure.remove();
  }

  focus() {
    this.canvas.focus({ preventScroll: true });
  }

  /** @param {Caption} caption */
  describe(caption) {
    if (JSON.stringify(caption) === JSON.stringify(this.caption)) return;
    this.caption = caption;
    this.figure.dataset.view = caption.view ?? "";
    this.figure.toggleAttribute("data-prior", caption.prior);
    fill(part(this.figure, "file"), caption.name);
    fill(part(this.figure, "label"), caption.label);
    fill(
      part(this.figure, "warnings"),
      ...caption.warnings.map((text) => make("span", { className: "warning" }, text)),
    );
    this.#drawMarks();
  }

  /**
   * The menu in the film's corner. It goes back to `value` unless `choose` resolves to true.
   * @param {Menu} menu @param {(value: string) => Promise<boolean>} choose
   */
  offer(menu, choose) {
    const select = part(this.figure, "menu", HTMLSelectElement);
    const { title, options, value, disabled } = menu;
    if (JSON.stringify(menu) === this.#offered) return;
    this.#offered = JSON.stringify(menu);
    fill(select, ...options.map((option) => make("option", option, option.text)));
    Object.assign(select, { title, value, disabled, hidden: !options.length });
    select.onchange = async () => {
      if (!(await choose(select.value))) select.value = value;
    };
  }

  /** The buttons under the film. @param {HTMLElement[]} buttons */
  offerActs(buttons) {
    fillIfChanged(part(this.figure, "film-acts"), ...buttons);
  }

  /** Say which study this is, while two are on the screen. @param {string} text */
  date(text) {
    fill(part(this.figure, "date"), text);
    this.#drawMarks();
  }

  /** @param {Point} direction @param {boolean} shifted */
  arrow(direction, shifted) {
    const { film, marks } = this;
    const { level, window } = film.tone;
    if (marks.cursor) marks.moveCursor(direction, shifted);
    else if (shifted)
      film.setTone({ window: window * 1.12 ** direction[0], level: level + 0.05 * window * direction[1] });
    else film.bring(film.toFilm(film.middle.map((value, axis) => value + 40 * direction[axis])), film.middle);
  }

  /** @param {string} name */
  #tell(name) {
    this.dispatchEvent(new Event(name));
  }

  /** @param {HTMLElement} stage @param {Measurements} measurements */
  #listen(stage, measurements) {
    const { canvas, film, marks, tools } = this;
    zoomOnWheel(film, stage);
    listen(this.figure, "focusin", () => this.#tell("active"));
    listen(this.figure, "pointermove", () => this.#tell("active"));
    listen(part(this.figure, "retry"), "click", () => {
      this.focus();
      this.#tell("retry");
    });
    // The second click of a double click would land on the button that takes the first one back.
    part(this.figure, "film-acts").addEventListener(
      "click",
      (event) => event.detail > 1 && event.stopPropagation(),
      true,
    );
    listen(canvas, "dblclick", () => this.#tell("enlarge"));
    listen(stage, "contextmenu", (event) => event.preventDefault());
    listen(stage, "pointerdown", (event) => {
      if (!film.picture || !event.isPrimary || !(/** @type {Element} */ (event.target).closest("canvas, .marks")))
        return;
      const tool = /** @type {const} */ ([event.shiftKey ? "pan" : tools.current, "pan"])[event.button] ?? "window";
      const start = film.placeOf(event);
      if (event.button === 0) measurements.select("");
      if (event.button === 1) event.preventDefault(); // or the browser starts to scroll
      const drags = { window: windowDrag, pan: panDrag, zoom: zoomDrag };
      followDrag(
        film,
        event,
        tool === "ruler" || tool === "ratio" ? marks.drag(tool, start) : drags[tool](film, start),
      );
    });
    listen(canvas, "keydown", (event) => {
      const tool = tools.current;
      if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.repeat || !film.picture) return;
      if (tool !== "ruler" && tool !== "ratio") return;
      event.preventDefault();
      marks.setPoint(tool);
    });
  }

  async #drawSource() {
    const { picture, failure, isFull } = this.source;
    if (picture && picture !== this.film.picture) this.film.show(picture);
    fill(part(this.figure, "projection"), picture?.about.projection);
    const waiting = picture ? `Preview${failure ? "" : ", loading…"}` : !failure && "Loading…";
    fill(part(this.figure, "depth"), !isFull && waiting);
    const what = picture ? "Only a preview has arrived." : "This film could not be shown.";
    fill(part(this.figure, "failure-text"), failure && `${what} ${failure.message}`);
    part(this.figure, "failure").hidden = !failure;
    const { signal } = this.#closed;
    if (failure?.code === "offline" && (await reconnected(signal)) && !signal.aborted) this.#tell("retry");
  }

  #drawMarks() {
    const { caption, film, marks } = this;
    const { level, window, inverted } = film.tone;
    marks.draw();
    const tone = `W ${Math.round(100 * window)}% L ${Math.round(100 * level)}%${inverted ? " inverted" : ""}`;
    const display = `${tone} ×${film.view.zoom.toFixed(1)}`;
    part(this.figure, "display").textContent = film.picture ? display : "";
    const said = [part(this.figure, "date").textContent, caption.view ? `${caption.view} film` : "Film", display];
    this.canvas.ariaLabel = [...said, ...marks.texts].filter(Boolean).join(", ");
  }
}
