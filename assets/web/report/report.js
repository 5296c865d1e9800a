// The report: its sections, which Hilum drafts and the reader edits, and what is done with it once it is signed.
/** @import { Session } from "../api.js" */
/** @import { Draft } from "./draft.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { button, fillIfChanged, find, findAll, listen, make, oneAtATime, part } from "../shell/dom.js";
import { call, download } from "../shell/server.js";
import { Signing } from "./signing.js";

/** @param {HTMLTextAreaElement} box @param {string} text */
function showText(box, text) {
  if (box.value === text) return;
  // Another tab's words come first, so the caret keeps its distance from the end.
  const fromEnd = box.value.length - box.selectionEnd;
  box.value = text;
  box.selectionStart = box.selectionEnd = Math.max(0, text.length - fromEnd);
}

export class Report {
  /**
   * @param {HTMLElement} root
   * @param {OpenStudy} study
   * @param {Pick<Session["settings"], "appendix">} settings
   * @param {(happening: "signed" | "next") => void} tell
   */
  constructor(root, study, settings, tell) {
    this.root = root;
    this.study = study;
    this.settings = settings;
    for (const draft of study.drafts) this.#bind(draft);
    const signing = new Signing(study, (frozen) => {
      for (const box of findAll(root, "textarea")) box.toggleAttribute("readonly", frozen);
    });
    const acts = {
      normal: () => study.step("normal", {}),
      sign: async () => (await signing.sign()) && tell("signed"),
      "next-study": async () => tell("next"),
      "export-pdf": () => this.#export(study.reading.reading, "pdf"),
      "export-sr": () => this.#export(study.reading.reading, "sr"),
    };
    for (const [name, act] of Object.entries(acts)) listen(part(root, name), "click", oneAtATime(act));
    const appendix = part(root, "appendix", HTMLInputElement);
    appendix.checked = settings.appendix;
    listen(appendix, "change", () => {
      settings.appendix = appendix.checked;
      call("choose", { appendix: appendix.checked });
    });
    study.on(["closing"], () => study.saveDrafts());
    study.follow(["reading"], () => this.#draw());
  }

  /** @param {Draft} draft */
  #bind(draft) {
    const { root, study } = this;
    const box = part(root, draft.section, HTMLTextAreaElement);
    const draw = () => {
      showText(box, draft.text);
      fillIfChanged(part(root, "draft-trouble"), study.drafts.find(({ trouble }) => trouble)?.trouble);
    };
    listen(box, "input", () => draft.type(box.value));
    listen(box, "blur", () => draft.save());
    draft.addEventListener("change", draw, { signal: study.signal });
    draw();
    const redraft = async () => {
      box.focus();
      if (await draft.save()) await study.step("redraft", { section: draft.section });
    };
    const title = "You have changed the reading since you typed here. This updates Hilum's sentences, and keeps yours";
    const update = button("Update", oneAtATime(redraft), { title });
    find(root, `[data-section=${draft.section}]`).append(update);
    study.follow(["reading"], () => update.toggleAttribute("hidden", !study.reading.sections[draft.section].outdated));
  }

  /** @param {string} reading @param {string} format */
  #export(reading, format) {
    return download(`report/${this.study.id}/${reading}/${format}`, { appendix: `${this.settings.appendix}` });
  }

  #state() {
    const { reading, diagnoses } = this.study;
    if (reading.signed) return `Signed by ${reading.signed.by}, ${reading.signed.when}`;
    if (reading.normal) return "Normal, unsigned";
    const decided = diagnoses.filter((id) => id in reading.findings).length;
    return diagnoses.length ? `${decided} of ${diagnoses.length} decided, unsigned` : "Unsigned";
  }

  #draw() {
    const { root, study } = this;
    const { signed, report } = study.reading;
    root.toggleAttribute("data-signed", Boolean(signed));
    fillIfChanged(part(root, "report-state"), this.#state());
    const lines = report.map(({ name, value }) =>
      make("p", {}, make("span", { className: "dim" }, `${name}: `), make("span", {}, value)),
    );
    fillIfChanged(part(root, "signed-text"), ...lines);
    // In a short panel, the conclusion comes before the technique.
    const conclusion = lines[report.findLastIndex(({ name }) => /^(Impression|Addendum)/.test(name))];
    if (conclusion?.isConnected) conclusion.scrollIntoView({ block: "nearest" });
    fillIfChanged(find(root, "[data-section=impression] span"), signed ? "Addendum" : "Impression");
    if (signed) part(root, "impression").setAttribute("placeholder", "Addendum");
    fillIfChanged(part(root, "sign"), signed ? "Add addendum" : "Sign");
    part(root, "sign").classList.toggle("primary", !signed);
    part(root, "next-study").className = signed ? "primary" : "quiet";
    part(root, "normal").toggleAttribute("disabled", Boolean(signed));
    part(root, "normal").hidden = Boolean(signed);
    part(root, "exports").hidden = !signed;
    part(root, "export-sr").hidden = !signed?.has_sr;
    const earlier = signed?.earlier.map((reading) =>
      button("Earlier report", () => this.#export(reading, "pdf"), { dataset: { reading } }),
    );
    fillIfChanged(part(root, "earlier-reports"), ...(earlier ?? []));
  }
}
