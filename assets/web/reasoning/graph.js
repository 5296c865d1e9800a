// The figure pane: what the selected diagnosis rests on, as a sentence and a graph, or one of the research tables.
/** @import { OpenStudy } from "../shell/study.js" */
/** @import { SignEditor } from "./sign-editor.js" */

import { arrange, button, fill, fillIfChanged, findAll, listen, make, part, press } from "../shell/dom.js";
import { call } from "../shell/server.js";
import { AttentionGraph } from "./attention.js";
import { RESEARCH_VIEWS } from "./research.js";

/** @typedef {{ view: string, research: boolean }} FigureChoice */

export class Graph {
  /** In em. */
  #height = 0;
  #turn = 0;

  /** @param {HTMLElement} root @param {OpenStudy} study @param {FigureChoice} choice @param {SignEditor} editor */
  constructor(root, study, choice, editor) {
    this.root = root;
    this.study = study;
    this.choice = choice;
    this.figure = part(root, "figure");
    this.caption = part(root, "figure-note");
    this.attention = new AttentionGraph(study, (sign) => {
      if (study.reading.closed) return study.selectSign(sign);
      const against = study.result?.explanation.present.includes(sign) ? "absent" : "present";
      editor.set(study.reading.edits[sign] ? "model" : against, {}, sign);
    });
    for (const tab of findAll(root, "[data-figure]")) {
      listen(tab, "click", () => this.#choose({ view: tab.dataset.figure }));
    }
    const research = part(root, "research", HTMLInputElement);
    research.checked = choice.research;
    listen(research, "change", () => {
      this.#choose({ research: research.checked, view: "attention" });
      call("choose", { research: research.checked });
    });
    const observer = new ResizeObserver(([{ contentRect }]) => {
      this.#height = contentRect.height / Number.parseFloat(getComputedStyle(this.figure).fontSize);
      if (choice.view === "attention") this.#draw();
    });
    observer.observe(this.figure);
    study.on(["closing"], () => observer.disconnect());
    study.on(["reading", "diagnosis", "sign"], () => this.#draw());
    this.#choose({});
  }

  /** @param {Partial<FigureChoice>} change */
  #choose(change) {
    const { view, research } = Object.assign(this.choice, change);
    for (const tab of findAll(this.root, "[data-figure]")) {
      press(tab, tab.dataset.figure === view);
      tab.hidden = !research;
    }
    this.#draw();
  }

  /** @param {HTMLElement | undefined} drawing @param {(Node | string)[]} caption */
  #show(drawing, ...caption) {
    const { study, figure } = this;
    arrange(figure, drawing ? [drawing] : []);
    fillIfChanged(this.caption, ...caption);
    Object.assign(figure.dataset, { revision: study.reading.revision, focus: study.diagnosis });
  }

  async #draw() {
    const { study, choice } = this;
    const { result, diagnosis } = study;
    const turn = ++this.#turn;
    if (!result) return this.#show(undefined);
    const name = make("strong", {}, `${result.diagnoses[diagnosis].name}: `);
    if (choice.view === "attention") {
      const grounds = result.explanation.grounds[diagnosis];
      if (!grounds) return this.#show(undefined, name, "It is too unlikely to be explained.");
      this.attention.draw(result, this.#height);
      return this.#show(this.attention.root, name, grounds.sentence);
    }
    const answer = await call("internals", { study: study.id, diagnosis }, { quiet: true });
    if (turn !== this.#turn || study.signal.aborted) return;
    if (answer.result) {
      const [table, caption] = RESEARCH_VIEWS[choice.view](result, answer.result, diagnosis);
      return this.#show(table, name, caption);
    }
    fill(this.figure);
    const again = button("Try again", () => this.#draw());
    fill(this.caption, make("span", { className: "warning" }, "The table could not be fetched. "), again);
  }
}
