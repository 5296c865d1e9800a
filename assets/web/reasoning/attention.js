// The graph: this patient's signs, the diagnoses that they bear on, and edges as wide as their share of the attention.
/** @import { OpenStudy } from "../shell/study.js" */
import { arrange, fill, find, listen, make, percent } from "../shell/dom.js";

/** @typedef {NonNullable<OpenStudy["result"]>} Result */

const [ROW_HEIGHT, FEWEST_ROWS, MOST_ROWS] = [1.6, 3, 12]; // the height is in em
const ROWS_FOR_A_DIAGNOSIS = 1.7;
const WIDEST_EDGE = 14;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Element[]} children */
function drawn(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/** One unit wide and one high. @param {string} name */
const layer = (name) =>
  drawn("svg", { class: name, viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });

/** The height of a node's middle. @param {string[]} column @param {string} id */
const middle = (column, id) => (column.indexOf(id) + 0.5) / column.length;

/** Those that were there keep their order, so that a node stays under the pointer. @param {string[]} before @param {string[]} wanted */
const steadied = (before, wanted) => [...new Set([...before.filter((id) => wanted.includes(id)), ...wanted])];

export class AttentionGraph {
  /** @type {Map<string, HTMLElement>} */
  #nodes = new Map();
  /** @type {string[]} */
  #signs = [];
  #drawnFor = "";
  #arcs = layer("arcs");
  #edges = layer("edges");
  #signColumn = make("div", { className: "signs" });
  #diagnosisColumn = make("div", { className: "diagnoses" });
  root = make("div", { className: "attention" }, this.#arcs, this.#signColumn, this.#edges, this.#diagnosisColumn);

  /** @param {OpenStudy} study @param {(sign: string) => void} toggle */
  constructor(study, toggle) {
    this.study = study;
    this.toggle = toggle;
    // A double click is one deliberate act. Its second click would take the first back.
    this.root.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
  }

  /** @param {"sign" | "diagnosis"} kind @param {string} id */
  #node(kind, id) {
    const known = this.#nodes.get(`${kind} ${id}`);
    if (known) return known;
    const { study } = this;
    const parts = ["name", "value", "share"].map((className) => make("span", { className }));
    const node = make("button", { type: "button", dataset: { [kind === "sign" ? "node" : "hub"]: id } }, ...parts);
    if (kind === "sign") parts[2].before(make("i"));
    listen(node, "click", () => (kind === "sign" ? this.toggle(id) : study.selectDiagnosis(id)));
    for (const name of /** @type {const} */ (["pointerenter", "focus"])) {
      listen(node, name, () => study.emit("pointing", { [kind]: id }));
    }
    for (const name of /** @type {const} */ (["pointerleave", "blur"]))
      listen(node, name, () => study.emit("pointing"));
    this.#nodes.set(`${kind} ${id}`, node);
    return node;
  }

  /** @param {Result} result @param {string} id */
  #signNode(result, id) {
    const { study } = this;
    const node = this.#node("sign", id);
    const [edit, value, { name }] = [study.reading.edits[id], result.outcome.signs[id], result.signs[id]];
    const place = result.explanation.places[id];
    const share = result.explanation.grounds[study.diagnosis]?.reasons.find(({ sign }) => sign === id)?.share;
    const followed = result.followed_signs.includes(id);
    node.dataset.kind = edit ? "reader" : followed ? "inferred" : "model";
    node.dataset.share = `${share ?? 0}`;
    node.classList.toggle("faint", !result.explanation.present.includes(id));
    node.ariaCurrent = String(id === study.sign);
    const stated = edit && edit.setting !== "graded" && edit.setting.replace("_", " ");
    const withheld = !edit && !followed && result.withheld_signs.includes(id);
    const number = result.measured[id] ?? (stated || (withheld ? "" : percent(value)));
    fill(find(node, ".name"), name, place && make("small", {}, ` ${place}`));
    fill(find(node, ".value"), number);
    fill(find(node, ".share"), share && percent(share));
    const action = edit
      ? "give it back to the model"
      : `set it ${result.explanation.present.includes(id) ? "absent" : "present"}`;
    node.title = `${[name, place, number].filter(Boolean).join(", ")}. Click to ${action}.`;
    return node;
  }

  /** @param {Result} result @param {string} id */
  #diagnosisNode(result, id) {
    const node = this.#node("diagnosis", id);
    const [now, before] = [percent(result.outcome.diagnoses[id]), percent(result.model_diagnoses[id])];
    const from = now !== before && !result.withheld_originals.includes(id) ? `${before} →\n` : "";
    node.ariaCurrent = String(id === this.study.diagnosis);
    node.dataset.flag = result.outcome.flags[id] ?? "";
    node.title = result.diagnoses[id].name;
    fill(find(node, ".name"), result.diagnoses[id].name);
    fill(find(node, ".value"), !result.withheld_diagnoses.includes(id) && from + now);
    return node;
  }

  /** @param {Result} result @param {string[]} diagnoses */
  #drawLines({ explanation }, diagnoses) {
    const { study } = this;
    const signs = this.#signs;
    const edges = diagnoses.flatMap((diagnosis) =>
      explanation.grounds[diagnosis].reasons
        .filter(({ sign }) => signs.includes(sign))
        .map(({ sign, share, lowers }) => {
          const [from, to] = [middle(signs, sign), middle(diagnoses, diagnosis)];
          return drawn("path", {
            d: `M0 ${from}C0.5 ${from} 0.5 ${to} 1 ${to}`,
            "stroke-width": WIDEST_EDGE * share,
            "data-edge": `${sign} ${diagnosis}`,
            "data-kind": lowers ? "lowers" : (this.#node("sign", sign).dataset.kind ?? ""),
            "aria-current": String(diagnosis === study.diagnosis),
          });
        }),
    );
    const arcs = explanation.paths.flatMap(({ sign, followed }) =>
      Object.entries(followed)
        .filter(([other]) => signs.includes(sign) && signs.includes(other))
        .map(([other, change]) => {
          const [from, to] = [middle(signs, sign), middle(signs, other)];
          const d = `M1 ${from}C-0.2 ${from} -0.2 ${to} 1 ${to}`;
          return drawn("path", { d, "stroke-width": 1 + 3 * Math.abs(change), "data-kind": "inferred" });
        }),
    );
    this.#edges.replaceChildren(...edges);
    this.#arcs.replaceChildren(...arcs);
  }

  /** @param {Result} result @param {number} height in em */
  draw(result, height) {
    const { study } = this;
    const { grounds } = result.explanation;
    const rows = Math.max(FEWEST_ROWS, Math.min(MOST_ROWS, Math.floor(height / ROW_HEIGHT)));
    const others = result.leading.filter((id) => id !== study.diagnosis && grounds[id]);
    const fitting = [study.diagnosis, ...others].slice(0, Math.floor(rows / ROWS_FOR_A_DIAGNOSIS));
    const ownSigns = grounds[study.diagnosis].nodes;
    const wanted = [...new Set([...ownSigns, ...fitting.map((id) => grounds[id].nodes[0])])].slice(0, rows);
    const diagnoses = study.diagnoses.filter((id) => fitting.includes(id) && wanted.includes(grounds[id].nodes[0]));
    const isUnderHand = this.#drawnFor === study.diagnosis || this.root.matches(":hover");
    this.#signs = steadied(isUnderHand ? this.#signs : [], wanted);
    this.#drawnFor = study.diagnosis;
    arrange(
      this.#signColumn,
      this.#signs.map((id) => this.#signNode(result, id)),
    );
    arrange(
      this.#diagnosisColumn,
      diagnoses.map((id) => this.#diagnosisNode(result, id)),
    );
    this.#drawLines(result, diagnoses);
    this.root.style.setProperty("--rows", `${Math.max(this.#signs.length, ROWS_FOR_A_DIAGNOSIS * diagnoses.length)}`);
  }
}
