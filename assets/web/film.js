// One film on one canvas: window and level, zoom, pan and measurements, all from the file's full bit depth.
/** @import { Evidence, FilmScale } from "./api.js" */
/** @import { Tools } from "./viewer.js" */

/** @typedef {number[]} Point */
/** @typedef {{ width: number, height: number, values: Float32Array }} Picture */

const READER = "#ffc861";

/** @param {Picture} picture @returns {Picture} */
function halve({ width, height, values }) {
  const half = { width: width >> 1, height: height >> 1, values: new Float32Array((width >> 1) * (height >> 1)) };
  for (let y = 0, out = 0; y < half.height; y++) {
    for (let x = 0, at = 2 * y * width; x < half.width; x++, at += 2) {
      half.values[out++] = (values[at] + values[at + 1] + values[at + width] + values[at + width + 1]) / 4;
    }
  }
  return half;
}

/** Halved copies, so that a zoomed-out film is averaged and not aliased. @param {ArrayBuffer} buffer */
function pyramid(buffer) {
  const [height, width, steps] = new Uint32Array(buffer, 0, 3);
  const curve = new Float32Array(buffer, 12, steps);
  const levels = new Uint16Array(buffer, 12 + 4 * steps, width * height);
  const values = new Float32Array(levels.length);
  for (let index = 0; index < levels.length; index++) values[index] = curve[levels[index]];
  /** @type {Picture[]} */
  const sizes = [{ width, height, values }];
  while (Math.min(sizes[0].width, sizes[0].height) > 300) sizes.unshift(halve(sizes[0]));
  return sizes.reverse();
}

export class Film {
  level = 0.5;
  window = 1;
  zoom = 1;
  inverted = false;
  /** @type {Point} */
  centre = [0, 0];
  /** @type {Point[][]} */
  rulers = [];
  /** @type {Point[][]} */
  widths = [];
  /** @type {Evidence | undefined} */
  evidence;
  #frame = 0;

  /** @param {HTMLCanvasElement} canvas @param {ArrayBuffer} buffer @param {FilmScale} scale @param {Tools} tools */
  constructor(canvas, buffer, { spacing, kind }, tools) {
    this.canvas = canvas;
    this.spacing = spacing;
    this.unit = kind === "detector" ? "mm at the detector" : kind === "calibrated" ? "mm, calibrated" : "mm";
    this.tools = tools;
    this.sizes = pyramid(buffer);
    this.aspect = spacing ? spacing[0] / spacing[1] : 1;
    this.observer = new ResizeObserver(() => this.redraw());
    this.observer.observe(canvas);
    canvas.onpointerdown = (event) => this.drag(event);
    canvas.onwheel = (event) => this.zoomAt(event);
    canvas.oncontextmenu = (event) => event.preventDefault();
    this.reset();
  }

  close() {
    this.observer.disconnect();
  }

  reset() {
    const { width, height } = this.sizes[0];
    Object.assign(this, {
      level: 0.5,
      window: 1,
      zoom: 1,
      inverted: false,
      centre: [width / 2, height / 2],
      rulers: [],
      widths: [],
    });
    this.redraw();
  }

  invert() {
    this.inverted = !this.inverted;
    this.redraw();
  }

  /** @param {Evidence} [evidence] */
  showEvidence(evidence) {
    if (evidence || this.evidence) this.redraw();
    this.evidence = evidence;
  }

  // Canvas pixels for each film pixel, across and down.
  get scale() {
    const { width, height } = this.sizes[0];
    const across = this.zoom * Math.min(this.canvas.width / width, this.canvas.height / (height * this.aspect));
    return [across, across * this.aspect];
  }

  /** @param {Point} point */
  toCanvas(point) {
    return point.map(
      (value, axis) =>
        (value - this.centre[axis]) * this.scale[axis] + [this.canvas.width, this.canvas.height][axis] / 2,
    );
  }

  /** @param {MouseEvent} event */
  toFilm(event) {
    const box = this.canvas.getBoundingClientRect();
    const fromMiddle = [event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2];
    return fromMiddle.map((value, axis) => (value * devicePixelRatio) / this.scale[axis] + this.centre[axis]);
  }

  /** @param {Point} point @param {MouseEvent} event */
  keepUnderPointer(point, event) {
    const now = this.toFilm(event);
    this.centre = this.centre.map((value, axis) => value + point[axis] - now[axis]);
  }

  /** @param {WheelEvent} event */
  zoomAt(event) {
    event.preventDefault();
    const point = this.toFilm(event);
    this.zoom = Math.min(40, Math.max(0.5, this.zoom * 1.15 ** -Math.sign(event.deltaY)));
    this.keepUnderPointer(point, event);
    this.redraw();
  }

  /** @param {PointerEvent} down */
  drag(down) {
    const tool = down.button === 0 ? this.tools.current : down.button === 1 ? "pan" : "window";
    const line = [this.toFilm(down), this.toFilm(down)];
    const { level, window } = this;
    let begun = false;
    this.canvas.setPointerCapture(down.pointerId);
    this.canvas.onpointerup = this.canvas.onpointercancel = () => {
      this.canvas.onpointermove = null;
    };
    this.canvas.onpointermove = (event) => {
      if (!begun && tool === "ruler") this.rulers.push(line);
      if (!begun && tool === "ratio") this.widths = [...(this.widths.length === 1 ? this.widths : []), line];
      begun = true;
      if (tool === "window") {
        this.window = Math.max(0.005, window * Math.exp((event.clientX - down.clientX) / 250));
        this.level = level + ((event.clientY - down.clientY) / 400) * window;
      } else if (tool === "pan") this.keepUnderPointer(line[0], event);
      else line[1] = [this.toFilm(event)[0], tool === "ratio" ? line[0][1] : this.toFilm(event)[1]];
      this.redraw();
    };
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      const { canvas } = this;
      canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
      canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
      const context = canvas.getContext("2d");
      if (!context || !canvas.width || !canvas.height) return;
      this.paintPixels(context);
      if (this.evidence) this.paintEvidence(context, this.evidence);
      this.paintMeasurements(context);
      canvas.dataset.painted = "true";
    });
  }

  /** @param {CanvasRenderingContext2D} context */
  paintPixels(context) {
    const { width: across, height: down } = this.canvas;
    const [scaleX, scaleY] = this.scale;
    const depth = Math.max(0, Math.min(this.sizes.length - 1, Math.floor(Math.log2(1.3 / scaleX))));
    const { width, height, values } = this.sizes[depth];
    const [left, top] = this.toCanvas([0, 0]);
    const [stepX, stepY] = [1 / scaleX / 2 ** depth, 1 / scaleY / 2 ** depth];
    const gain = (this.inverted ? -255 : 255) / this.window;
    const offset = 127.5 - gain * this.level;
    const image = context.createImageData(across, down);
    const pixels = image.data;
    for (let y = Math.max(0, Math.ceil(top)); y < Math.min(down, top + height / stepY); y++) {
      const row = Math.max(0, Math.min(height - 1.001, (y + 0.5 - top) * stepY - 0.5));
      const [start, lower] = [(row | 0) * width, row % 1];
      for (let x = Math.max(0, Math.ceil(left)), end = Math.min(across, left + width / stepX); x < end; x++) {
        const column = Math.max(0, Math.min(width - 1.001, (x + 0.5 - left) * stepX - 0.5));
        const at = start + (column | 0);
        const right = column - (column | 0);
        const above = values[at] + (values[at + 1] - values[at]) * right;
        const below = values[at + width] + (values[at + width + 1] - values[at + width]) * right;
        const out = 4 * (y * across + x);
        pixels[out] = pixels[out + 1] = pixels[out + 2] = (above + (below - above) * lower) * gain + offset;
        pixels[out + 3] = 255;
      }
    }
    context.putImageData(image, 0, 0);
  }

  /** Each patch's share of the sign's score, with a ring at the highest. @param {CanvasRenderingContext2D} context @param {Evidence} evidence */
  paintEvidence(context, { weights, frame, peak }) {
    const map = new OffscreenCanvas(weights.length, weights.length);
    const colours = weights.flat().flatMap((weight) => [255, 130, 0, 150 * weight]);
    map.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(colours), weights.length), 0, 0);
    const { width, height } = this.sizes[0];
    const [left, top] = this.toCanvas([frame[0] * width, frame[1] * height]);
    const [right, bottom] = this.toCanvas([frame[2] * width, frame[3] * height]);
    context.imageSmoothingQuality = "high";
    context.drawImage(map, left, top, right - left, bottom - top);
    const [x, y] = this.toCanvas([peak[0] * width, peak[1] * height]);
    context.strokeStyle = "#fff";
    context.beginPath();
    context.arc(x, y, (0.8 * (right - left)) / weights.length, 0, 2 * Math.PI);
    context.stroke();
  }

  /** @param {Point[]} line */
  length([[x1, y1], [x2, y2]]) {
    const [betweenRows, betweenColumns] = this.spacing ?? [1, 1];
    return Math.hypot((x2 - x1) * betweenColumns, (y2 - y1) * betweenRows);
  }

  /** @param {CanvasRenderingContext2D} context */
  paintMeasurements(context) {
    const size = 13 * devicePixelRatio;
    /** @param {string} text @param {number} x @param {number} y */
    const label = (text, x, y) => {
      Object.assign(context, {
        font: `${size}px system-ui, sans-serif`,
        fillStyle: READER,
        strokeStyle: "#000",
        lineWidth: 3,
        lineJoin: "round",
      });
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    };
    const texts = [...this.rulers, ...this.widths].map((line) => {
      const [from, to] = line.map((point) => this.toCanvas(point));
      const text = this.spacing ? `${this.length(line).toFixed(1)} ${this.unit}` : `${this.length(line).toFixed(0)} px`;
      Object.assign(context, { strokeStyle: READER, lineWidth: 1.5 * devicePixelRatio });
      context.stroke(new Path2D(`M${from} L${to}`));
      label(text, (from[0] + to[0]) / 2 - 2 * size, (from[1] + to[1]) / 2 - size / 2);
      return text;
    });
    if (this.widths.length === 2) {
      const lengths = this.widths.map((line) => this.length(line));
      texts.push(`CTR ${(Math.min(...lengths) / Math.max(...lengths)).toFixed(2)}`);
      label(texts[texts.length - 1], size / 2, 1.4 * size);
    }
    const display = `W ${Math.round(100 * this.window)}%  L ${Math.round(100 * this.level)}%  ×${this.zoom.toFixed(1)}${this.inverted ? "  inverted" : ""}`;
    if (this.window !== 1 || this.level !== 0.5 || this.zoom !== 1 || this.inverted)
      label(display, size / 2, this.canvas.height - size / 2);
    this.canvas.setAttribute("aria-label", [display, ...texts].join(", "));
  }
}
