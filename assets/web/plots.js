// Plotly, loaded from this server, with the page's look.
import { make } from "./dom.js";

export const COLOURS = {
  model: "#5aa9e6",
  reader: "#ffc861",
  inferred: "#6fd3b4",
  text: "#dde3ea",
  dim: "#9aa7b5",
  line: "#2c3540",
  between: "#b69cf0",
};
/** @typedef {{ traces: object[], layout: object }} Figure */
/** @type {Promise<unknown> | undefined} */
let loading;

/** Plotly reads tags in labels. @param {string} text */
export const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
/** @param {object} settings */
export const axis = (settings) => ({ fixedrange: true, showgrid: false, zeroline: false, ...settings });

/** @param {PlotElement} element @param {Figure} figure @param {(id: string) => void} [onPick] */
export async function plot(element, { traces, layout }, onPick) {
  loading ??= new Promise((onload) => document.head.append(make("script", { src: "/hilum/plotly.js", onload })));
  await loading;
  if (!element.clientWidth) return;
  const look = {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    hovermode: "closest",
    dragmode: false,
  };
  const font = { color: COLOURS.text, size: element.clientWidth < 700 ? 10 : 12, family: "system-ui, sans-serif" };
  const size = { width: element.clientWidth, height: element.clientHeight };
  await Plotly.react(
    element,
    traces,
    { ...look, ...size, font, ...layout },
    { displayModeBar: false, doubleClick: false },
  );
  if (!element.data) return; // cleared meanwhile
  element.removeAllListeners?.("plotly_click");
  element.on?.("plotly_click", ({ points }) => points[0].customdata && onPick?.(points[0].customdata));
}

/** @param {HTMLElement} element */
export function clear(element) {
  window.Plotly?.purge(element);
}

/**
 * @param {string[]} labels
 * @param {number[]} values
 * @param {{ ids?: string[], colours?: string | string[], texts?: (string | number)[], range?: number[] }} [options]
 */
export function barChart(labels, values, { ids, colours = COLOURS.model, texts = values, range } = {}) {
  const y = labels.map((_, index) => index);
  return {
    traces: [
      {
        type: "bar",
        orientation: "h",
        x: values,
        y,
        customdata: ids,
        text: texts.map((text) => plain(`${text}`)),
        textposition: "outside",
        cliponaxis: false,
        hoverinfo: "none",
        marker: { color: colours },
      },
    ],
    layout: {
      margin: { l: 10, r: 70, t: 4, b: 4 },
      xaxis: axis({ visible: false, range }),
      yaxis: axis({
        tickvals: y,
        ticktext: labels.map((label) => `${plain(label)}  `),
        range: [Math.max(y.length, 10) - 0.5, -0.5],
        automargin: true,
      }),
    },
  };
}
