// The figure pane: fetch the explanation after each change, and draw the chosen view of it.
/** @import { Explanation } from "./api.js" */
/** @import { Figure } from "./plots.js" */
/** @import { OpenStudy } from "./study.js" */
import { attentionFigure, points } from "./attention.js";
import { fill, findAll, listen, make, part, percent, press } from "./dom.js";
import { axis, barChart, COLOURS, clear, plain, plot } from "./plots.js";
import { call } from "./server.js";

/** An empty layer or head means the mean of all. @typedef {{ view: string, layer: string, head: string, research: boolean }} FigureChoice */
/** @typedef {{ study: OpenStudy, result: NonNullable<OpenStudy["result"]>, explanation: Explanation, choice: FigureChoice, narrow: boolean }} Scene */

const CHART_ROWS = 16;
const RESEARCH_VIEWS = ["question", "experts"];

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

/** Each gives a figure and its caption. @type {Record<string, (scene: Scene) => [Figure, string]>} */
const VIEWS = {
  attention({ study, result, explanation, choice, narrow }) {
    const toDiagnosis = pick(
      choice,
      explanation.layers.map((layer) => layer.to_diagnosis),
    );
    const layers = explanation.layers.flatMap((layer) => (layer.between ? [layer.between] : []));
    const between = !explanation.paths.length && Number(choice.layer) < layers.length ? pick(choice, layers) : null;
    const elsewhere = percent(1 - toDiagnosis.reduce((a, b) => a + b));
    const note = `Attention is not explanation: see the measured change in points. ${between ? "Dotted: sign to sign. " : ""}⊕ ⊖ catalogue link. ${elsewhere} goes elsewhere.`;
    return [attentionFigure(study, result, explanation, { toDiagnosis, between, narrow }), note];
  },
  concepts({ study, result }) {
    const { edits } = study.reading;
    const values = result.outcome.signs;
    /** @param {string} id */
    const rank = (id) => Math.max(values[id], result.model_signs[id]) + Number(id in edits);
    /** @param {string} id */
    const follows = (id) => result.followed_signs.includes(id);
    const shown = Object.keys(values).filter((id) => id in edits || follows(id) || !result.withheld_signs.includes(id));
    const ids = shown.sort((a, b) => rank(b) - rank(a)).slice(0, CHART_ROWS);
    const colours = ids.map((id) => (id in edits ? COLOURS.reader : follows(id) ? COLOURS.inferred : COLOURS.model));
    const texts = ids.map((id) =>
      id in edits
        ? `set ${Math.round(100 * values[id])}%`
        : percent(values[id]) + (follows(id) ? " inferred" : result.signs[id].skill.assessed ? "" : " unvalidated"),
    );
    const labels = ids.map((id) => `${id === study.sign ? "▶ " : ""}${result.signs[id].name}`);
    const figure = barChart(
      labels,
      ids.map((id) => values[id]),
      { ids, range: [0, 1], colours, texts },
    );
    return [figure, "Your edits, then the signs that the model rates highest. Click a bar to select it."];
  },
  question({ result, explanation, choice }) {
    const weights = pick(choice, explanation.question);
    const figure = barChart(result.model.question, weights, { texts: weights.map(percent) });
    return [figure, "The diagnosis's attention to the words of the question. It is the same for every study."];
  },
  experts({ result, explanation: { routing, nodes, diagnosis } }) {
    const names = [result.diagnoses[diagnosis].name, ...nodes.map((id) => result.signs[id].name)].slice(
      0,
      routing.length,
    );
    const colorscale = [
      [0, "#12171d"],
      [1, "#2f7fc1"],
    ];
    const x = routing[0].map((_, n) => `Expert ${n + 1}`);
    const heat = {
      type: "heatmap",
      z: routing,
      x,
      texttemplate: "%{z:.0%}",
      showscale: false,
      hoverinfo: "none",
      zmin: 0,
      xgap: 1,
      ygap: 1,
      colorscale,
    };
    const yaxis = axis({
      tickvals: names.map((_, row) => row),
      ticktext: names.map(plain),
      autorange: "reversed",
      automargin: true,
      ticks: "",
    });
    const layout = { margin: { l: 10, r: 4, t: 22, b: 2 }, xaxis: axis({ side: "top", ticks: "" }), yaxis };
    return [{ traces: [heat], layout }, "How the first layer shares each node among its experts."];
  },
};

/** Each correction in words, with its measured changes. @param {Scene["result"]} result @param {Explanation} explanation */
function pathLines({ signs, diagnoses }, { paths, diagnosis }) {
  return paths.map(({ sign, followed, effect }) => {
    const steps = Object.entries(followed).map(([id, change]) => `${signs[id].name} ${points(change)}`);
    const parts = [
      make("span", { className: "set" }, `${signs[sign].name} → `),
      make("span", { className: "followed" }, steps.length > 0 && `${steps.join(", ")} → `),
      make("strong", {}, `${diagnoses[diagnosis].name} ${points(effect)}`),
    ];
    return make("li", { title: "In points, for this correction on its own" }, ...parts);
  });
}

export class Graph {
  #fetching = false;
  #outdated = false;
  #revision = -1;

  /** @param {HTMLElement} root @param {OpenStudy} study @param {FigureChoice} choice */
  constructor(root, study, choice) {
    this.root = root;
    this.study = study;
    this.choice = choice;
    this.figure = part(root, "figure");
    for (const tab of findAll(root, "[data-figure]"))
      listen(tab, "click", () => this.#choose({ view: tab.dataset.figure }));
    for (const name of ["layer", "head"]) {
      const select = part(root, name, HTMLSelectElement);
      listen(select, "change", () => this.#choose({ [name]: select.value }));
    }
    const research = part(root, "research", HTMLInputElement);
    research.checked = choice.research;
    listen(research, "change", () => {
      const leaves = !research.checked && RESEARCH_VIEWS.includes(choice.view);
      this.#choose({ research: research.checked, view: leaves ? "attention" : choice.view });
      call("choose", { research: research.checked });
    });
    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(this.figure);
    study.on(["closing"], () => {
      observer.disconnect();
      clear(this.figure);
    });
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
      tab.hidden = !research && RESEARCH_VIEWS.includes(tab.dataset.figure ?? "");
    }
    part(this.root, "layer").hidden = part(this.root, "head").hidden = view === "concepts" || view === "experts";
    this.#draw();
  }

  async #draw() {
    const { study, figure, choice } = this;
    const { explanation, result } = study;
    if (!explanation || !result) {
      fill(part(this.root, "paths"));
      return clear(figure);
    }
    const [drawing, note] = VIEWS[choice.view]({
      study,
      result,
      explanation,
      choice,
      narrow: figure.clientWidth < 700,
    });
    const revision = this.#revision;
    part(this.root, "figure-note").textContent = note;
    fill(part(this.root, "paths"), ...(choice.view === "attention" ? pathLines(result, explanation) : []));
    await plot(figure, drawing, (id) => study.selectSign(id));
    if (!study.explanation || study.signal.aborted) clear(figure);
    Object.assign(figure.dataset, { revision, focus: explanation.diagnosis });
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
      // The numbers are painted first; the figure follows.
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      this.#outdated = false;
      if (!study.result || study.signal.aborted) break;
      const request = { study: study.id, diagnosis: study.diagnosis, concept: study.sign || null };
      const { result, error } = await call("explain", request, { quiet: true });
      if (this.#outdated || study.signal.aborted) continue;
      study.explanation = result?.explanation ?? null;
      study.suggestedSides = result?.sides ?? {};
      this.#revision = result?.revision ?? -1;
      if (result) this.#fillChoices(result.explanation);
      else part(this.root, "figure-note").textContent = `The graph could not be drawn. ${error.message}`;
      study.emit("explanation");
      await this.#draw();
    }
    this.#fetching = false;
  }
}
