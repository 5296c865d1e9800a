"""Queries and retrievals, each of them an audit event."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from itertools import islice
from typing import BinaryIO, NamedTuple

from pydicom import Dataset, dcmwrite

from core.audit.details import Action, Exchange
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.errors import HilumError
from core.imaging import limits
from core.imaging.header import RADIOGRAPH_MODALITIES, read_header
from core.imaging.radiograph import Header, Refusal, refusing
from core.imaging.tags import text, values
from core.pacs.arrivals import FILM_CLASSES, Arrivals, Errand, Outcome
from core.pacs.peer import Instance, Level, PacsError, Peer, Returning
from core.studies.intake import identifier_traces

MAX_MATCHES = 200
_MAX_EXAMINED = 2000
_MAX_LISTED = 4 * limits.MAX_STUDY_IMAGES
_STUDY_KEYS = (
    "StudyInstanceUID", "PatientName", "PatientID", "IssuerOfPatientID", "PatientBirthDate", "PatientSex",
    "StudyDate", "StudyTime", "AccessionNumber", "StudyDescription", "ModalitiesInStudy",
)  # fmt: skip
_LOGGED_KEYS = {"PatientID": "patient_id", "AccessionNumber": "accession", "StudyInstanceUID": "study_uid"}
# A UID becomes part of a URL.
UID_PATTERN = r"^[0-9][0-9.]{0,127}$"


class RemoteStudy(NamedTuple):
    header: Header
    description: str
    modalities: list[str]


@dataclass
class Matches:
    studies: list[RemoteStudy] = field(default_factory=list)  # newest first
    others: int = 0  # without a radiograph
    cut_short: bool = False


class RemoteFilm(NamedTuple):
    instance: Instance
    body_part: str


@dataclass
class Tally:
    """What an exchange fills in for its event."""

    count: int = 0
    study: str = ""
    private: dict[str, str] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)


def _has_uid(match: Dataset, level: Level) -> bool:
    return bool(re.fullmatch(UID_PATTERN, text(match, level.key)))


class Remote:
    def __init__(self, peer: Peer, name: str, log: AuditLog, arrivals: Arrivals) -> None:
        self.peer, self.name, self._log, self._arrivals = peer, name, log, arrivals

    @contextmanager
    def logged(self, action: Action, errand: Errand, filtered: Collection[str] = ()) -> Iterator[Tally]:
        """The event is written before the caller can use the answer."""
        tally, failure = Tally(study=errand.study), ""
        try:
            yield tally
        except BaseException as error:
            failure = str(error) if isinstance(error, HilumError) else "Hilum met an internal error."
            raise
        finally:
            if not failure or tally.count or failure != errand.logged_failure:
                detail = Exchange(
                    peer=self.name, purpose=errand.purpose, filtered=list(filtered), count=tally.count, failure=failure
                )
                self._log.append(Entry(errand.reader, action, tally.study, detail=detail, private=tally.private))

    def _find(self, level: Level, keys: Mapping[str, str], most: int) -> list[Dataset]:
        with closing(self.peer.find(level, {level.key: "", **keys})) as matches:
            return [match for match in islice(matches, most) if _has_uid(match, level)]

    def studies(self, errand: Errand, filters: Mapping[str, str]) -> Matches:
        """Those with a radiograph. Not every PACS can filter by several modalities, so that is done here."""
        found = Matches()
        with (
            self.logged(Action.QUERY, errand, filters) as tally,
            closing(self.peer.find(Level.STUDY, dict.fromkeys(_STUDY_KEYS, "") | dict(filters))) as matches,
        ):
            for match in matches:
                if len(found.studies) == MAX_MATCHES or tally.count == _MAX_EXAMINED:
                    found.cut_short = True
                    break
                tally.count += 1
                modalities = [str(each).strip().upper() for each in values(match, "ModalitiesInStudy")]
                if _has_uid(match, Level.STUDY) and RADIOGRAPH_MODALITIES & set(modalities or [""]):
                    found.studies.append(RemoteStudy(read_header(match), text(match, "StudyDescription"), modalities))
                else:
                    found.others += 1
            tally.private = _traces(filters, found)
        found.studies.sort(key=lambda study: (study.header.study_date, study.header.clock), reverse=True)
        return found

    def _series(self, study_uid: str) -> list[Dataset]:
        return self._find(Level.SERIES, {"StudyInstanceUID": study_uid, "Modality": "", "BodyPartExamined": ""}, 200)

    def _images(self, study_uid: str, series_uid: str) -> list[Dataset]:
        keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid, "SOPClassUID": ""}
        return self._find(Level.IMAGE, keys, _MAX_LISTED)

    def films(self, errand: Errand, study_uid: str) -> list[RemoteFilm]:
        """A study's radiographs, without its reports, raw images and other modalities."""
        found: list[RemoteFilm] = []
        with self.logged(Action.QUERY, errand, ["StudyInstanceUID"]) as tally:
            for series in self._series(study_uid):
                if text(series, "Modality").upper() in RADIOGRAPH_MODALITIES and len(found) < _MAX_LISTED:
                    series_uid, part = text(series, "SeriesInstanceUID"), text(series, "BodyPartExamined")
                    found += [
                        RemoteFilm(Instance(study_uid, series_uid, text(image, "SOPInstanceUID")), part)
                        for image in self._images(study_uid, series_uid)
                        if text(image, "SOPClassUID") in ("", *FILM_CLASSES)
                    ]
            tally.count, tally.private = len(found), {"study_uid": study_uid}
        return found

    def holds(self, errand: Errand, instances: Collection[Instance]) -> bool:
        with self.logged(Action.QUERY, errand, ["SeriesInstanceUID"]) as tally:
            for study, series in {(each.study, each.series) for each in instances}:
                if re.fullmatch(UID_PATTERN, study) and re.fullmatch(UID_PATTERN, series):
                    listed = {text(image, "SOPInstanceUID") for image in self._images(study, series)}
                    tally.count += len({Instance(study, series, each) for each in listed} & set(instances))
        return tally.count == len(set(instances))

    def retrieve(self, errand: Errand, instances: Collection[Instance]) -> Tally:
        """Films of one study. One that Hilum refuses does not stop the others."""
        with self.logged(Action.RETRIEVE, errand) as tally:
            for instance in instances:
                tally.private = {"study_uid": instance.study}
                outcome = self._retrieve(errand, instance)
                tally.study, tally.count = outcome.study or tally.study, tally.count + bool(outcome.study)
                tally.refusals += filter(None, [outcome.refusal])
        return tally

    def _retrieve(self, errand: Errand, instance: Instance) -> Outcome:
        if isinstance(self.peer, Returning):
            return self._take(errand, self.peer.retrieve(instance))
        # Another server's DICOM port may take the delivery, so what became of it is read from the database.
        with self._arrivals.awaiting(instance.uid, errand) as arrived:
            try:
                self.peer.move(instance)
            except PacsError:
                if not arrived().refusal:
                    raise
            if (outcome := arrived()) == Outcome():
                raise PacsError("The PACS did not deliver an image. Check the address and port that it has for Hilum.")
            return outcome

    def _take(self, errand: Errand, dataset: Dataset) -> Outcome:
        def write(file: BinaryIO) -> None:
            encoded = BytesIO()
            with refusing("the DICOM file is damaged or cut short"):
                dcmwrite(encoded, dataset)
            file.write(encoded.getbuffer())

        try:
            return Outcome(study=self._arrivals.take(errand, write))
        except Refusal as refusal:
            return Outcome(refusal=refusal.cause)


def _traces(filters: Mapping[str, str], found: Matches) -> dict[str, str]:
    """Events cannot be erased, so they never keep a name, even one that was typed into the wrong box."""
    kept = {"dates": filters["StudyDate"]} if "StudyDate" in filters else {}
    asked = {name: filters[key] for key, name in _LOGGED_KEYS.items() if key in filters}
    for study in found.studies:
        kept.update(asked.items() & identifier_traces(study.header).items())
    return kept
