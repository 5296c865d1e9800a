// The figure pane: fetch the explanation after each change, and draw the chosen view of it.
/** @import { Explanation } from "../api.js" */
/** @import { OpenStudy } from "../shell/study.js" */

import { arrange, button, fill, fillIfChanged, findAll, listen, make, part, percent, press } from "../shell/dom.js";
import { call } from "../shell/server.js";
import { AttentionGraph, points } from "./attention.js";

/** An empty layer or head means the mean of all. @typedef {{ view: string, layer: string, head: string, research: boolean }} FigureChoice */
/** @typedef {{ graph: AttentionGraph, height: number, result: NonNullable<OpenStudy["result"]>, explanation: Explanation, choice: FigureChoice }} Scene */

/** Of numbers, or of equally shaped arrays of them. @template Part @param {Part[]} parts @returns {Part} */
function mean(parts) {
  const [first] = parts;
  const rows = /** @type {unknown[][]} */ (parts);
  const averaged = Array.isArray(first)
    ? first.map((_, index) => mean(rows.map((row) => row[index])))
    : parts.reduce((sum, value) => sum + Number(value), 0) / parts.length;
  return /** @type {Part} */ (averaged);
}

/** @template Part @param {string} which @param {Part[]} parts */
const chosen = (which, parts) => (which === "" ? mean(parts) : parts[Math.min(parts.length - 1, Number(which))]);
/** @template Part @param {FigureChoice} choice @param {Part[][]} layers */
const pick = ({ layer, head }, layers) => chosen(head, chosen(layer, layers));

/** A table whose cells show their share. @param {string[]} columns @param {string[]} names @param {number[][]} shares @param {"shade" | "length"} className */
function chart(columns, names, shares, className) {
  const rows = shares.map((row, place) => {
    const cells = row.map((share) => {
      const cell = make("td", { className }, percent(share));
      cell.style.setProperty("--share", `${100 * share}%`);
      return cell;
    });
    return make("tr", {}, make("th", { scope: "row" }, names[place]), ...cells);
  });
  const heads = make("tr", { className: "dim" }, ...columns.map((name) => make("th", { scope: "col" }, name)));
  const table = make("table", {}, make("thead", {}, heads), make("tbody", {}, ...rows));
  return make("div", { className: "chart", tabIndex: 0 }, table);
}

/** Each gives a figure and its caption. @type {Record<string, (scene: Scene) => [HTMLElement, string]>} */
const VIEWS = {
  attention({ graph, height, result, explanation, choice }) {
    const toDiagnosis = pick(
      choice,
      explanation.layers.map((layer) => layer.to_diagnosis),
    );
    const layers = explanation.layers.flatMap((layer) => (layer.between ? [layer.between] : []));
    const between = !explanation.paths.length && Number(choice.layer) < layers.length ? pick(choice, layers) : null;
    const elsewhere = percent(1 - graph.draw(result, explanation, { toDiagnosis, between, height }));
    const note = `Attention is not explanation: see the measured change, in points. ${between ? "Dotted: sign to sign. " : ""}⊕ ⊖ catalogue link. ${elsewhere} goes elsewhere.`;
    return [graph.root, note];
  },
  question({ result, explanation, choice }) {
    const shares = pick(choice, explanation.question).map((weight) => [weight]);
    const figure = chart(["Word", "Attention"], result.model.question, shares, "length");
    return [figure, "The diagnosis's attention to the words of the question. It is the same for every study."];
  },
  experts({ result, explanation: { routing, nodes, diagnosis } }) {
    const names = [result.diagnoses[diagnosis].name, ...nodes.map((id) => result.signs[id].name)];
    const columns = ["Expert", ...routing[0].map((_, n) => `${n + 1}`)];
    return [chart(columns, names, routing, "shade"), "How the first layer shares each node among its experts."];
  },
};

/** Each correction in words, with its measured changes. @param {Scene["result"]} result @param {Explanation} explanation */
function pathLines({ signs, diagnoses }, { paths, diagnosis }) {
  return paths.map(({ sign, followed, effect }) => {
    const steps = Object.entries(followed).map(([id, change]) => `${signs[id].name} ${points(change)}`);
    const parts = [
      make("span", { className: "set" }, signs[sign].name),
      make("span", { className: "followed" }, steps.length > 0 && ` → ${steps.join(", ")}`),
      make("strong", {}, ` → ${diagnoses[diagnosis].name} ${points(effect)}`),
    ];
    return make("li", { title: "In points, for this correction on its own" }, ...parts);
  });
}

export class Graph {
  #fetching = false;
  #outdated = false;
  #revision = -1;
  #height = 0;
  #failure = "";

  /** @param {HTMLElement} root @param {OpenStudy} study @param {FigureChoice} choice */
  constructor(root, study, choice) {
    this.root = root;
    this.study = study;
    this.choice = choice;
    this.figure = part(root, "figure");
    this.attention = new AttentionGraph(study);
    for (const tab of findAll(root, "[data-figure]"))
      listen(tab, "click", () => this.#choose({ view: tab.dataset.figure }));
    for (const name of ["layer", "head"]) {
      const select = part(root, name, HTMLSelectElement);
      listen(select, "change", () => this.#choose({ [name]: select.value }));
    }
    const research = part(root, "research", HTMLInputElement);
    research.checked = choice.research;
    listen(research, "change", () => {
      this.#choose({ research: research.checked, view: "attention" });
      call("choose", { research: research.checked });
    });
    const observer = new ResizeObserver(([{ contentRect }]) => {
      this.#height = contentRect.height;
      this.#draw();
    });
    observer.observe(this.figure);
    study.on(["closing"], () => observer.disconnect());
    study.on(["prediction"], () => this.#draw());
    study.follow(
      ["reading"],
      () => (study.reading.revision !== this.#revision || !study.explanation) && this.#refresh(),
    );
    study.on(["diagnosis"], () => this.#refresh());
    study.on(["sign"], (reveal) => reveal && this.#refresh());
    this.#choose({});
  }

  /** @param {Partial<FigureChoice>} change */
  #choose(change) {
    const { view, research } = Object.assign(this.choice, change);
    for (const tab of findAll(this.root, "[data-figure]")) {
      press(tab, tab.dataset.figure === view);
      tab.hidden = !research;
    }
    part(this.root, "layer").hidden = part(this.root, "head").hidden = view === "experts";
    this.#draw();
  }

  #draw() {
    const { study, figure, choice } = this;
    const { explanation, result } = study;
    const [paths, caption] = [part(this.root, "paths"), part(this.root, "figure-note")];
    if (!explanation || !result) {
      const again = button("Try again", () => this.#refresh());
      fill(caption, ...(this.#failure ? [make("span", { className: "warning" }, this.#failure), again] : []));
      fill(paths);
      return fill(figure);
    }
    const scene = { graph: this.attention, height: this.#height, result, explanation, choice };
    const [drawing, note] = VIEWS[choice.view](scene);
    arrange(figure, [drawing]);
    fill(caption, note);
    fillIfChanged(paths, ...(choice.view === "attention" ? pathLines(result, explanation) : []));
    Object.assign(figure.dataset, { revision: this.#revision, focus: explanation.diagnosis });
  }

  /** @param {Explanation} explanation */
  #fillChoices({ layers }) {
    const counts = { layer: layers.length, head: layers[0].to_diagnosis.length };
    for (const name of /** @type {const} */ (["layer", "head"])) {
      const select = part(this.root, name, HTMLSelectElement);
      if (select.length === counts[name] + 1) continue;
      const word = name === "layer" ? "Layer" : "Head";
      const options = Array.from({ length: counts[name] }, (_, n) =>
        make("option", { value: `${n}` }, `${word} ${n + 1}`),
      );
      fill(select, make("option", { value: "" }, `All ${name}s`), ...options);
      select.value = this.choice[name];
    }
  }

  // One request at a time, and only the newest state is ever drawn.
  async #refresh() {
    const { study } = this;
    this.#outdated = true;
    if (this.#fetching) return;
    this.#fetching = true;
    while (this.#outdated) {
      await Promise.resolve(); // one step can fire several events
      this.#outdated = false;
      if (!study.result || study.signal.aborted) break;
      const request = { study: study.id, diagnosis: study.diagnosis, concept: study.sign || null };
      const { result, error } = await call("explain", request, { quiet: true });
      if (this.#outdated || study.signal.aborted) continue;
      study.explanation = result?.explanation ?? null;
      study.suggestedSides = result?.sides ?? {};
      this.#revision = result?.revision ?? -1;
      if (result) this.#fillChoices(result.explanation);
      const cause = error?.code === "offline" ? "The server did not answer." : error?.message;
      this.#failure = error ? `The graph could not be drawn. ${cause}` : "";
      study.emit("explanation");
      this.#draw();
    }
    this.#fetching = false;
  }
}
