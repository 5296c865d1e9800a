"""An earlier study of the patient, beside the one that is being read."""

from app.server.commands.registry import Caller, Id, command
from app.server.commands.steps import shown
from app.server.commands.worklist import OneStudy
from app.server.views.films import KINDS
from app.server.views.reading import ReadingView
from app.server.views.report import Fact, signed_lines
from core.access.accounts import Role
from core.audit.details import Measurement
from core.documents import Document
from core.imaging.radiograph import View
from core.inference.changes import SignChange
from core.reading.comparison import compare
from core.studies.priors import Prior


class OpenPrior(OneStudy):
    prior: Id


class PriorFilm(Document):
    sha256: str
    name: str
    label: str
    view: View | None


class PriorReport(Document):
    by: str
    when: str
    lines: list[Fact]


class OpenedPrior(Prior):
    label: str
    films: list[PriorFilm]
    reports: list[PriorReport]
    measurements: list[Measurement]  # of those reports
    changes: list[SignChange]
    note: str


class PriorReply(Document):
    prior: OpenedPrior
    reading: ReadingView


@command(Role.READER)
def open_prior(caller: Caller, request: OpenPrior) -> PriorReply:
    with caller.room.editing(caller.name, request.study) as editor:
        found = compare(editor, request.prior)
        films = [
            PriorFilm(sha256=f.sha256, name=f.file_name, label=KINDS.get(f.header.kind, ""), view=found.views[f.sha256])
            for f in found.study.held
        ]
        prior = OpenedPrior(
            **found.prior.model_dump(),
            label=found.study.label,
            films=sorted(films, key=lambda film: (film.view is None, film.view is View.LATERAL)),
            reports=[
                PriorReport(by=signature.reader, when=signature.minute, lines=signed_lines(reading, signature))
                for reading in found.signed
                if (signature := reading.signature)
            ],
            measurements=[each for reading in found.signed for each in reading.measurements.values()],
            changes=found.changes,
            note=found.note,
        )
        return PriorReply(prior=prior, reading=shown(editor))
