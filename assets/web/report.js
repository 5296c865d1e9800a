// The impression, signing, addenda and report downloads.
/** @import { OpenStudy } from "./study.js" */
import { button, fill, listen, make, oneAtATime, part } from "./dom.js";
import { confirmed, notify } from "./messages.js";
import { download } from "./server.js";

export class Report {
  /** @param {HTMLElement} root @param {OpenStudy} study @param {(happening: "signed" | "next") => void} tell */
  constructor(root, study, tell) {
    this.root = root;
    this.study = study;
    this.tell = tell;
    this.box = part(root, "impression", HTMLTextAreaElement);
    const { draft } = study;
    listen(this.box, "input", () => draft.type(this.box.value));
    listen(this.box, "blur", () => draft.save());
    draft.addEventListener("change", () => this.#drawDraft(), { signal: study.signal });
    listen(
      part(root, "sign"),
      "click",
      oneAtATime(() => this.#sign()),
    );
    listen(part(root, "next-study"), "click", () => tell("next"));
    for (const format of ["pdf", "sr"]) {
      listen(
        part(root, `export-${format}`),
        "click",
        oneAtATime(() => this.#export(study.reading.reading, format)),
      );
    }
    study.on(["closing"], () => draft.save());
    study.follow(["reading"], () => this.#draw());
    this.#drawDraft();
  }

  /** @param {string} reading @param {string} format */
  #export(reading, format) {
    return download(`report/${this.study.id}/${reading}/${format}`);
  }

  #drawDraft() {
    const { box } = this;
    const { text, trouble } = this.study.draft;
    part(this.root, "draft-trouble").textContent = trouble;
    if (box.value === text) return;
    // Another tab's words come first, so the caret keeps its distance from the end.
    const fromEnd = box.value.length - box.selectionEnd;
    box.value = text;
    box.selectionStart = box.selectionEnd = Math.max(0, text.length - fromEnd);
  }

  #undecided() {
    return (this.study.result?.ranked ?? []).filter((id) => !(id in this.study.reading.findings)).length;
  }

  #draw() {
    const { root, study } = this;
    const { signed, report } = study.reading;
    const { result } = study;
    root.toggleAttribute("data-signed", Boolean(signed));
    const total = result?.ranked.length ?? 0;
    part(root, "report-state").textContent = signed
      ? `Signed by ${signed.by}, ${signed.when}. Locked`
      : `${total - this.#undecided()} of ${total} decided, unsigned`;
    const lines = report.map(({ name, value }) =>
      make("p", {}, make("span", { className: "dim" }, `${name}: `), value),
    );
    const conflicts = signed ? [] : (result?.conflicts ?? []).map((text) => make("p", { className: "warning" }, text));
    // Left alone when nothing changed, so that a selection in it survives.
    const text = make("div", {}, ...conflicts, ...lines);
    if (!text.isEqualNode(part(root, "signed-text").firstChild)) fill(part(root, "signed-text"), text);
    this.box.placeholder = signed ? "Addendum" : "Impression";
    part(root, "sign").textContent = signed ? "Add addendum" : "Sign";
    part(root, "exports").hidden = !signed;
    part(root, "normal").hidden = true;
    part(root, "export-sr").hidden = !signed?.has_sr;
    const earlier = signed?.earlier.map((reading) => button("Earlier report", () => this.#export(reading, "pdf")));
    fill(part(root, "earlier-reports"), ...(earlier ?? []));
  }

  // What is signed is what was on the screen when the question was asked. If anything changes meanwhile, the server refuses.
  async #sign() {
    const { study } = this;
    const { draft } = study;
    const text = draft.text;
    const adding = Boolean(study.reading.signed);
    if (!text.trim())
      return notify(adding ? "Write the addendum first." : "Write an impression before signing.", "note");
    if (!(await draft.save())) return draft.trouble && notify("Nothing was signed, because the text is not saved yet.");
    await study.settled();
    const { revision, label, films: listed } = study.reading;
    const request = { revision, text, draft_revision: draft.revision };
    const films = listed.map((film) => film.sha256);
    if (!adding && !(await Promise.all(films.map((film) => study.shownFilms.get(film)))).every(Boolean)) {
      return study.signal.aborted || notify("A film of this study is not on the screen, so it cannot be signed.");
    }
    if (draft.text !== text || study.signal.aborted) return;
    const open = this.#undecided();
    const rest = open ? ` The ${open} diagnoses that you have not decided will not become findings.` : "";
    const contradictions = (study.result?.conflicts ?? []).map((text) => `\n\n⚠ ${text}`).join("");
    const question = adding
      ? `Add this addendum to the report of ${label}? It cannot be changed.`
      : `Sign and lock the reading of ${label}?${rest}${contradictions}`;
    if (!(await confirmed(question, adding ? "Add" : "Sign"))) return;
    this.box.readOnly = true;
    const { result } = await (adding ? study.step("addendum", request) : study.step("sign", { ...request, films }));
    this.box.readOnly = false;
    if (result) this.tell("signed");
  }
}
