// One film on one canvas: window and level, zoom and pan, all from the file's full bit depth.
/** @import { Glow } from "./evidence.js" */
/** @import { Patch, Picture } from "./picture.js" */

/** In film pixels, or in CSS pixels from the canvas's corner. @typedef {number[]} Point */
/** The centre is in fractions of the film, so that films of any size can share a view. @typedef {{ zoom: number, centre: Point }} View */

/** @param {number} value @param {number} least @param {number} most */
export const within = (value, least, most) => Math.max(least, Math.min(most, value));

/** Fires `move` when the reader zooms or pans it, and `draw` after each painting. */
export class Film extends EventTarget {
  /** @type {Picture | undefined} */
  picture;
  /** @type {View} */
  view = { zoom: 1, centre: [0.5, 0.5] };
  /** 0..1 spans the file's own window. */
  tone = { level: 0.5, window: 1, inverted: false };
  /** @type {Glow | undefined} */
  #evidence;
  /** @type {{ placed: string, patch: Patch } | undefined} */
  #resampled;
  /** In CSS pixels. @type {Point} */
  #box = [0, 0];
  #frame = 0;
  #observer = new ResizeObserver(() => this.#resize());

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    super();
    this.canvas = canvas;
    this.#observer.observe(canvas);
  }

  close() {
    this.#observer.disconnect();
    cancelAnimationFrame(this.#frame);
  }

  /** @param {Picture} picture */
  show(picture) {
    this.picture = picture;
    this.#resampled = undefined;
    this.#resize();
  }

  /** @param {Glow} [evidence] */
  showEvidence(evidence) {
    if (JSON.stringify(evidence) !== JSON.stringify(this.#evidence)) this.#redraw();
    this.canvas.dataset.glow = evidence?.label ?? "";
    this.#evidence = evidence;
  }

  /** @param {Partial<Film["tone"]>} change */
  setTone(change) {
    const { level, window, inverted } = { ...this.tone, ...change };
    const { darkest = 0, brightest = 1 } = this.picture?.about ?? {};
    const [least, most] = [Math.min(darkest, -0.5), Math.max(brightest, 1.5)];
    this.tone = { level: within(level, least, most), window: within(window, 0.002, 2 * (most - least)), inverted };
    this.#redraw();
  }

  /** The film's centre stays on the canvas, so it cannot be lost. @param {View} view */
  setView({ zoom, centre }) {
    this.view = { zoom: within(zoom, 0.5, 40), centre: centre.map((value) => within(value, 0, 1)) };
    this.#redraw();
  }

  /** @param {number} factor @param {Point} [still] the place on the canvas that does not move */
  zoomBy(factor, still = this.middle) {
    const point = this.toFilm(still);
    this.setView({ ...this.view, zoom: this.view.zoom * factor });
    this.bring(point, still);
  }

  /** Pan until this point of the film lies at that place on the canvas. @param {Point} point @param {Point} place */
  bring(point, place) {
    const there = this.toFilm(place);
    const centre = this.view.centre.map((value, axis) => value + (point[axis] - there[axis]) / this.size[axis]);
    this.setView({ ...this.view, centre });
    this.dispatchEvent(new Event("move"));
  }

  /** Pan no further than is needed to see this point. @param {Point} point */
  reveal(point) {
    const place = this.toCanvas(point);
    if (place.every((value, axis) => value >= -0.5 && value <= this.#box[axis] + 0.5)) return;
    this.bring(
      point,
      place.map((value, axis) => within(value, 0.15 * this.#box[axis], 0.85 * this.#box[axis])),
    );
  }

  get size() {
    return [this.picture?.about.width ?? 1, this.picture?.about.height ?? 1];
  }

  get middle() {
    return this.#box.map((length) => length / 2);
  }

  /** CSS pixels for each film pixel, across and down. */
  get scale() {
    const [[width, height], aspect] = [this.size, this.picture?.aspect ?? 1];
    const across = this.view.zoom * (Math.min(this.#box[0] / width, this.#box[1] / (height * aspect)) || 1);
    return [across, across * aspect];
  }

  /** @param {Point} point */
  toCanvas(point) {
    const { size, scale, middle, view } = this;
    return point.map((value, axis) => (value - view.centre[axis] * size[axis]) * scale[axis] + middle[axis]);
  }

  /** @param {Point} place */
  toFilm(place) {
    const { size, scale, middle, view } = this;
    return place.map((value, axis) => (value - middle[axis]) / scale[axis] + view.centre[axis] * size[axis]);
  }

  /** @param {MouseEvent} event */
  placeOf(event) {
    const { x, y } = this.canvas.getBoundingClientRect();
    return [event.clientX - x, event.clientY - y];
  }

  #resize() {
    const { width, height } = this.canvas.getBoundingClientRect();
    this.#box = [width, height];
    this.#draw();
  }

  #redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  #draw() {
    const { canvas, picture } = this;
    const [width, height] = this.#box.map((length) => Math.round(length * devicePixelRatio));
    const context = canvas.getContext("2d", { alpha: false });
    if (!context || !picture || !width || !height) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const [left, top] = this.toCanvas([0, 0]).map((value) => value * devicePixelRatio);
    const [across, down] = this.scale.map((value) => value * devicePixelRatio);
    const placed = String([left, top, across, down, width, height]);
    if (this.#resampled?.placed !== placed) {
      this.#resampled = { placed, patch: picture.resample({ left, top, across, down }, canvas) };
    }
    const { patch } = this.#resampled;
    context.fillRect(0, 0, width, height);
    if (patch.values.length) context.putImageData(picture.shade(patch, this.tone), patch.x, patch.y);
    if (this.#evidence) this.#paintEvidence(context, this.#evidence);
    canvas.dataset.painted = picture.about.full ? "full" : "first";
    this.dispatchEvent(new Event("draw"));
  }

  /** The map, with a ring and a label at its peak. @param {CanvasRenderingContext2D} context @param {Glow} glow */
  #paintEvidence(context, { weights, crop, peak, label }) {
    const map = new OffscreenCanvas(weights.length, weights.length);
    const colours = weights.flat().flatMap((weight) => [255, 130, 0, 150 * weight]);
    map.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(colours), weights.length), 0, 0);
    const [[left, top], [right, bottom], [x, y]] = [crop.slice(0, 2), crop.slice(2), peak].map((fractions) =>
      this.toCanvas(fractions.map((value, axis) => value * this.size[axis])).map((value) => value * devicePixelRatio),
    );
    const radius = (0.7 * (right - left)) / weights.length;
    context.save();
    context.imageSmoothingQuality = "high";
    context.drawImage(map, left, top, right - left, bottom - top);
    context.strokeStyle = context.fillStyle = "#fff";
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.stroke();
    context.font = `${12 * devicePixelRatio}px Plex, sans-serif`;
    Object.assign(context, { textAlign: "center", strokeStyle: "#000", lineWidth: 3 * devicePixelRatio });
    const half = context.measureText(label).width / 2;
    const place = /** @type {const} */ ([within(x, half, this.canvas.width - half), y - radius - 5 * devicePixelRatio]);
    context.strokeText(label, ...place);
    context.fillText(label, ...place);
    context.restore();
  }
}

/** Two films that zoom and pan together. A shift that the reader made to line them up is kept. */
export class Link {
  #ended = new AbortController();

  /** @param {Film} one @param {Film} other */
  constructor(one, other) {
    for (const [leader, follower] of [
      [one, other],
      [other, one],
    ]) {
      const ratio = follower.view.zoom / leader.view.zoom;
      const shift = follower.view.centre.map((value, axis) => value - leader.view.centre[axis]);
      const follow = () => {
        const { zoom, centre } = leader.view;
        follower.setView({ zoom: zoom * ratio, centre: centre.map((value, axis) => value + shift[axis]) });
      };
      leader.addEventListener("move", follow, { signal: this.#ended.signal });
    }
  }

  end() {
    this.#ended.abort();
  }
}
