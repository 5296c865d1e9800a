// The attention graph of one diagnosis, with the measured effect of each toggle on the same row.
/** @import { Explanation } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { arrange, fill, find, make, percent } from "../shell/dom.js";

/** @typedef {NonNullable<OpenStudy["result"]>} Result */

const [HEADS_HEIGHT, ROW_HEIGHT, FEWEST_ROWS, MOST_ROWS] = [16, 17, 3, 12];
const ARCS = 8;

/** @param {number} change */
export const points = (change) =>
  Math.abs(change) < 0.005 ? "0" : `${change > 0 ? "+" : "−"}${Math.round(Math.abs(100 * change))}`;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Element[]} children */
function drawn(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/** One unit wide, with a unit for each row. @param {string} name @param {number} rows @param {Element[]} lines */
const layer = (name, rows, lines) =>
  drawn(
    "svg",
    { class: name, viewBox: `0 -0.5 1 ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    ...lines,
  );

/** @param {string} d @param {number} width @param {string} kind */
const line = (d, width, kind) => drawn("path", { d, "stroke-width": width, "data-kind": kind });

/** Between two rows. @param {number} from @param {number} to */
const bow = (from, to) => `M1 ${from}Q${Math.max(-0.8, 0.3 - 0.22 * Math.abs(from - to))} ${(from + to) / 2} 1 ${to}`;

/** From the middle of its cell. @param {HTMLElement} bar @param {number} change */
function drawEffect(bar, change) {
  const half = Math.round(100 * change) / 2;
  Object.assign(bar.style, { left: `${50 + Math.min(0, half)}%`, width: `${Math.abs(half)}%` });
}

/**
 * The nodes that fit, in the server's order. The selected sign and those on a correction's path displace the last ones.
 * @param {Explanation} explanation @param {string} selected @param {number} room
 */
function fitting({ nodes, paths }, selected, room) {
  const onPaths = [...paths.map(({ sign }) => sign), ...paths.flatMap(({ followed }) => Object.keys(followed))];
  const wanted = [...new Set([selected, ...onPaths, ...nodes])].filter((id) => nodes.includes(id)).slice(0, room);
  return nodes.filter((id) => wanted.includes(id));
}

/** The strongest sign-to-sign attention: of the selected sign, if there is one. @param {number[][]} between @param {number} selected */
function arcs(between, selected) {
  return between
    .flatMap((row, from) => row.map((weight, to) => ({ from, to, weight })))
    .filter(({ from, to }) => from !== to && (selected < 0 || from === selected))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, ARCS)
    .map(({ from, to, weight }) => line(bow(from, to), 0.6 + 6 * weight, "between"));
}

/** From each sign that was set to the signs that followed. @param {Explanation} explanation @param {string[]} shown */
function pathArcs({ paths }, shown) {
  return paths.flatMap(({ sign, followed }) =>
    Object.entries(followed)
      .filter(([id]) => shown.includes(sign) && shown.includes(id))
      .map(([id, change]) => line(bow(shown.indexOf(sign), shown.indexOf(id)), 1 + 4 * Math.abs(change), "inferred")),
  );
}

export class AttentionGraph {
  root = make("div", { className: "attention" });
  #heads = make(
    "div",
    { className: "heads" },
    make("span", {}, "Attention"),
    make("span", {}, make("span", {}, "If absent"), make("span", {}, "If present")),
  );
  #hub = make("strong", { className: "hub" });
  /** A sign keeps its row, so that a redraw cannot lose a click on it. @type {Map<string, HTMLElement>} */
  #rows = new Map();

  /** @param {OpenStudy} study */
  constructor(study) {
    this.study = study;
  }

  /** @param {Result} result @param {string} id */
  #kind({ followed_signs, withheld_signs }, id) {
    if (id in this.study.reading.edits) return "reader";
    return followed_signs.includes(id) ? "inferred" : withheld_signs.includes(id) ? "unknown" : "model";
  }

  /** @param {string} id */
  #newRow(id) {
    const bars = make("span", { className: "span" }, make("i"), make("i"));
    const row = make(
      "div",
      { dataset: { node: id }, onclick: () => this.study.selectSign(id) },
      make("span", { className: "name" }, make("span"), make("small")),
      make("span", { className: "weight" }, make("i"), make("span")),
      make("span", { className: "effects" }, make("span"), bars, make("span")),
    );
    this.#rows.set(id, row);
    return row;
  }

  /** @param {Result} result @param {Explanation} explanation @param {string} id @param {number} weight */
  #row(result, { diagnosis, effects }, id, weight) {
    const row = this.#rows.get(id) ?? this.#newRow(id);
    const [{ name, links }, kind, [ifPresent, ifAbsent]] = [result.signs[id], this.#kind(result, id), effects[id]];
    fill(find(row, ".name span"), name);
    fill(find(row, ".name small"), links[diagnosis] > 0 ? "⊕" : links[diagnosis] < 0 && "⊖");
    fill(find(row, ".weight span"), percent(weight));
    for (const [end, change] of Object.entries({ first: ifAbsent, last: ifPresent })) {
      fill(find(row, `.effects > :${end}-child`), points(change));
      drawEffect(find(row, `.span > :${end}-child`), change);
    }
    row.dataset.kind = kind;
    row.title = name;
    row.ariaCurrent = String(id === this.study.sign);
    row.style.setProperty("--node", `${7 + (kind === "unknown" ? 0 : Math.round(6 * result.outcome.signs[id]))}px`);
    return row;
  }

  /**
   * Gives the share of the attention that it shows.
   * @param {Result} result
   * @param {Explanation} explanation
   * @param {{ toDiagnosis: number[], between: number[][] | null, height: number }} choice
   */
  draw(result, explanation, { toDiagnosis, between, height }) {
    const { sign } = this.study;
    const room = Math.min(MOST_ROWS, Math.max(FEWEST_ROWS, Math.floor((height - HEADS_HEIGHT) / ROW_HEIGHT)));
    const shown = fitting(explanation, sign, room);
    const places = shown.map((id) => explanation.nodes.indexOf(id));
    const weights = places.map((place) => toDiagnosis[place]);
    const rows = shown.map((id, n) => this.#row(result, explanation, id, weights[n]));
    for (const [n, row] of rows.entries()) row.style.gridRow = `${n + 2}`;
    const middle = (shown.length - 1) / 2;
    const edges = rows.map(({ dataset: { node, kind = "" } }, n) => {
      const curve = `M0 ${n}C0.55 ${n} 0.45 ${middle} 1 ${middle}`;
      return line(curve, 0.6 + 13 * weights[n], node === sign && kind === "model" ? "selected" : kind);
    });
    const among = between && places.map((from) => places.map((to) => between[from][to]));
    this.root.style.setProperty("--rows", `${shown.length}`);
    fill(this.#hub, result.diagnoses[explanation.diagnosis].name);
    arrange(this.root, [
      this.#heads,
      ...rows,
      this.#hub,
      layer("arcs", shown.length, among ? arcs(among, shown.indexOf(sign)) : pathArcs(explanation, shown)),
      layer("edges", shown.length, edges),
    ]);
    return weights.reduce((a, b) => a + b, 0);
  }
}
