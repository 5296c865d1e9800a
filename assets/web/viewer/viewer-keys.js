// The film area's keys. They act on the film that the pointer or the focus was last on.
/** @import { Viewer } from "./viewer.js" */
import { ARROWS } from "./measurement-layer.js";

/** @type {Record<string, import("./viewer.js").Tools["current"]>} */
const TOOLS = { W: "window", V: "pan", Z: "zoom", L: "ruler", T: "ratio" };
const DIRECTIONS = Object.keys(ARROWS);
const ZOOM_STEP = 1.25;

/** @param {Viewer} viewer @param {string} key */
const arrow = (viewer, key) => viewer.arrow(ARROWS[key.replace("Shift+", "")], key.startsWith("Shift+"));

/** @type {{ keys: string[], what: string, repeats?: boolean, act?: (viewer: Viewer, key: string) => unknown }[]} */
export const VIEWER_KEYS = [
  { keys: ["F"], what: "One film fills the window", act: ({ lightbox }) => lightbox.toggleEnlarged() },
  { keys: ["Q"], what: "Next film", act: ({ lightbox }) => lightbox.nextFilm() },
  {
    keys: ["+", "=", "-"],
    what: "Zoom",
    act: ({ lightbox }, key) => lightbox.active?.film.zoomBy(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP),
    repeats: true,
  },
  { keys: DIRECTIONS, what: "Pan", act: arrow, repeats: true },
  { keys: DIRECTIONS.map((key) => `Shift+${key}`), what: "Window and level", act: arrow, repeats: true },
  { keys: ["D"], what: "Window for the lungs, the mediastinum, as filed", act: (viewer) => viewer.nextWindow() },
  { keys: ["I"], what: "Invert", act: ({ lightbox }) => lightbox.invert(!lightbox.inverted) },
  { keys: ["R", "0"], what: "Reset the view", act: ({ lightbox }) => lightbox.reset() },
  { keys: ["E"], what: "Evidence map", act: (viewer) => viewer.toggleEvidence() },
  { keys: ["W", "V", "Z"], what: "Drag to window, pan, zoom", act: (viewer, key) => viewer.choose(TOOLS[key]) },
  { keys: ["L", "T"], what: "Ruler, cardiothoracic ratio", act: (viewer, key) => viewer.choose(TOOLS[key]) },
  { keys: ["ENTER"], what: "Set a measurement's point, on a film" },
  { keys: ["SPACE"], what: "Put the measurement in the report" },
  { keys: ["DELETE", "BACKSPACE"], what: "Delete the measurement", act: (viewer) => viewer.deleteMeasurement() },
  { keys: ["B"], what: "A prior beside the film", act: (viewer) => viewer.togglePrior() },
  { keys: ["<", ">"], what: "Older and newer prior", act: ({ priors }, key) => priors.move(key === "<" ? 1 : -1) },
  { keys: ["ESCAPE"], what: "Stop measuring, or leave the whole window", act: (viewer) => viewer.escape() },
];
