"""One reading, with every decision made about what is shown, flagged or warned of."""

from app.server.views.report import (
    Fact,
    SectionView,
    SignedView,
    cautions,
    facts,
    report_lines,
    section_views,
    signed_view,
)
from app.server.views.result import ResultView, result_view
from app.server.views.worklist import stamp
from core.audit.details import Measurement, PredictedFilm
from core.documents import Document
from core.imaging.radiograph import View
from core.inference.edits import Edit
from core.inference.films import view_disagreement
from core.reading.editor import ReadingEditor
from core.reading.findings import critical_findings, is_normal
from core.reading.signed_text import Section, overruled_notice
from core.reading.state import Reading
from core.studies.priors import Prior
from core.studies.study import StoredFilm, StoredStudy


class FilmView(Document):
    sha256: str
    name: str
    view: View | None
    refusal: str
    can_overrule: bool
    overruled: str  # the refusal that the reader set aside
    notes: list[str]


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
    hidden: bool
    ticks: list[str]  # of a first read that is not yet committed
    result: ResultView | None
    overruled: str  # what must stand beside a result that rests on a refused film
    problems: list[str]  # why there is no result, or not for every film
    edits: dict[str, Edit]
    can_undo: bool
    can_redo: bool
    findings: dict[str, bool]
    normal: bool
    critical: list[str]  # signing asks who was told of these
    cautions: list[str]  # to see before signing
    sections: dict[Section, SectionView]
    report: list[Fact]
    signed: SignedView | None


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


def _film_view(reading: Reading, film: StoredFilm, predicted: PredictedFilm | None) -> FilmView:
    predicted = predicted or PredictedFilm(sha256=film.sha256, view=None, refusal="")
    view, late = View(predicted.view) if predicted.view else None, film.sha256 not in reading.hashes
    notes = [
        *film.notes,
        view_disagreement(film.header, view),
        predicted.caution,
        predicted.overruled and f"Read although {predicted.overruled}.",
        "Added after this reading was signed, and not part of it." if reading.signature and late else "",
    ]
    return FilmView(
        sha256=film.sha256,
        name=film.file_name,
        view=view,
        refusal=predicted.refusal,
        can_overrule=bool(predicted.can_overrule) and not reading.signature,
        overruled=predicted.overruled,
        notes=list(filter(None, notes)),
    )


def _films(editor: ReadingEditor) -> list[FilmView]:
    predicted = {film.sha256: film for film in editor.reading.films}
    films = [(_film_view(editor.reading, film, predicted.get(film.sha256)), film.header) for film in editor.study.held]
    films.sort(key=lambda pair: (bool(pair[0].refusal), (pair[0].view or pair[1].tagged_view) is View.LATERAL))
    return [view for view, _ in films]


def reading_view(editor: ReadingEditor, problem: str = "") -> ReadingView:
    reading, study, model, drafts = editor.reading, editor.study, editor.model, editor.drafts()
    hidden, sections = editor.is_hidden(), section_views(editor, drafts)
    unsigned = None if reading.signature else model
    films, problems = _films(editor), [problem] if problem else []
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
        hidden=hidden,
        ticks=editor.ticks() if hidden else [],
        result=result_view(editor, model) if model and reading.model_concepts else None,
        overruled=overruled_notice(reading.overruled_refusals),
        problems=problems,
        edits=reading.edits,
        can_undo=bool(reading.undoable),
        can_redo=bool(reading.redoable),
        findings=reading.findings,
        normal=is_normal(model.catalogue, reading) if model else reading.normal,
        critical=critical_findings(unsigned.catalogue, reading) if unsigned else [],
        cautions=cautions(unsigned, reading, sections) if unsigned else [],
        sections=sections,
        report=report_lines(reading, model),
        signed=signed_view(editor),
    )
