// The measurements on one film: drawing new ones, and moving their ends, by pointer or by keys.
/** @import { Film, Point } from "./film.js" */
/** @import { Drag } from "./gestures.js" */
/** @import { Line, Measurement, Measurements } from "./measurements.js" */
import { arrange, fill, findAll, listen, make, mount, part } from "../shell/dom.js";
import { within } from "./film.js";
import { followDrag } from "./gestures.js";
import { liveText } from "./measurements.js";

/** @type {Record<string, Point>} */
export const ARROWS = { ARROWLEFT: [-1, 0], ARROWRIGHT: [1, 0], ARROWUP: [0, -1], ARROWDOWN: [0, 1] };
const SHORTEST_ON_SCREEN = 6;
const SHORTEST_ON_FILM = 5;
const NARROWEST_HEART = 0.08; // of the film's width
const GUIDE_PIXELS = 36;
const SETTLE_MILLISECONDS = 600;

/** @param {Line} line @returns {Point[]} */
const ends = (line) => [line.slice(0, 2), line.slice(2)];

/** @param {Point[]} points */
const join = (points) => /** @type {Line} */ (points.flat());

/** Fires `change` when the next step in drawing does. */
export class MeasurementLayer extends EventTarget {
  /** A new measurement. While `open`, its last end follows the pointer. @type {(Measurement & { open: boolean }) | undefined} */
  sketch;
  /** The point that the arrow keys move. @type {Point | undefined} */
  cursor;
  /** One that is being moved, and has not been saved. @type {Measurement | undefined} */
  #moving;
  #settling = 0;
  /** @type {Map<string, HTMLElement>} */
  #drawn = new Map();

  /** @param {HTMLElement} root @param {Film} film @param {string} sha256 @param {Measurements} measurements */
  constructor(root, film, sha256, measurements) {
    super();
    this.root = root;
    this.film = film;
    this.sha256 = sha256;
    this.measurements = measurements;
    this.crosshair = make("span", { className: "crosshair" });
  }

  get isBusy() {
    return Boolean(this.sketch || this.cursor);
  }

  get #shown() {
    const saved = this.measurements.all.filter(({ film }) => film === this.sha256);
    return [...saved.map((each) => (each.id === this.#moving?.id ? this.#moving : each)), this.sketch ?? []].flat();
  }

  /** @param {Measurement} measurement */
  #text(measurement) {
    const text = measurement.text ?? (this.film.picture && liveText(measurement, this.film.picture.about));
    const status = measurement === this.sketch ? "" : this.measurements.status(measurement);
    return [text, status].filter(Boolean).join(" · ");
  }

  get texts() {
    return this.#shown.map((measurement) => this.#text(measurement));
  }

  /** @param {Measurement["kind"]} kind @param {Point} start @returns {Drag} */
  drag(kind, start) {
    return {
      begin: () => {
        this.cursor = undefined;
        this.#begin(kind, this.film.toFilm(start));
      },
      move: (place) => this.#extend(this.film.toFilm(place)),
      end: () => this.#finish(),
      cancel: () => this.cancel(),
    };
  }

  /** The first press shows the crosshair, and each further one sets a point. @param {Measurement["kind"]} kind */
  setPoint(kind) {
    if (!this.cursor) this.cursor = this.#onFilm(this.film.toFilm(this.film.middle));
    else if (!this.sketch?.open) this.#begin(kind, this.cursor);
    else this.#finish();
    this.#changed();
  }

  /** @param {Point} direction @param {boolean} finely */
  moveCursor(direction, finely) {
    const shift = this.#keyStep(direction, finely);
    const level = this.sketch?.open && this.sketch.kind === "ratio";
    this.cursor = this.cursor && this.#onFilm([this.cursor[0] + shift[0], this.cursor[1] + (level ? 0 : shift[1])]);
    if (!this.cursor) return;
    this.film.reveal(this.cursor);
    this.#extend(this.cursor);
  }

  cancel() {
    this.sketch = this.cursor = undefined;
    this.#changed();
  }

  /** Save what the keys have moved. */
  settle() {
    clearTimeout(this.#settling);
    this.#settling = 0;
    const moved = this.#moving;
    this.#moving = undefined;
    if (moved?.lines.every((line) => !this.#isSlip(moved.kind, line))) this.measurements.save(moved);
    else if (moved) this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Point} direction @param {boolean} finely */
  #keyStep(direction, finely) {
    return direction.map((sign, axis) => (sign * (finely ? 1 : 10)) / this.film.scale[axis]);
  }

  /** @param {Point} point */
  #onFilm(point) {
    return point.map((value, axis) => within(value, 0, this.film.size[axis]));
  }

  /** @param {Measurement["kind"]} kind @param {Line} line */
  #isSlip(kind, [x1, y1, x2, y2]) {
    const [across, down] = this.film.scale;
    if (Math.hypot((x2 - x1) * across, (y2 - y1) * down) < SHORTEST_ON_SCREEN) return true;
    return Math.hypot(x2 - x1, y2 - y1) < (kind === "ratio" ? NARROWEST_HEART * this.film.size[0] : SHORTEST_ON_FILM);
  }

  /** @param {Measurement["kind"]} kind @param {Point} point */
  #begin(kind, point) {
    const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
    this.sketch ??= { id, film: this.sha256, kind, lines: [], concept: "", in_report: false, open: true };
    this.sketch.open = true;
    this.sketch.lines.push(join([this.#onFilm(point), this.#onFilm(point)]));
    this.measurements.select("");
  }

  /** @param {Point} point */
  #extend(point) {
    const { sketch } = this;
    const line = sketch?.open && sketch.lines.at(-1);
    if (line) {
      const [x, y] = this.#onFilm(point);
      line.splice(2, 2, x, sketch.kind === "ratio" ? line[1] : y);
    }
    this.#changed();
  }

  #finish() {
    const { sketch } = this;
    if (!sketch?.open) return;
    sketch.open = false;
    sketch.lines = sketch.lines.filter((line) => !this.#isSlip(sketch.kind, line));
    const whole = sketch.lines.length === (sketch.kind === "ratio" ? 2 : 1);
    if (whole || !sketch.lines.length) this.sketch = undefined;
    if (whole) {
      this.cursor = undefined;
      this.measurements.save(sketch);
      this.measurements.select(sketch.id);
    }
    this.#changed();
    const element = whole && this.#drawn.get(sketch.id);
    if (element) part(element, "value").focus({ preventScroll: true });
  }

  /**
   * @param {Measurement} measurement @param {Point} shift
   * @param {number} end which of its ends moves, counted over its lines; NaN moves them all
   */
  #move(measurement, shift, end) {
    const points = measurement.lines.flatMap(ends);
    // A width stays level, so its other end goes up and down too.
    /** @param {number} index @param {number} axis */
    const moves = (index, axis) =>
      Number.isNaN(end) || index === end || (measurement.kind === "ratio" && axis === 1 && index === (end ^ 1));
    const allowed = shift.map((value, axis) => {
      const places = points.filter((_, index) => moves(index, axis)).map((point) => point[axis]);
      return within(value, -Math.min(...places), this.film.size[axis] - Math.max(...places));
    });
    const moved = points.map((point, index) =>
      point.map((value, axis) => value + (moves(index, axis) ? allowed[axis] : 0)),
    );
    const lines = measurement.lines.map((_, index) =>
      join(moved.slice(2 * index, 2 * index + 2).map((point) => this.#onFilm(point))),
    );
    this.#moving = { ...measurement, lines, text: undefined };
    this.#changed();
  }

  /** @param {string} id */
  #add(id) {
    const element = mount(this.root, "measurement");
    const now = () => this.#shown.find((each) => each.id === id);
    /** @param {Event} event */
    const endOf = (event) => Number(/** @type {HTMLElement} */ (event.target).dataset.end);
    /** @param {Event} event */
    const reveal = (event) => {
      const points = now()?.lines.flatMap(ends) ?? [];
      this.film.reveal(points[endOf(event)] ?? points[0].map((value, axis) => (value + points[1][axis]) / 2));
    };
    element.dataset.measurement = id;
    listen(element, "focusin", (event) => {
      this.measurements.select(id);
      if (/** @type {Element} */ (event.target).matches(":focus-visible")) reveal(event);
    });
    listen(element, "focusout", () => this.#settling && this.settle());
    listen(element, "pointerdown", (event) => {
      const [before, start] = [now(), this.film.toFilm(this.film.placeOf(event))];
      if (event.button !== 0 || !before) return;
      event.stopPropagation();
      this.measurements.select(id);
      if (this.measurements.isLocked(before)) return;
      this.settle();
      followDrag(this.film, event, {
        move: (place) =>
          this.#move(
            before,
            this.film.toFilm(place).map((value, axis) => value - start[axis]),
            endOf(event),
          ),
        end: () => this.settle(),
        cancel: () => this.settle(),
      });
    });
    listen(element, "keydown", (event) => {
      const direction = ARROWS[event.key.toUpperCase()];
      if (event.key === " ") this.settle();
      const before = now();
      if (event.key === " " && before && !event.repeat) {
        event.preventDefault();
        if (this.measurements.isKept(before)) this.measurements.save({ ...before, in_report: !before.in_report });
      }
      if (!before || !direction || event.altKey || this.measurements.isLocked(before)) return;
      event.preventDefault();
      this.#move(before, this.#keyStep(direction, event.shiftKey), endOf(event));
      reveal(event);
      clearTimeout(this.#settling);
      this.#settling = setTimeout(() => this.settle(), SETTLE_MILLISECONDS);
    });
    return element;
  }

  /** @param {HTMLElement} element @param {Point} place */
  #put(element, [x, y]) {
    Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
  }

  draw() {
    const shown = this.film.picture ? this.#shown : [];
    this.#drawn = new Map(shown.map(({ id }) => [id, this.#drawn.get(id) ?? this.#add(id)]));
    arrange(this.root, [...this.#drawn.values(), ...(this.cursor ? [this.crosshair] : [])]);
    this.root.toggleAttribute("data-drawing", this.isBusy);
    if (this.cursor) this.#put(this.crosshair, this.film.toCanvas(this.cursor));
    for (const measurement of shown) {
      this.#drawOne(/** @type {HTMLElement} */ (this.#drawn.get(measurement.id)), measurement);
    }
  }

  /** @param {HTMLElement} element @param {Measurement} measurement */
  #drawOne(element, measurement) {
    const lines = measurement.lines.map((line) => ends(line).map((point) => this.film.toCanvas(point)));
    const selected = measurement.id === this.measurements.selected;
    // The heart's borders are widest at different heights, so each end of a width has an upright guide.
    const reach = measurement.kind === "ratio" ? GUIDE_PIXELS : 0;
    const paths = {
      lines: lines.map(([from, to]) => `M${from} L${to}`),
      guides: reach ? lines.flat().map(([x, y]) => `M${x},${y - reach} v${2 * reach}`) : [],
    };
    for (const [name, path] of Object.entries(paths)) {
      for (const each of findAll(element, `.${name}`)) each.setAttribute("d", path.join(" "));
    }
    element.toggleAttribute("data-selected", selected);
    element.inert = measurement === this.sketch;
    const [value, text] = [part(element, "value"), this.#text(measurement)];
    if (value.textContent !== text) fill(value, text);
    // Above the line's higher end, where it hides nothing that is being measured.
    const [from, to] = lines[0];
    const [x, y] = [(from[0] + to[0]) / 2, Math.min(from[1], to[1]) - 22];
    const [width, height] = this.film.middle.map((half) => 2 * half);
    const inView = x >= 0 && x <= width && Math.max(from[1], to[1]) >= 0 && y + 22 <= height;
    const half = value.offsetWidth / 2;
    this.#put(value, inView ? [within(x, half, width - half), Math.max(y, 12)] : [x, y]);
    const points = selected && !this.measurements.isLocked(measurement) ? lines.flat() : [];
    for (const [index, grip] of findAll(element, "[data-end]").entries()) {
      grip.hidden = index >= points.length;
      if (!grip.hidden) this.#put(grip, points[index]);
    }
  }
}
