"""Queries and retrievals, each of them an audit event."""

import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from itertools import islice
from typing import BinaryIO, NamedTuple

from pydicom import Dataset, dcmwrite, uid

from core.audit.details import Action, Exchange
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.errors import HilumError
from core.imaging.header import RADIOGRAPH_MODALITIES, read_header
from core.imaging.radiograph import Header, Refusal, RefusalCode, refusing
from core.imaging.tags import text, values
from core.pacs.arrivals import FILM_CLASSES, Arrivals, Errand, NotDelivered, Outcome
from core.pacs.matching import fits_query
from core.pacs.peer import CutShort, Instance, Level, PacsError, Peer, Returning, is_of_one_request
from core.studies.changes import note_missing
from core.studies.passed_over import PassedOver, Passing
from core.studies.patients import identifier_traces

MAX_MATCHES = 200
_EXAMINED_FOR_EACH = 10  # most studies are of other modalities
_MAX_LISTED = 500
_MAX_SERIES = 200
_POLL_SECONDS = 0.05
_NO_CHEST_FILM = (
    RefusalCode.OTHER_DICOM_OBJECT, RefusalCode.OTHER_MODALITY, RefusalCode.OTHER_BODY_PART, RefusalCode.ANIMAL,
    RefusalCode.FOR_PROCESSING,
)  # fmt: skip
STUDY_KEYS = (
    "StudyInstanceUID", "PatientName", "PatientID", "IssuerOfPatientID", "PatientBirthDate", "PatientSex",
    "StudyDate", "StudyTime", "AccessionNumber", "StudyDescription", "ModalitiesInStudy",
    "NumberOfStudyRelatedInstances",
)  # fmt: skip
_LOGGED_KEYS = {"PatientID": "patient_id", "AccessionNumber": "accession", "StudyInstanceUID": "study_uid"}
# A UID becomes part of a URL.
UID_PATTERN = r"^[0-9][0-9.]{0,127}$"


class RemoteStudy(NamedTuple):
    header: Header
    description: str
    modalities: list[str]
    objects: str  # how many, if the PACS says


@dataclass
class Matches:
    studies: list[RemoteStudy] = field(default_factory=list)  # newest first
    others: list[Header] = field(default_factory=list)  # without a radiograph
    cut_short: bool = False


class RemoteFilm(NamedTuple):
    instance: Instance
    body_part: str


@dataclass
class Listing:
    """What the PACS has under one StudyInstanceUID."""

    patients: list[Header] = field(default_factory=list)  # an archive may file one UID under several
    without_films: list[Header] = field(default_factory=list)
    films: list[RemoteFilm] = field(default_factory=list)
    notes: list[Instance] = field(default_factory=list)  # key object documents, which may be rejection notes
    uids: set[str] = field(default_factory=set)  # of every object in a series of radiographs


@dataclass
class Tally:
    """What an exchange fills in for its event."""

    count: int = 0
    study: str = ""
    private: dict[str, str] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)
    errors: list[PacsError] = field(default_factory=list)  # one for each object that did not come


def _has_uid(match: Dataset, level: Level) -> bool:
    return bool(re.fullmatch(UID_PATTERN, text(match, level.key)))


def _modalities(match: Dataset) -> list[str]:
    return [str(each).strip().upper() for each in values(match, "ModalitiesInStudy")]


def may_hold_radiographs(match: Dataset) -> bool:
    """Not every PACS can filter by several modalities, or says which a study has."""
    return _has_uid(match, Level.STUDY) and bool(RADIOGRAPH_MODALITIES.intersection(_modalities(match) or [""]))


class Remote:
    def __init__(self, peer: Peer, name: str, log: AuditLog, arrivals: Arrivals, timeout: float) -> None:
        self.peer, self.name, self._log, self._arrivals, self._timeout = peer, name, log, arrivals, timeout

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
            failure = failure or str(next(iter(tally.errors), ""))
            if not failure or tally.count or failure != errand.logged_failure:
                detail = Exchange(
                    peer=self.name, purpose=errand.purpose, filtered=list(filtered), count=tally.count, failure=failure
                )
                self._log.append(Entry(errand.reader, action, tally.study, detail=detail, private=tally.private))

    def _find(self, level: Level, keys: Mapping[str, str], most: int) -> list[Dataset]:
        """All of them, since a film that is left off would be taken for deleted."""
        with closing(self.peer.find(level, {level.key: "", **keys})) as matches:
            found = list(islice(matches, most + 1))
        if len(found) > most:
            raise CutShort
        return [match for match in found if _has_uid(match, level)]

    def _studies(self, filters: Mapping[str, str], most: int, fuzzy: bool, tally: Tally) -> Matches:
        found, keys = Matches(), dict.fromkeys(STUDY_KEYS, "") | dict(filters)
        with closing(self.peer.find(Level.STUDY, keys, fuzzy)) as matches:
            try:
                for match in matches:
                    if len(found.studies) == most or tally.count == _EXAMINED_FOR_EACH * most:
                        raise CutShort
                    tally.count += 1
                    if not fits_query(header := read_header(match), filters):
                        continue
                    if may_hold_radiographs(match):
                        description, objects = text(match, "StudyDescription"), text(match, STUDY_KEYS[-1])
                        found.studies.append(RemoteStudy(header, description, _modalities(match), objects))
                    else:
                        found.others.append(header)
            except CutShort:
                found.cut_short = True
        found.studies.sort(key=lambda study: (study.header.study_date, study.header.clock), reverse=True)
        return found

    def studies(
        self, errand: Errand, filters: Mapping[str, str], most: int | None = None, fuzzy: bool = False
    ) -> Matches:
        """Those that fit the filters, up to `most` with a radiograph."""
        with self.logged(Action.QUERY, errand, filters) as tally:
            found = self._studies(filters, most or MAX_MATCHES, fuzzy, tally)
            tally.private = _traces(filters, found)
        return found

    def _images(self, study_uid: str, series_uid: str) -> list[Dataset]:
        keys = {"StudyInstanceUID": study_uid, "SeriesInstanceUID": series_uid, "SOPClassUID": ""}
        return self._find(Level.IMAGE, keys, _MAX_LISTED)

    def _contents(self, study_uid: str) -> Listing:
        found = Listing()
        keys = {"StudyInstanceUID": study_uid, "Modality": "", "BodyPartExamined": ""}
        for series in self._find(Level.SERIES, keys, _MAX_SERIES):
            modality, series_uid = text(series, "Modality").upper(), text(series, "SeriesInstanceUID")
            if modality not in (*RADIOGRAPH_MODALITIES, "KO"):
                continue
            for image in self._images(study_uid, series_uid):
                instance, kind = (
                    Instance(study_uid, series_uid, text(image, "SOPInstanceUID")),
                    text(image, "SOPClassUID"),
                )
                found.uids.add(instance.uid)
                if modality == "KO" or kind == uid.KeyObjectSelectionDocumentStorage:
                    found.notes.append(instance)
                elif kind in ("", *FILM_CLASSES):
                    found.films.append(RemoteFilm(instance, text(series, "BodyPartExamined")))
        return found

    def contents(self, errand: Errand, study_uid: str) -> Listing:
        """A study's radiographs and notes, without its reports, raw images and other modalities."""
        with self.logged(Action.QUERY, errand, ["StudyInstanceUID"]) as tally:
            found = self._contents(study_uid)
            tally.count, tally.private = len(found.films), {"study_uid": study_uid}
        return found

    def listing(self, errand: Errand, study_uid: str) -> Listing:
        """A study's contents, and whose it is."""
        filters = {"StudyInstanceUID": study_uid}
        if not re.fullmatch(UID_PATTERN, study_uid):
            return Listing()
        with self.logged(Action.QUERY, errand, filters) as tally:
            matches = self._studies(filters, MAX_MATCHES, False, Tally())
            if matches.cut_short and not matches.studies:
                raise CutShort
            found = self._contents(study_uid) if matches.studies else Listing()
            found.without_films = matches.others
            (found.patients if found.films else found.without_films).extend(each.header for each in matches.studies)
            tally.count = len(found.films)
        return found

    def holds(self, errand: Errand, instances: Collection[Instance]) -> bool:
        with self.logged(Action.QUERY, errand, ["SeriesInstanceUID"]) as tally:
            for study, series in {(each.study, each.series) for each in instances}:
                if re.fullmatch(UID_PATTERN, study) and re.fullmatch(UID_PATTERN, series):
                    listed = {text(image, "SOPInstanceUID") for image in self._images(study, series)}
                    tally.count += len({Instance(study, series, each) for each in listed} & set(instances))
        return tally.count == len(set(instances))

    def retrieve(self, errand: Errand, instances: Collection[Instance]) -> Tally:
        """Objects of one study. One that Hilum refuses, or that the PACS cannot give, does not stop the others."""
        if not instances:
            return Tally()
        with self.logged(Action.RETRIEVE, errand) as tally:
            for instance in instances:
                tally.private = {"study_uid": instance.study}
                try:
                    outcome = self._retrieve(errand, instance)
                except PacsError as error:
                    if not is_of_one_request(error):
                        raise
                    tally.errors.append(error)
                    outcome = Outcome(refusal="the PACS did not give it")
                tally.study, tally.count = outcome.study or tally.study, tally.count + bool(outcome.study)
                tally.refusals += filter(None, [outcome.refusal])
                self._note_passed(instance, outcome)
        return tally

    def _note_passed(self, instance: Instance, outcome: Outcome) -> None:
        """So that it is not fetched again with every check, or so that the reader hears of a missing view."""
        if outcome.study:
            return
        with self._log.database.writing() as connection:
            if outcome.refusal and outcome.code not in _NO_CHEST_FILM:
                note_missing(connection, self._log, instance.study, {instance.uid: outcome.refusal})
            else:
                PassedOver(connection, self._log, instance.study).note(instance.uid, Passing.UNWANTED)

    def _retrieve(self, errand: Errand, instance: Instance) -> Outcome:
        if isinstance(self.peer, Returning):
            return self._take(errand, self.peer.retrieve(instance))
        # Another server's DICOM port may take the delivery, so what became of it is read from the database.
        with self._arrivals.awaiting(instance.uid, errand) as outcome:
            try:
                self.peer.move(instance)
            except PacsError:
                if not outcome().refusal:
                    raise
            # Some answer a C-MOVE at once, and deliver afterwards.
            deadline = time.monotonic() + self._timeout
            while not outcome().arrived:
                if time.monotonic() > deadline:
                    raise NotDelivered(
                        "The PACS did not deliver an image. Check the address and port that it has for Hilum."
                    )
                time.sleep(_POLL_SECONDS)
            return outcome()

    def _take(self, errand: Errand, dataset: Dataset) -> Outcome:
        def write(file: BinaryIO) -> None:
            encoded = BytesIO()
            with refusing("the DICOM file is damaged or cut short"):
                dcmwrite(encoded, dataset)
            file.write(encoded.getbuffer())

        try:
            return Outcome(arrived=True, study=self._arrivals.take(errand, write))
        except Refusal as refusal:
            return Outcome.of(refusal)


def _traces(filters: Mapping[str, str], found: Matches) -> dict[str, str]:
    """A search belongs to no study whose removal would erase it. So it keeps no name, even from the wrong box."""
    kept = {"dates": filters["StudyDate"]} if "StudyDate" in filters else {}
    asked = {name: filters[key] for key, name in _LOGGED_KEYS.items() if key in filters}
    for study in found.studies:
        kept.update(asked.items() & identifier_traces(study.header).items())
    return kept
