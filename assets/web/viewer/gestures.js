// What a mouse, a trackpad or a finger does to a film.
/** @import { Film, Point } from "./film.js" */
import { listen } from "../shell/dom.js";
import { within } from "./film.js";

/** @typedef {{ begin?: () => void, move: (place: Point) => void, end?: () => void, cancel?: () => void }} Drag */

const SLIP_PIXELS = 4;
const NOTCH = Math.log(1.2); // of a mouse wheel, which counts about 100 pixels
const LONGEST_STROKE = Math.log(3);
const STROKE_GAP_MILLISECONDS = 200;

/**
 * A press that slips by a few pixels is a click, and moves nothing.
 * @param {Film} film @param {PointerEvent} down @param {Drag} drag
 */
export function followDrag(film, down, { begin, move, end, cancel }) {
  const target = /** @type {HTMLElement} */ (down.target);
  const over = new AbortController();
  let begun = false;
  /** @param {"pointermove" | "pointerup" | "lostpointercapture"} name @param {(event: PointerEvent) => void} act */
  const on = (name, act) =>
    target.addEventListener(name, (event) => event.pointerId === down.pointerId && act(event), { signal: over.signal });
  target.setPointerCapture(down.pointerId);
  on("pointermove", (event) => {
    if (!begun && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < SLIP_PIXELS) return;
    if (!begun) begin?.();
    begun = true;
    move(film.placeOf(event));
  });
  for (const [name, finish] of /** @type {const} */ ([
    ["pointerup", end],
    ["lostpointercapture", cancel],
  ])) {
    on(name, () => {
      over.abort();
      if (begun) finish?.();
    });
  }
}

/** @param {Film} film @param {Point} start @returns {Drag} */
export function windowDrag(film, [left, top]) {
  const { level, window } = film.tone;
  return {
    move: ([x, y]) =>
      film.setTone({ window: window * Math.exp((x - left) / 250), level: level + ((y - top) / 400) * window }),
  };
}

/** @param {Film} film @param {Point} start @returns {Drag} */
export function panDrag(film, start) {
  const held = film.toFilm(start);
  return { move: (place) => film.bring(held, place) };
}

/** @param {Film} film @param {Point} start @returns {Drag} */
export function zoomDrag(film, start) {
  const { zoom } = film.view;
  return { move: ([, y]) => film.zoomBy((zoom * Math.exp((start[1] - y) / 200)) / film.view.zoom, start) };
}

/**
 * A trackpad sends dozens of small steps and then coasts, so the zoom follows the distance, and one stroke has a limit.
 * @param {Film} film @param {HTMLElement} area
 */
export function zoomOnWheel(film, area) {
  let [stroke, lastTime] = [0, 0];
  listen(area, "wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 33);
    const pinch = event.ctrlKey ? 5 : 1; // browsers report a pinch as a slow wheel with Ctrl held
    const wanted = -NOTCH * within((pixels * pinch) / 100, -1, 1);
    if (event.timeStamp - lastTime > STROKE_GAP_MILLISECONDS || wanted * stroke < 0) stroke = 0;
    const step = within(stroke + wanted, -LONGEST_STROKE, LONGEST_STROKE) - stroke;
    [stroke, lastTime] = [stroke + step, event.timeStamp];
    film.zoomBy(Math.exp(step), film.placeOf(event));
  });
}
