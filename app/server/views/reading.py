"""One reading, with every decision made about what is shown, flagged or warned of."""

from app.server.views.case import CaseView, case_view
from app.server.views.films import FilmView, film_views
from app.server.views.findings import FindingView, SentenceView, finding_view, sentence_views
from app.server.views.report import (
    Fact,
    SectionView,
    SignedView,
    facts,
    report_lines,
    section_views,
    signed_view,
)
from app.server.views.result import ResultView, result_view
from app.server.views.worklist import stamp
from core.audit.details import Measurement
from core.documents import Document
from core.findings import State
from core.inference.edits import Edit
from core.reading.amendment import Amendment
from core.reading.editor import ReadingEditor
from core.reading.prediction import unedited_flags
from core.reading.review import Review
from core.reading.signed_text import Section, overruled_notice
from core.reading.texts import MAX_TEXT_CHARACTERS
from core.studies.priors import Prior
from core.studies.study import StoredStudy


class ReadingView(Document):
    study: str
    reading: str
    revision: int
    stamp: str
    model: str | None  # the hash of the one whose catalogue applies
    label: str
    facts: list[Fact]
    pairable: bool
    removed: bool
    films: list[FilmView]
    priors: list[Prior]
    measurements: list[Measurement]
    compared: list[str]  # the priors that the reader has opened
    hidden: bool
    blind: bool  # whether a first read that is hidden will count as blind
    ticks: list[str]  # of a first read that is not yet committed
    result: ResultView | None
    overruled: str  # what must stand beside a result that rests on a refused film
    problems: list[str]  # why there is no result, or not for every film
    edits: dict[str, Edit]
    can_undo: bool
    can_redo: bool
    findings: list[FindingView]
    sentences: list[SentenceView]  # of the reader's own words
    answers: dict[str, bool]  # by diagnosis
    normal: bool
    has_template: bool
    declared_critical: bool
    contradictions: list[str]
    critical: list[str]  # signing asks who was told of these
    maybe_critical: list[str]  # and of these, unless the reader says that the words do not mean them
    unread: list[str]  # sentences that keep the negatives from being coded, unless the reader vouches for them
    cautions: list[str]  # to see before signing
    sections: dict[Section, SectionView]
    report: list[Fact]
    signed: SignedView | None
    closed: bool  # signed, or finished as a case
    case: CaseView | None


def _banner(study: StoredStudy) -> list[Fact]:
    header = study.header
    return facts(
        {
            "ID": header.patient_id,
            "Age": "unknown" if header.age_years is None else str(int(header.age_years)),
            "Sex": header.sex,
            "Date": header.study_date or "unknown",
            "Projection": study.projections or "not tagged",
            "Accession": header.accession,
            "Study": study.id,
        }
    )


def reading_view(editor: ReadingEditor, problem: str = "") -> ReadingView:
    reading, study, model, drafts = editor.reading, editor.study, editor.model, editor.drafts()
    hidden, report, vocabulary, signed = editor.is_hidden(), editor.report(drafts), editor.vocabulary, reading.signed
    checked: Review | Amendment
    if signed:
        checked = Amendment(vocabulary, signed, drafts[Section.IMPRESSION].text[:MAX_TEXT_CHARACTERS])
        findings, answers, normal = checked.before, signed.answers, signed.normal
        sentences = list(sentence_views(vocabulary, checked.read, checked.coded(True)))
    else:
        checked = Review(report, unedited_flags(model, reading) if model else {})
        findings, answers, normal = report.findings, report.answers, report.normal
        sentences = [each for read in report.read.values() for each in sentence_views(vocabulary, read, findings)]
    has_negatives = normal or any(each.state is State.ABSENT for each in findings)
    films, problems = film_views(editor), [problem] if problem else []
    if reading.signature and model is None:
        problems.append("It was signed with an earlier model that is not in the data folder. The PDF has its numbers.")
    if not reading.model_concepts:
        problems += [f"{film.name}: {film.refusal}." for film in films if film.refusal]
    return ReadingView(
        study=study.id,
        reading=reading.id,
        revision=reading.revision,
        stamp=stamp(study, reading.revision, drafts.revision),
        model=model.hash if model else None,
        label=study.label,
        facts=_banner(study),
        pairable=study.loose and not study.signed,
        removed=study.removed,
        films=films,
        priors=list(editor.priors),
        measurements=list(reading.measurements.values()),
        compared=reading.compared,
        hidden=hidden,
        blind=hidden and editor.is_blind(),
        ticks=editor.ticks() if hidden else [],
        result=result_view(editor, model, answers) if model and reading.model_concepts else None,
        overruled=overruled_notice(reading.overruled_refusals),
        problems=problems,
        edits=reading.edits,
        can_undo=bool(reading.undoable),
        can_redo=bool(reading.redoable),
        findings=[finding_view(vocabulary, each) for each in report.ranked(findings)],
        sentences=[] if hidden else sentences,
        answers=answers,
        normal=normal,
        has_template=bool(report.work.template),
        declared_critical=report.work.declared_critical,
        contradictions=checked.contradictions if isinstance(checked, Review) else [],
        critical=checked.critical,
        maybe_critical=checked.maybe_critical,
        unread=checked.unread if has_negatives else [],
        cautions=list(checked.cautions()),
        sections=section_views(report, drafts),
        report=report_lines(reading, vocabulary),
        signed=signed_view(editor),
        closed=reading.is_closed,
        case=case_view(editor, hidden),
    )
