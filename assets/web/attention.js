// The attention graph of one diagnosis, with the measured effect of each toggle on the same row.
/** @import { Explanation } from "./api.js" */
/** @import { OpenStudy } from "./study.js" */
import { percent } from "./dom.js";
import { axis, COLOURS, plain } from "./plots.js";

const ROWS = 12; // eleven signs, and one slot for the selected sign
const ARCS = 8;

/** @param {number[]} from @param {number[]} control @param {number[]} to */
function curve(from, control, to) {
  const points = Array.from({ length: 15 }, (_, step) => step / 14).map((t) =>
    from.map((start, n) => (1 - t) ** 2 * start + 2 * t * (1 - t) * control[n] + t ** 2 * to[n]),
  );
  return { x: points.map(([x]) => x), y: points.map(([, y]) => y) };
}

/** Between two rows. @param {number} from @param {number} to */
const bow = (from, to) => curve([0, from], [-0.12 - 0.045 * Math.abs(from - to), (from + to) / 2], [0, to]);

/** @param {object} path @param {number} width @param {string} color @param {string} [dash] */
const edge = (path, width, color, dash) => ({
  ...path,
  type: "scatter",
  mode: "lines",
  hoverinfo: "skip",
  opacity: 0.75,
  line: { width, color, dash, simplify: false },
});

/** @param {number[][]} between @param {number} selected */
function arcs(between, selected) {
  const pairs = between
    .flatMap((row, from) => row.map((weight, to) => ({ from, to, weight })))
    .filter(({ from, to }) => from !== to && (selected < 0 || from === selected));
  const strongest = pairs.sort((a, b) => b.weight - a.weight).slice(0, ARCS);
  return strongest.map(({ from, to, weight }) => edge(bow(from, to), 0.6 + 12 * weight, COLOURS.between, "dot"));
}

/** @param {number} change */
export const points = (change) =>
  Math.abs(change) < 0.005 ? "0" : `${change > 0 ? "+" : "−"}${Math.round(Math.abs(100 * change))}`;

/** From each sign that was set to the signs that followed. @param {Explanation} explanation */
function pathArcs({ nodes, paths }) {
  return paths.flatMap(({ sign, followed }) =>
    Object.entries(followed).map(([id, change]) => ({
      ...edge(bow(nodes.indexOf(sign), nodes.indexOf(id)), 1 + 5 * Math.abs(change), COLOURS.inferred),
      name: "path",
    })),
  );
}

/** @param {Explanation} explanation @param {0 | 1} which @param {string} color */
function effectBars({ nodes, effects }, which, color) {
  const changes = nodes.map((id) => effects[id][which]);
  return {
    type: "bar",
    orientation: "h",
    xaxis: "x2",
    x: changes,
    y: nodes.map((_, row) => row),
    width: 0.55,
    customdata: nodes,
    hoverinfo: "none",
    marker: { color },
  };
}

/**
 * @param {OpenStudy} study
 * @param {NonNullable<OpenStudy["result"]>} result
 * @param {Explanation} explanation
 * @param {{ toDiagnosis: number[], between: number[][] | null, narrow: boolean }} shown
 */
export function attentionFigure(study, result, explanation, { toDiagnosis, between, narrow }) {
  const { nodes, effects, diagnosis } = explanation;
  const rows = Math.max(ROWS, nodes.length);
  const hub = [1, (rows - 1) / 2];
  const y = nodes.map((_, row) => row);
  const edited = nodes.map((id) => id in study.reading.edits);
  const followed = nodes.map((id) => result.followed_signs.includes(id));
  const colours = nodes.map((_, row) =>
    edited[row] ? COLOURS.reader : followed[row] ? COLOURS.inferred : COLOURS.model,
  );
  const known = nodes.map((id, row) => edited[row] || followed[row] || !result.withheld_signs.includes(id));
  const labels = nodes.map((id) => {
    const { name, links } = result.signs[id];
    const text = `${plain(narrow && name.length > 24 ? `${name.slice(0, 23)}…` : name)}${links[diagnosis] > 0 ? " ⊕" : links[diagnosis] < 0 ? " ⊖" : ""}`;
    return id === study.sign ? `<b>▶ ${text}</b>` : text;
  });
  /** @param {number} x @param {string[]} text @param {string} textposition */
  const column = (x, text, textposition, xaxis = "x") => ({
    type: "scatter",
    mode: "text",
    xaxis,
    x: y.map(() => x),
    y,
    text,
    textposition,
    customdata: nodes,
    hoverinfo: "none",
    cliponaxis: false,
  });
  /** @param {number} x @param {string} text @param {string} xanchor */
  const heading = (x, text, xanchor) => ({
    x,
    y: 1,
    xref: "paper",
    yref: "paper",
    xanchor,
    yanchor: "bottom",
    showarrow: false,
    text,
    font: { color: COLOURS.dim },
  });
  const name = plain(result.diagnoses[diagnosis].name).replace(/(.{6,}?) /g, "$1<br>");
  return {
    traces: [
      ...(between ? arcs(between, nodes.indexOf(study.sign)) : []),
      ...toDiagnosis.map((weight, row) =>
        edge(
          curve([0.3, row], [0.6, row], hub),
          0.5 + 22 * weight,
          nodes[row] === study.sign && !edited[row] ? COLOURS.text : colours[row],
        ),
      ),
      ...pathArcs(explanation),
      {
        ...column(
          0,
          toDiagnosis.map((weight) => ` ${plain(percent(weight))}`),
          "middle right",
        ),
        name: "signs",
        mode: "markers+text",
        marker: {
          size: nodes.map((id, row) => 9 + (known[row] ? 8 * result.outcome.signs[id] : 0)),
          symbol: edited.map((is, row) =>
            is ? "square" : followed[row] ? "diamond" : known[row] ? "circle" : "circle-open",
          ),
          color: colours,
          opacity: 1,
        },
      },
      {
        type: "scatter",
        mode: "markers+text",
        x: [hub[0]],
        y: [hub[1]],
        text: [`<b>${name}</b>`],
        textposition: "middle right",
        cliponaxis: false,
        hoverinfo: "skip",
        marker: { size: 20, symbol: "diamond", color: COLOURS.text },
      },
      effectBars(explanation, 0, COLOURS.reader),
      effectBars(explanation, 1, COLOURS.dim),
      column(
        1.02,
        nodes.map((id) => points(effects[id][0])),
        "middle right",
        "x2",
      ),
      column(
        -1.02,
        nodes.map((id) => points(effects[id][1])),
        "middle left",
        "x2",
      ),
    ],
    layout: {
      margin: { l: narrow ? 160 : 285, r: 4, t: 20, b: 2 },
      barmode: "overlay",
      xaxis: axis({ domain: [0, 0.66], range: [-0.32, 1.75], visible: false }),
      xaxis2: axis({
        domain: [0.68, 1],
        range: [-1.45, 1.45],
        showticklabels: false,
        zeroline: true,
        zerolinecolor: COLOURS.line,
        anchor: "y",
      }),
      yaxis: axis({ tickvals: y, ticktext: labels, range: [rows - 0.5, -0.5] }),
      annotations: [
        heading(0.1, "Attention", "left"),
        heading(0.68, "If absent", "left"),
        heading(1, "If present", "right"),
      ],
    },
  };
}
