// The patient's earlier studies: their list, and the report and changes of the one that is open.
/** @import { Commands } from "../shell/server.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { arrange, button, fill, listen, make, part, percent, press } from "../shell/dom.js";
import { notify } from "../shell/messages.js";
import { call } from "../shell/server.js";

/** @typedef {Commands["open_prior"]["reply"]["prior"]} Prior */

/** Fires `change` when another prior, or none, is open. */
export class Priors extends EventTarget {
  /** @type {Prior | null} */
  open = null;
  #wanted = "";
  #last = "";
  /** What the open prior's report and changes rest on. */
  #basis = "";
  #turn = 0;
  /** @type {Map<string, HTMLElement>} */
  #buttons = new Map();

  /** @param {HTMLElement} root @param {OpenStudy} study */
  constructor(root, study) {
    super();
    this.root = root;
    this.study = study;
    const more = part(root, "prior-more");
    listen(more, "click", () => {
      more.ariaExpanded = String(more.ariaExpanded !== "true");
      fill(more, more.ariaExpanded === "true" ? "Less" : "More");
    });
    this.#drawList();
    study.on(["reading"], () => this.#catchUp());
  }

  get #listed() {
    return this.study.reading.priors;
  }

  toggle() {
    const usual = this.#listed.find(({ study }) => study === this.#last) ?? this.#listed.find(({ images }) => images);
    const chosen = usual ?? this.#listed[0];
    if (!chosen) return notify("This patient has no earlier study here.", "note", this.study.signal);
    return this.show(this.#wanted ? "" : chosen.study);
  }

  /** @param {number} places 1 for the next older one */
  move(places) {
    if (!this.#wanted) return this.toggle();
    const next = this.#listed[this.#listed.findIndex(({ study }) => study === this.#wanted) + places];
    return next && this.show(next.study);
  }

  /** Looking at a prior is logged. @param {string} id */
  async show(id) {
    const [turn, { study }] = [++this.#turn, this];
    this.#wanted = id;
    this.#basis = this.#basisNow();
    const answer = id ? await call("open_prior", { study: study.id, prior: id }, { quiet: true }) : null;
    if (turn !== this.#turn || study.signal.aborted) return;
    if (answer?.error) {
      const { code, message } = answer.error;
      notify(
        `The prior could not be opened. ${code === "offline" ? "The server did not answer." : message}`,
        "error",
        study.signal,
      );
    } else {
      this.open = answer && { ...answer.result.prior, date: this.#when(id) || answer.result.prior.date };
    }
    this.#wanted = this.open?.study ?? "";
    this.#last = this.#wanted || this.#last;
    this.#basis = this.#basisNow();
    this.#drawList();
    this.#buttons.get(this.#wanted)?.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.#drawPane();
    study.priorMeasurements = this.open?.measurements ?? [];
    this.dispatchEvent(new Event("change"));
    if (answer?.result) study.sync(); // the report's comparison now names it
  }

  /** With its time, where the patient has several on that day. @param {string} id */
  #when(id) {
    const { date = "", time = "" } = this.#listed.find(({ study }) => study === id) ?? {};
    return this.#listed.some((other) => other.study !== id && other.date === date) ? `${date} ${time}`.trim() : date;
  }

  #basisNow() {
    const { model, hidden, films } = this.study.reading;
    return JSON.stringify([
      model,
      hidden,
      films,
      this.#when(this.#wanted),
      this.#listed.find(({ study }) => study === this.#wanted),
    ]);
  }

  #catchUp() {
    const arrived = this.#listed.filter(({ study }) => !this.#buttons.has(study));
    if (arrived.length) {
      const dates = arrived.map(({ date }) => date).join(", ");
      notify(
        `${this.study.reading.label} has a further prior: ${dates}. It is listed above the films.`,
        "note",
        this.study.signal,
      );
    }
    this.#drawList();
    if (!this.#wanted) return;
    if (!this.#buttons.has(this.#wanted)) this.show("");
    else if (this.#basis !== this.#basisNow()) this.show(this.#wanted);
  }

  #drawList() {
    const known = this.#buttons;
    this.#buttons = new Map();
    for (const { study, interval, projections, images, signed } of this.#listed) {
      const date = this.#when(study);
      const choose = () => this.show(study === this.open?.study ? "" : study);
      const choice = known.get(study) ?? button("", choose, { dataset: { prior: study } });
      if (choice.textContent !== date) fill(choice, date);
      const facts = [interval, projections, signed ? "signed" : "not signed", images ? "" : "images removed"];
      choice.title = facts.filter(Boolean).join(", ");
      choice.ariaLabel = `Prior of ${date}, ${choice.title}`;
      press(choice, study === this.open?.study);
      this.#buttons.set(study, choice);
    }
    arrange(part(this.root, "priors"), [...this.#buttons.values()]);
    const count = this.#buttons.size;
    fill(part(this.root, "priors-count"), `${count || "No"} prior${count === 1 ? "" : "s"}`);
    part(this.root, "priors-count").classList.toggle("dim", !count);
  }

  #drawPane() {
    const { open, root, study } = this;
    part(root, "prior-pane").hidden = !open;
    fill(
      part(root, "prior-title"),
      open && `Prior of ${open.date}, ${open.interval}`,
      open && !open.films.length && ". Its images were removed",
    );
    const reports = (open?.reports ?? []).flatMap(({ by, when, lines }) => [
      // The impression is what a reader looks for first.
      ...lines
        .toSorted((one, other) => Number(other.name === "Impression") - Number(one.name === "Impression"))
        .map(({ name, value }) => make("p", {}, make("strong", {}, `${name}: `), value)),
      make("p", { className: "dim" }, `Signed by ${by}, ${when}`),
    ]);
    fill(
      part(root, "prior-report"),
      ...reports,
      open && !reports.length && make("p", { className: "dim" }, "It has no signed report here."),
    );
    const changes = (open?.changes ?? []).map(({ concept, name, before, now, direction }) => {
      const text = `${direction === "higher" ? "▲" : "▼"} ${name} ${percent(before)} → ${percent(now)}`;
      const title = `The model rates this sign clearly ${direction} than on the prior`;
      return make(
        "li",
        {},
        button(text, () => study.selectSign(concept), { title, dataset: { change: concept, direction } }),
      );
    });
    fill(part(root, "prior-changes"), ...changes);
    fill(part(root, "prior-note"), changes.length > 0 && "The model, then → now. ", open?.note);
  }
}
