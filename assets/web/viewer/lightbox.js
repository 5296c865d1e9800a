// Which films hang where: the study's own, or one of them beside a prior's, or one alone in the whole window.
/** @import { FilmView } from "../api.js" */
/** @import { Measurements } from "./measurements.js" */
/** @import { Prior } from "./priors.js" */
/** @import { OpenStudy } from "../shell/study.js" */
/** @import { Tools } from "./viewer.js" */
import { arrange, button, oneAtATime } from "../shell/dom.js";
import { Link } from "./film.js";
import { Frame } from "./frame.js";

const VIEWS = /** @type {const} */ (["frontal", "lateral"]);
const LEAVE_OUT = "leave_out";

/** Fires `change`. */
export class Lightbox extends EventTarget {
  /** @type {Frame[]} */
  own = [];
  /** @type {Frame[]} */
  earlier = [];
  /** The one that keys act on. @type {Frame | undefined} */
  active;
  /** Of the study's films and the prior's, these two hang side by side. @type {{ own?: Frame, earlier?: Frame }} */
  pair = {};
  /** @type {"" | "one" | "pair"} */
  enlarged = "";
  linked = true;
  inverted = false;
  /** @type {Link | undefined} */
  #link;
  /** @type {Prior | null} */
  #prior = null;

  /** @param {HTMLElement} root @param {OpenStudy} study @param {Tools} tools @param {Measurements} measurements */
  constructor(root, study, tools, measurements) {
    super();
    this.root = root;
    this.study = study;
    this.tools = tools;
    this.measurements = measurements;
    study.follow(["reading"], () => this.#hangOwn());
    study.on(["closing"], () => {
      for (const frame of this.frames) frame.close();
    });
  }

  get frames() {
    return [...this.own, ...this.earlier];
  }

  get visible() {
    return this.frames.filter(({ figure }) => !figure.hidden);
  }

  /** @param {Lightbox["enlarged"]} enlarged */
  enlarge(enlarged) {
    if (enlarged === this.enlarged || (enlarged && !this.active)) return;
    this.enlarged = enlarged;
    this.#layOut();
  }

  toggleEnlarged() {
    this.enlarge(this.enlarged === "one" ? "" : "one");
    this.active?.focus();
  }

  nextFilm() {
    const { own, pair } = this;
    this.active = own[(own.indexOf(pair.own ?? own[0]) + 1) % own.length] ?? this.active;
    if (own.length) this.#pairUp(this.active);
    this.active?.focus();
  }

  /** @param {boolean} linked */
  link(linked) {
    const { own, earlier } = this.pair;
    this.linked = linked;
    this.#link?.end();
    this.#link = linked && own && earlier ? new Link(own.film, earlier.film) : undefined;
    this.#changed();
  }

  /** @param {boolean} inverted */
  invert(inverted) {
    this.inverted = inverted;
    for (const { film } of this.frames) film.setTone({ inverted });
    this.#changed();
  }

  /** Measurements stay. */
  reset() {
    for (const { film } of this.frames) {
      film.setView({ zoom: 1, centre: [0.5, 0.5] });
      film.setTone({ level: 0.5, window: 1 });
    }
    this.invert(false);
    this.link(this.linked);
  }

  /** @param {Prior | null} prior */
  hangPrior(prior) {
    const [films, before] = [prior?.films ?? [], this.earlier];
    this.#prior = prior;
    this.earlier = this.#match(before, prior?.study ?? "", films);
    const added = this.earlier.filter((frame) => !before.includes(frame));
    const options = films.map(({ sha256, view }, index) => ({
      value: sha256,
      text: [view, `${index + 1}/${films.length}`].filter(Boolean).join(" "),
    }));
    for (const [index, { sha256, name, label, view }] of films.entries()) {
      const menu = {
        title: "Film of the prior",
        options: films.length > 1 ? options : [],
        value: sha256,
        disabled: false,
      };
      this.earlier[index].describe({ name, label, view, prior: true, warnings: [] });
      this.earlier[index].offer(menu, async (value) => {
        this.active = this.earlier.find(({ source }) => source.sha256 === value);
        this.#pairUp(this.pair.own, this.active);
        return false; // each frame's menu goes on naming its own film
      });
    }
    if (added.length && this.enlarged) this.enlarged = "pair";
    if (!films.length && this.enlarged) this.enlarged = "one";
    this.#pairUp(
      this.pair.own,
      this.earlier.find((frame) => frame === this.pair.earlier),
    );
    this.#load(added);
  }

  #hangOwn() {
    const { films } = this.study.reading;
    const hanging = () => String(this.own.map(({ source, caption }) => [source.sha256, caption.view]));
    const [before, hung] = [this.own, hanging()];
    this.own = this.#match(before, this.study.id, films);
    const added = this.own.filter((frame) => !before.includes(frame));
    for (const [index, film] of films.entries()) this.#describe(this.own[index], film);
    // A film that arrives must be seen, also where there is room for only one.
    this.active = added[0] ?? this.active;
    if (hung !== hanging()) this.#pairUp(added[0] ?? this.own.find((frame) => frame === this.pair.own) ?? this.own[0]);
    this.#load(this.own.filter((frame) => added.includes(frame) || frame.source.failure));
  }

  /** @param {Frame} frame @param {FilmView} film */
  #describe(frame, { sha256, name, label, time, view, refusal, left_out, can_leave_out, shutter, notes }) {
    const { study } = this;
    const warnings = [refusal && `Not used: ${refusal}.`, ...notes].filter(Boolean);
    const options = view ? VIEWS.map((value) => ({ value: `${value}`, text: `Used as ${value}` })) : [];
    if (can_leave_out) options.push({ value: LEAVE_OUT, text: "Leave out" });
    const menu = {
      title: "The model decided this view from the pixels. A correction is logged",
      options,
      value: view ?? "",
      disabled: study.reading.closed,
    };
    frame.describe({ name, label: label || time, view, prior: false, warnings });
    frame.offer(menu, async (value) => {
      const chosen = /** @type {typeof VIEWS[number]} */ (value);
      const step =
        value === LEAVE_OUT
          ? study.step("leave_out", { film: sha256 })
          : study.step("correct_view", { film: sha256, view: chosen });
      return !(await step).error;
    });
    const acts = [];
    if (left_out && !study.reading.closed) {
      acts.push(
        button(
          "Put back",
          oneAtATime(() => study.step("leave_out", { film: sha256, leave: false })),
        ),
      );
    }
    if (shutter !== "none") {
      const lift = shutter !== "lifted";
      const move = oneAtATime(() => study.step("move_shutter", { film: sha256, lift }));
      acts.push(
        button(lift ? "Lift the shutter" : "Lower the shutter", move, { title: "For every reader, and logged" }),
      );
    }
    frame.offerActs(acts);
  }

  /**
   * A film that is there already keeps its frame, and with it its window and zoom.
   * @param {Frame[]} known @param {string} study @param {{ sha256: string }[]} films
   */
  #match(known, study, films) {
    const frames = films.map(
      ({ sha256 }) =>
        known.find(({ source }) => source.study === study && source.sha256 === sha256) ?? this.#newFrame(study, sha256),
    );
    for (const frame of known) if (!frames.includes(frame)) frame.close();
    return frames;
  }

  /** @param {string} study @param {string} sha256 */
  #newFrame(study, sha256) {
    const frame = new Frame(this.root, study, sha256, this.tools, this.measurements);
    frame.film.setTone({ inverted: this.inverted });
    frame.addEventListener("active", () => this.#activate(frame));
    frame.addEventListener("enlarge", () => this.toggleEnlarged());
    frame.addEventListener("retry", () => this.#load(this.frames.filter(({ source }) => source.failure)));
    frame.addEventListener("marks", () => this.#changed());
    return frame;
  }

  /** @param {Frame | undefined} frame */
  #activate(frame) {
    this.active = frame;
    if (frame && !frame.caption.prior) this.pair.own = frame;
    for (const each of this.frames) each.figure.toggleAttribute("data-active", each === frame);
  }

  /** A preview is not enough to sign on. @param {Frame[]} frames */
  #load(frames) {
    const loaded = Frame.load(frames);
    for (const { source } of frames.filter((frame) => this.own.includes(frame))) {
      this.study.shownFilms.set(
        source.sha256,
        loaded.then(() => source.isFull),
      );
    }
  }

  /** @param {Frame} [own] @param {Frame} [chosen] the prior's film; by default, one of the same view */
  #pairUp(own, chosen) {
    // Before a first read, or after a refusal, the model has named no view. But both lists start with the frontal.
    const match = own?.caption.view
      ? this.earlier.find(({ caption }) => caption.view === own.caption.view)
      : this.earlier[this.own.indexOf(own ?? this.own[0])];
    const earlier = chosen ?? match ?? this.earlier[0];
    const alike = earlier === match || !earlier?.caption.view;
    const changed = own !== this.pair.own || earlier !== this.pair.earlier;
    this.pair = { own, earlier };
    if (changed && own && earlier && alike) earlier.film.setView(own.film.view);
    if (changed) this.link(alike);
    this.#layOut();
  }

  #layOut() {
    const [{ root, frames, pair }, focused, prior] = [this, document.activeElement, this.#prior];
    const offered = pair.earlier ? frames.filter((frame) => frame === pair.own || frame === pair.earlier) : this.own;
    const active = offered.find((frame) => frame === this.active) ?? pair.own ?? pair.earlier;
    const shown = this.enlarged === "one" && active ? [active] : offered;
    const today = this.study.reading.facts.find(({ name }) => name === "Date")?.value ?? "";
    const hadFocus = root.contains(focused);
    this.#activate(active);
    for (const frame of frames) {
      frame.figure.hidden = !shown.includes(frame);
      if (frame.figure.hidden) frame.marks.cancel();
      if (frame.caption.prior) frame.date(`PRIOR ${prior?.date} · ${prior?.interval}`);
      else frame.date(prior ? `CURRENT ${today}` : "");
    }
    arrange(
      root,
      frames.map(({ figure }) => figure),
    );
    root.dataset.count = String(shown.length);
    root.style.setProperty(
      "--columns",
      String(shown.length < 4 ? shown.length || 1 : Math.ceil(Math.sqrt(shown.length))),
    );
    if (!shown.some(({ source }) => source.sha256 === this.measurements.current?.film)) this.measurements.select("");
    this.#changed();
    if (hadFocus && (focused !== document.activeElement || !focused?.checkVisibility())) active?.focus();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
