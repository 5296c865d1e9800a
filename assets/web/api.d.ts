// Generated from app/server by `npm run types`.

export type Nothing = Record<string, never>;
export type View = "frontal" | "lateral";
/**
 * What a display shutter hides.
 */
export type Shutter = "none" | "over_border" | "over_anatomy" | "lifted";
export type Origin = "model" | "reader" | "inferred";
export type Flag = "likely" | "possible";
export type Setting = "present" | "absent" | "graded" | "cannot_assess" | "model";
export type State = "present" | "possible" | "absent" | "cannot_assess";
export type Use = "measure" | "study" | "teaching" | "demo";
export type Scope = "current" | "unsigned" | "signed";
export type AlertKind = "details" | "late_film" | "withdrawn_film" | "moved_prior";
export type Order = "added" | "urgency";
export type Tier = "critical" | "urgent" | "routine" | "likely_normal";
export type Section = "indication" | "technique" | "comparison" | "findings" | "impression" | "recommendation";
export type Role = "reader" | "lead" | "auditor";
export type Status = "new" | "opened" | "signed" | "refused" | "done";
/**
 * Where a millimetre of `Header.spacing_mm` lies.
 */
export type SpacingKind = "detector" | "calibrated" | "unknown";

export interface Api {
  commands: {
    add_example: {
      request: Nothing;
      reply: IntakeReply;
    };
    addendum: {
      request: Addendum;
      reply: StepReply;
    };
    ahead: {
      request: Listing;
      reply: Ahead;
    };
    amend: {
      request: Amend;
      reply: Nothing;
    };
    answer_alert: {
      request: AnswerAlert;
      reply: Nothing;
    };
    carry_over: {
      request: CarryOver;
      reply: StepReply;
    };
    choose: {
      request: ReaderSettings;
      reply: ReaderSettings1;
    };
    close_task: {
      request: OneReport;
      reply: Nothing;
    };
    correct_view: {
      request: CorrectView;
      reply: StepReply;
    };
    decide: {
      request: Decide;
      reply: StepReply;
    };
    declare_critical: {
      request: DeclareCritical;
      reply: StepReply;
    };
    delete_measurement: {
      request: DeleteMeasurement;
      reply: StepReply;
    };
    demo: {
      request: Nothing;
      reply: DemoView;
    };
    describe: {
      request: Describe;
      reply: StepReply;
    };
    edit: {
      request: EditSign;
      reply: StepReply;
    };
    evidence: {
      request: OneStudy;
      reply: EvidenceReply;
    };
    fetch_demo: {
      request: Nothing;
      reply: DemoView;
    };
    finish_case: {
      request: FinishCase;
      reply: StepReply;
    };
    first_read: {
      request: FirstRead;
      reply: StepReply;
    };
    internals: {
      request: AskInternals;
      reply: Internals;
    };
    leave_out: {
      request: LeaveOut;
      reply: StepReply;
    };
    measure: {
      request: Measure;
      reply: StepReply;
    };
    model: {
      request: WhichModel;
      reply: ModelView;
    };
    move_shutter: {
      request: MoveShutter;
      reply: StepReply;
    };
    neighbour: {
      request: Move;
      reply: MaybeStudy;
    };
    normal: {
      request: Step;
      reply: StepReply;
    };
    notices: {
      request: Nothing;
      reply: Notices;
    };
    open: {
      request: OneStudy;
      reply: StepReply;
    };
    open_prior: {
      request: OpenPrior;
      reply: PriorReply;
    };
    overrule_refusal: {
      request: OverruleRefusal;
      reply: StepReply;
    };
    pacs_fetch: {
      request: Chosen;
      reply: Fetched;
    };
    pacs_outbox: {
      request: Nothing;
      reply: OutboxReply;
    };
    pacs_priors: {
      request: OneStudy;
      reply: Nothing;
    };
    pacs_retry: {
      request: Nothing;
      reply: Nothing;
    };
    pacs_search: {
      request: Search;
      reply: SearchReply;
    };
    pacs_send: {
      request: OneStudy;
      reply: Nothing;
    };
    pacs_status: {
      request: Watch;
      reply: PacsStatus;
    };
    pacs_stop: {
      request: OneReport;
      reply: Nothing;
    };
    pair: {
      request: Pair;
      reply: Nothing;
    };
    ping: {
      request: Nothing;
      reply: Nothing;
    };
    prior_findings: {
      request: OfPrior;
      reply: PriorFindings;
    };
    redo: {
      request: Step;
      reply: StepReply;
    };
    remove: {
      request: Remove;
      reply: Removed;
    };
    reset: {
      request: Step;
      reply: StepReply;
    };
    reset_demo: {
      request: Nothing;
      reply: Nothing;
    };
    rest_absent: {
      request: Step;
      reply: StepReply;
    };
    save_draft: {
      request: SaveDraft;
      reply: SavedDraft;
    };
    second_report_seen: {
      request: SeeSecondReport;
      reply: Nothing;
    };
    set_side: {
      request: SetSide;
      reply: StepReply;
    };
    sign: {
      request: Sign;
      reply: StepReply;
    };
    stakes: {
      request: OneStudy;
      reply: Stakes;
    };
    start: {
      request: Start;
      reply: Session;
    };
    stay: {
      request: Nothing;
      reply: Nothing;
    };
    sync: {
      request: OneStudy;
      reply: StepReply;
    };
    taught_signs: {
      request: Nothing;
      reply: TaughtSigns;
    };
    teach_sign: {
      request: Teach;
      reply: TaughtSign;
    };
    tick: {
      request: Tick;
      reply: Ticks;
    };
    undo: {
      request: Step;
      reply: StepReply;
    };
    vocabulary: {
      request: OfModel;
      reply: VocabularyView;
    };
    withdraw_sign: {
      request: OneSign;
      reply: Nothing;
    };
    worklist: {
      request: ListPage;
      reply: WorklistReply;
    };
  };
  failure: Failure;
  picture: PictureView;
}
export interface IntakeReply {
  added: string[];
  open: string | null;
  problems: ProblemView[];
}
export interface ProblemView {
  text: string;
  kind: "error" | "note";
  code: string;
}
export interface Addendum {
  study: string;
  revision: number;
  text: string;
  draft_revision?: number;
  told?: Told | ("nobody" | "not_critical") | null;
  unread_adds_nothing?: boolean;
}
export interface Told {
  who: string;
  when: string;
}
export interface StepReply {
  reading: ReadingView;
}
export interface ReadingView {
  study: string;
  reading: string;
  revision: number;
  stamp: string;
  model: string | null;
  label: string;
  facts: Fact[];
  pairable: boolean;
  removed: boolean;
  films: FilmView[];
  priors: Prior[];
  measurements: Measurement[];
  compared: string[];
  hidden: boolean;
  blind: boolean;
  ticks: string[];
  result: ResultView | null;
  overruled: string;
  problems: string[];
  edits: {
    [k: string]: Edit;
  };
  can_undo: boolean;
  can_redo: boolean;
  findings: FindingView[];
  sentences: SentenceView[];
  answers: {
    [k: string]: boolean;
  };
  normal: boolean;
  has_template: boolean;
  declared_critical: boolean;
  contradictions: string[];
  critical: string[];
  maybe_critical: string[];
  unread: string[];
  cautions: string[];
  sections: {
    [k: string]: SectionView;
  };
  report: Fact[];
  signed: SignedView | null;
  closed: boolean;
  case: CaseView | null;
}
export interface Fact {
  name: string;
  value: string;
}
export interface FilmView {
  sha256: string;
  name: string;
  label: string;
  time: string;
  view: View | null;
  refusal: string;
  can_overrule: boolean;
  overruled: string;
  left_out: boolean;
  can_leave_out: boolean;
  shutter: Shutter;
  notes: string[];
}
export interface Prior {
  study: string;
  date: string;
  time: string;
  interval: string;
  projections: string;
  images: number;
  signed: boolean;
}
export interface Measurement {
  id: string;
  film: string;
  kind: "ruler" | "ratio";
  lines: [number, number, number, number][];
  concept: string;
  in_report: boolean;
  lengths: number[];
  unit: "mm" | "px";
  scale: string;
  ratio: number | null;
  text: string;
  [k: string]: unknown;
}
export interface ResultView {
  outcome: Outcome;
  explanation: Explanation;
  measured: {
    [k: string]: string;
  };
  model_signs: {
    [k: string]: number;
  };
  model_diagnoses: {
    [k: string]: number;
  };
  ranked: string[];
  leading: string[];
  folded: {
    [k: string]: string[];
  };
  found_signs: string[];
  withheld_signs: string[];
  withheld_diagnoses: string[];
  withheld_originals: string[];
  followed_signs: string[];
  flag_notes: {
    [k: string]: string;
  };
  patterns: Fact[];
  warnings: {
    [k: string]: string;
  };
}
export interface Outcome {
  signs: {
    [k: string]: number;
  };
  origins: {
    [k: string]: Origin;
  };
  diagnoses: {
    [k: string]: number;
  };
  flags: {
    [k: string]: Flag;
  };
  unexplained: string[];
  abnormal: number;
  conflicts: string[];
  patterns: string[];
}
export interface Explanation {
  grounds: {
    [k: string]: Grounds;
  };
  present: string[];
  places: {
    [k: string]: string;
  };
  sides: {
    [k: string]: "" | "left" | "right" | "bilateral";
  };
  paths: CorrectionPath[];
  check_next: string[];
}
/**
 * What one diagnosis rests on.
 */
export interface Grounds {
  reasons: Reason[];
  nodes: string[];
  sentence: string;
  brightness: number;
  glow: {
    [k: string]: number;
  };
  zones: {
    [k: string]: number;
  };
}
/**
 * One edge of the graph.
 */
export interface Reason {
  sign: string;
  share: number;
  lowers: boolean;
}
/**
 * The signs that one edit moves, measured on its own against the unedited model.
 */
export interface CorrectionPath {
  sign: string;
  followed: {
    [k: string]: number;
  };
}
export interface Edit {
  setting: Setting;
  value: number;
  side: "" | "left" | "right" | "bilateral";
  places: string[];
}
export interface FindingView {
  finding: Finding;
  label: string;
  signs: string[];
  critical: boolean;
  retraction: string;
}
/**
 * One sign in one state. Every word in it comes from the vocabulary, so it holds no free text.
 */
export interface Finding {
  id: string;
  state: State;
  side: "" | "left" | "right" | "bilateral";
  place: string;
  size_mm: number | null;
  severity: string;
  age: "" | "acute" | "chronic" | "old";
  change: "" | "new" | "better" | "same" | "worse" | "resolved";
  multiple: boolean;
  kind: string;
  tip: string;
  malpositioned: boolean;
  likelihood: number | null;
  source: "" | "template" | "findings" | "impression";
}
export interface SentenceView {
  words: Words[];
  taken: FindingView[];
  cleared: string;
  offered: FindingView[];
  remark: string;
}
export interface Words {
  text: string;
  unknown: boolean;
}
export interface SectionView {
  revision: number;
  text: string;
  typed: boolean;
  lines: string[];
}
export interface SignedView {
  by: string;
  when: string;
  has_sr: boolean;
  earlier: string[];
}
export interface CaseView {
  case_set: string;
  use: Use;
  stage: "blind" | "aided" | "done";
  key: KeyView | null;
}
export interface KeyView {
  lines: KeyLine[];
  unknown: string[];
  report: string;
  answered: boolean;
}
export interface KeyLine {
  diagnosis: string;
  name: string;
  verdict: "found" | "missed" | "false_call" | "in_key";
}
export interface Listing {
  scope?: Scope | null;
  search?: string;
  study?: string | null;
  case_set?: string;
}
export interface Ahead {
  study: string | null;
  films: string[];
}
export interface Amend {
  study: string;
  version: number;
}
export interface AnswerAlert {
  study: string;
  kind: AlertKind;
  upto: number;
}
export interface CarryOver {
  study: string;
  revision: number;
  finding: Finding1;
  change: "" | "new" | "better" | "same" | "worse" | "resolved";
}
/**
 * One sign in one state. Every word in it comes from the vocabulary, so it holds no free text.
 */
export interface Finding1 {
  id: string;
  state: State;
  side?: "" | "left" | "right" | "bilateral";
  place?: string;
  size_mm?: number | null;
  severity?: string;
  age?: "" | "acute" | "chronic" | "old";
  change?: "" | "new" | "better" | "same" | "worse" | "resolved";
  multiple?: boolean;
  kind?: string;
  tip?: string;
  malpositioned?: boolean;
  likelihood?: number | null;
  source?: "" | "template" | "findings" | "impression";
}
export interface ReaderSettings {
  read_first?: boolean;
  order?: Order;
  scope?: Scope;
  tier?: Tier | null;
  research?: boolean;
  appendix?: boolean;
  macros?: {
    /**
     * This interface was referenced by `undefined`'s JSON-Schema definition
     * via the `patternProperty` "^\w{1,30}$".
     */
    [k: string]: string;
  };
  layout?: {
    [k: string]: boolean | number | string;
  };
  [k: string]: unknown;
}
export interface ReaderSettings1 {
  read_first: boolean;
  order: Order;
  scope: Scope;
  tier: Tier | null;
  research: boolean;
  appendix: boolean;
  macros: {
    /**
     * This interface was referenced by `undefined`'s JSON-Schema definition
     * via the `patternProperty` "^\w{1,30}$".
     */
    [k: string]: string;
  };
  layout: {
    [k: string]: boolean | number | string;
  };
  [k: string]: unknown;
}
export interface OneReport {
  study: string;
  reading: string;
}
export interface CorrectView {
  study: string;
  revision: number;
  film: string;
  view: View;
}
export interface Decide {
  study: string;
  revision: number;
  diagnosis: string;
  present: boolean | null;
}
export interface DeclareCritical {
  study: string;
  revision: number;
  critical: boolean;
}
export interface DeleteMeasurement {
  study: string;
  revision: number;
  id: string;
}
export interface DemoView {
  case_set: string;
  story: Story | null;
  missing: number;
  fetching: boolean;
  progress: number;
  problems: string[];
  source: string;
  credit: string;
}
export interface Story {
  catch: Catch | null;
  lesson: Lesson | null;
}
/**
 * A diagnosis that is flagged, and that the key has.
 */
export interface Catch {
  study: string;
  diagnosis: string;
}
/**
 * The key has both. The model doubts the sign, and setting it raises the diagnosis, which it does not restate.
 */
export interface Lesson {
  study: string;
  sign: string;
  diagnosis: string;
}
export interface Describe {
  study: string;
  revision: number;
  old?: Finding1 | null;
  new?: Finding1 | null;
}
export interface EditSign {
  study: string;
  revision: number;
  concept: string;
  setting: Setting;
  value?: number | null;
  side?: ("" | "left" | "right" | "bilateral") | null;
  reason?: string;
}
export interface OneStudy {
  study: string;
}
export interface EvidenceReply {
  maps: {
    [k: string]: {
      [k: string]: Evidence;
    };
  };
  brightness: {
    [k: string]: number;
  };
  ratio: OfferedRatio | null;
}
export interface Evidence {
  /**
   * @minItems 4
   * @maxItems 4
   */
  crop: [number, number, number, number];
  weights: number[][];
  /**
   * @minItems 2
   * @maxItems 2
   */
  peak: [number, number];
}
export interface OfferedRatio {
  value: number;
  /**
   * @minItems 2
   * @maxItems 2
   */
  lines: [[number, number, number, number], [number, number, number, number]];
  film: string;
  text: string;
}
export interface FinishCase {
  study: string;
  revision: number;
  confidence: number;
}
export interface FirstRead {
  study: string;
  revision: number;
  findings: string[];
  confidence?: number | null;
}
export interface AskInternals {
  study: string;
  diagnosis: string;
}
export interface Internals {
  signs: string[];
  heads: number[][];
  layers: number[][][];
  routing: number[][];
  question: number[][];
}
export interface LeaveOut {
  study: string;
  revision: number;
  film: string;
  leave?: boolean;
}
export interface Measure {
  id: string;
  film: string;
  kind: "ruler" | "ratio";
  /**
   * @maxItems 2
   */
  lines: [] | [[number, number, number, number]] | [[number, number, number, number], [number, number, number, number]];
  concept?: string;
  in_report?: boolean;
  study: string;
  revision: number;
}
export interface WhichModel {
  hash: string;
}
export interface ModelView {
  name: string;
  hash: string;
  validation: string;
  question: string[];
  not_looked_for: string[];
  signs: SignInfo[];
  diagnoses: DiagnosisInfo[];
}
export interface SignInfo {
  id: string;
  name: string;
  group: string;
  definition: string;
  synonyms: string[];
  links: {
    [k: string]: number;
  };
  defines: string | null;
  parent: string | null;
  reader_only: boolean;
  skill: Skill;
}
/**
 * How well a concept or diagnosis was predicted on validation studies.
 */
export interface Skill {
  positives: number;
  negatives: number;
  assessed: boolean;
  auroc: number | null;
  interval: [number, number] | null;
  threshold: number | null;
  sensitivity: number | null;
  specificity: number | null;
  likely_threshold: number | null;
  records: {
    [k: string]: FlagRecord;
  };
}
/**
 * How often a flag of one tier was right in validation.
 */
export interface FlagRecord {
  right: number;
  flagged: number;
}
export interface DiagnosisInfo {
  id: string;
  name: string;
  critical: boolean;
  skill: Skill;
}
export interface MoveShutter {
  study: string;
  revision: number;
  film: string;
  lift?: boolean;
}
export interface Move {
  scope?: Scope | null;
  search?: string;
  study?: string | null;
  case_set?: string;
  forwards: boolean;
}
export interface MaybeStudy {
  study: string | null;
}
export interface Step {
  study: string;
  revision: number;
}
export interface Notices {
  notices: string[];
}
export interface OpenPrior {
  study: string;
  prior: string;
}
export interface PriorReply {
  prior: OpenedPrior;
  reading: ReadingView;
}
export interface OpenedPrior {
  study: string;
  date: string;
  time: string;
  interval: string;
  projections: string;
  images: number;
  signed: boolean;
  label: string;
  films: PriorFilm[];
  reports: PriorReport[];
  measurements: Measurement[];
  changes: SignChange[];
  note: string;
}
export interface PriorFilm {
  sha256: string;
  name: string;
  label: string;
  view: View | null;
}
export interface PriorReport {
  by: string;
  when: string;
  lines: Fact[];
}
export interface SignChange {
  concept: string;
  name: string;
  before: number;
  now: number;
  direction: "higher" | "lower";
}
export interface OverruleRefusal {
  study: string;
  revision: number;
  film: string;
  overrule?: boolean;
}
export interface Chosen {
  study_uid: string;
  patient_id?: string;
}
export interface Fetched {
  study: string;
  notes: string[];
}
export interface OutboxReply {
  reports: Unsent[];
  more: number;
}
export interface Unsent {
  study: string;
  reading: string;
  label: string;
  reader: string;
  can_open: boolean;
  can_stop: boolean;
  is_task: boolean;
  progress: Progress;
}
export interface Progress {
  state: "waiting" | "sent" | "done" | "failed" | "withheld" | "stopped";
  text: string;
  action: string;
}
export interface Search {
  name?: string;
  patient_id?: string;
  accession?: string;
  since?: string | null;
  until?: string | null;
}
export interface SearchReply {
  studies: Found[];
  note: string;
}
export interface Found {
  study_uid: string;
  name: string;
  patient_id: string;
  birth_date: string;
  date: string;
  accession: string;
  description: string;
}
export interface Watch {
  study?: string | null;
  opened?: boolean;
}
export interface PacsStatus {
  connected: boolean;
  searchable: boolean;
  outbox: Progress | null;
  priors: Progress | null;
  delivery: Progress | null;
}
export interface Pair {
  study: string;
  warned?: WorkAtStake;
  other: string;
}
/**
 * The readers who have worked on a study.
 */
export interface WorkAtStake {
  signed?: string[];
  unsigned?: string[];
}
export interface OfPrior {
  study: string;
  prior: string;
}
export interface PriorFindings {
  findings: FindingView[];
}
export interface Remove {
  study: string;
  warned?: WorkAtStake;
}
export interface Removed {
  note: string;
}
export interface SaveDraft {
  study: string;
  section?: Section;
  text: string;
  /**
   * @maxItems 1000
   */
  lines?: string[];
  revision: number;
  tab: string;
  turn: number;
  caret?: number | null;
}
export interface SavedDraft {
  revision: number;
  text: string;
  reading: ReadingView | null;
}
export interface SeeSecondReport {
  study: string;
  signer: string;
}
export interface SetSide {
  study: string;
  revision: number;
  concept: string;
  side: "" | "left" | "right" | "bilateral";
}
/**
 * `text` is the impression.
 */
export interface Sign {
  study: string;
  revision: number;
  text: string;
  draft_revision?: number;
  told?: Told | ("nobody" | "not_critical") | null;
  unread_adds_nothing?: boolean;
  films: string[];
  sections?: {
    [k: string]: Draft;
  };
  after?: string[];
}
export interface Draft {
  revision?: number;
  text?: string;
}
export interface Stakes {
  work: WorkAtStake1;
  if_removed: string;
  if_paired: string;
}
/**
 * The readers who have worked on a study.
 */
export interface WorkAtStake1 {
  signed: string[];
  unsigned: string[];
}
export interface Start {
  study?: string | null;
}
export interface Session {
  reader: string;
  roles: Role[];
  demo: boolean;
  idle_seconds: number | null;
  model: ModelView;
  settings: ReaderSettings1;
  study: string | null;
  problems: ProblemView[];
}
export interface TaughtSigns {
  signs: TaughtSign[];
}
/**
 * One version of a sign that the site added.
 */
export interface TaughtSign {
  id: string;
  version: number;
  name: string;
  definition: string;
  links: {
    [k: string]: 1 | -1;
  };
  parent: string | null;
  withdrawn: boolean;
  [k: string]: unknown;
}
export interface Teach {
  name: string;
  definition: string;
  links: {
    [k: string]: 1 | -1;
  };
  replaces?: [string, number] | null;
}
export interface Tick {
  study: string;
  diagnosis: string;
  ticked: boolean;
}
export interface Ticks {
  ticks: string[];
}
export interface OfModel {
  hash: string;
}
export interface VocabularyView {
  signs: SignWords[];
  macros: {
    [k: string]: string;
  };
}
export interface SignWords {
  id: string;
  name: string;
  group: string;
  sided: boolean;
  countable: boolean;
  places: string[];
  severities: string[];
  ages: string[];
  kinds: string[];
  tips: string[];
}
export interface OneSign {
  id: string;
}
export interface ListPage {
  scope?: Scope | null;
  search?: string;
  study?: string | null;
  case_set?: string;
  after?: string | null;
  before?: string | null;
}
export interface WorklistReply {
  case_sets: SetChoice[];
  standing: string;
  rows: WorklistRow[];
  pinned: WorklistRow[];
  open: WorklistRow | null;
  notices: StudyNotices | null;
  counts: {
    [k: string]: number;
  };
  has_earlier: boolean;
  has_later: boolean;
  settings: ReaderSettings1;
}
export interface SetChoice {
  name: string;
  use: Use;
}
export interface WorklistRow {
  id: string;
  label: string;
  patient_id: string;
  accession: string;
  date: string;
  images: number;
  pairable: boolean;
  removable: boolean;
  status: Status;
  pending: boolean;
  tier: Tier | null;
  flags: NamedFlag[];
  remark: string;
  warnings: string[];
  viewers: string[];
  stamp: string;
}
export interface NamedFlag {
  name: string;
  flag: Flag;
  critical: boolean;
}
export interface StudyNotices {
  study: string;
  notices: Notice[];
  signed_by: string[];
}
export interface Notice {
  text: string;
  urgent: boolean;
  details: ChangedDetail[];
  answer: Answer | null;
}
export interface ChangedDetail {
  name: string;
  before: string;
  now: string;
  changed: boolean;
}
/**
 * What a notice's button does.
 */
export interface Answer {
  label: string;
  kind: "alert" | "amend" | "second_report" | "close_task" | "open";
  about: string;
  upto: number;
  question: string;
}
export interface Failure {
  code: string;
  message: string;
}
export interface PictureView {
  width: number;
  height: number;
  columns: number;
  rows: number;
  step: number;
  full: boolean;
  darkest: number;
  brightest: number;
  spacing: [number, number] | null;
  spacing_kind: SpacingKind;
  projection: string;
}
