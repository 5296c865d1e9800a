// The report: its sections, which Hilum drafts and the reader edits, and what is done with it once it is signed.
/** @import { Session } from "../api.js" */
/** @import { Draft } from "./draft.js" */
/** @import { FindingForm } from "./finding-form.js" */
/** @import { OpenStudy } from "../shell/study.js" */
import { button, fillIfChanged, find, findAll, listen, make, oneAtATime, part, press } from "../shell/dom.js";
import { call, download } from "../shell/server.js";
import { showKey } from "./case-key.js";
import { FindingList } from "./finding-list.js";
import { Macros } from "./macros.js";
import { PriorFindings } from "./prior-findings.js";
import { Signing } from "./signing.js";
import { showText } from "./text-box.js";

export class Report {
  /**
   * @param {HTMLElement} root
   * @param {OpenStudy} study
   * @param {FindingForm} form
   * @param {Pick<Session["settings"], "appendix" | "macros">} settings
   * @param {(happening: "signed" | "next") => void} tell
   */
  constructor(root, study, form, settings, tell) {
    this.root = root;
    this.study = study;
    this.settings = settings;
    for (const draft of study.drafts) this.#bind(draft);
    new FindingList(root, study, form);
    showKey(part(root, "report-extra"), study);
    new Macros(root, study, settings);
    this.priorFindings = new PriorFindings(part(root, "prior-findings"), study);
    const signing = new Signing(study, (frozen) => {
      for (const box of findAll(root, "textarea")) box.toggleAttribute("readonly", frozen);
    });
    const acts = {
      normal: () => study.step("normal", {}),
      "declare-critical": () => study.step("declare_critical", { critical: !study.reading.declared_critical }),
      sign: async () => !this.#isExercise && (await signing.sign()) && tell("signed"),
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
    listen(box, "input", () => draft.type(box.value, box.selectionEnd));
    listen(box, "blur", () => draft.save());
    draft.addEventListener("change", draw, { signal: study.signal });
    draw();
  }

  /** @param {string} reading @param {string} format */
  #export(reading, format) {
    return download(`report/${this.study.id}/${reading}/${format}`, { appendix: `${this.settings.appendix}` });
  }

  get #isExercise() {
    return (this.study.reading.case?.use ?? "demo") !== "demo";
  }

  #state() {
    const { reading } = this.study;
    const amended = reading.report.some(({ name }) => name.startsWith("Addendum"));
    if (reading.signed) return `${amended ? "Amended. " : ""}Signed by ${reading.signed.by}, ${reading.signed.when}`;
    if (this.#isExercise) return reading.closed ? "Case finished" : "A case, which is not signed";
    if (reading.critical.length) return "Critical, unsigned";
    return reading.normal ? "Normal, unsigned" : "Unsigned";
  }

  #draw() {
    const { root, study } = this;
    const { signed, closed, report } = study.reading;
    const stage = study.reading.case?.stage;
    root.toggleAttribute("data-signed", Boolean(signed));
    fillIfChanged(part(root, "report-state"), this.#state());
    const lines = report.map(({ name, value }) =>
      make("p", {}, make("span", { className: "dim" }, `${name}: `), make("span", {}, value)),
    );
    // In a short panel the addenda and the impression must be in sight, so they come first.
    const places = report.map(({ name }) =>
      ["Addendum", "Critical", "Impression"].findIndex((start) => name.startsWith(start)),
    );
    const leading = lines
      .filter((_, at) => places[at] === 0)
      .reverse()
      .concat(lines.filter((_, at) => places[at] > 0));
    fillIfChanged(part(root, "signed-text"), ...new Set([...leading, ...lines]));
    part(root, "declare-critical").hidden = Boolean(signed) || this.#isExercise;
    part(root, "sign").hidden = this.#isExercise;
    press(part(root, "declare-critical"), study.reading.declared_critical);
    fillIfChanged(find(root, "[data-section=impression] span"), signed ? "Addendum" : "Impression");
    if (signed) part(root, "impression").setAttribute("placeholder", "Addendum");
    fillIfChanged(part(root, "sign"), signed ? "Add addendum" : "Sign");
    part(root, "sign").classList.toggle("primary", !signed);
    part(root, "next-study").className = signed || (this.#isExercise && stage === "done") ? "primary" : "quiet";
    part(root, "normal").toggleAttribute("disabled", closed);
    part(root, "normal").hidden = closed;
    part(root, "exports").hidden = !signed;
    part(root, "export-sr").hidden = !signed?.has_sr;
    const earlier = signed?.earlier.map((reading) =>
      button("Earlier report", () => this.#export(reading, "pdf"), { dataset: { reading } }),
    );
    fillIfChanged(part(root, "earlier-reports"), ...(earlier ?? []));
  }
}
