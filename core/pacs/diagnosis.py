"""Try each thing that Hilum will ask of a PACS, and say what to change. Nothing is stored, here or there."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from datetime import date, timedelta
from enum import StrEnum
from itertools import islice
from typing import BinaryIO, NamedTuple

from pydicom import Dataset, uid

from core.errors import HilumError
from core.imaging.header import RADIOGRAPH_MODALITIES
from core.imaging.tags import text
from core.pacs.link import open_peer
from core.pacs.peer import CutShort, Instance, Level, PacsError, Returning
from core.pacs.receiver import Receiver
from core.pacs.remote import STUDY_KEYS, may_hold_radiographs
from core.pacs.settings import PacsAddress, PacsSettings

_SAMPLED = 50
_RECENT_DAYS = 30
_NOBODY = "HILUM-CHECK-NO-SUCH-PATIENT"
_REPORT_CLASSES = {"SR": uid.ComprehensiveSRStorage, "PDF": uid.EncapsulatedPDFStorage}


class Grade(StrEnum):
    GOOD = "ok"
    NOTE = "note"
    BAD = "FAILED"


class Trial(NamedTuple):
    """Its text names no patient."""

    name: str
    grade: Grade
    text: str


class _Doorstep:
    """Stands in for `Arrivals` at the DICOM port, and keeps nothing."""

    def __init__(self, instance_uid: str) -> None:
        self.arrived, self._instance_uid = threading.Event(), instance_uid

    def require_ready(self) -> None:
        pass

    def receive(self, sender: str, instance_uid: str, write: Callable[[BinaryIO], None]) -> None:
        if instance_uid != self._instance_uid:  # a film that is pushed meanwhile must be sent again
            raise HilumError("Hilum is only checking its settings.")
        self.arrived.set()


class Diagnosis:
    def __init__(self, settings: PacsSettings, address: PacsAddress) -> None:
        self._settings, self._peer = settings, open_peer(settings, address)
        self._is_web = not address.title
        self._study: Dataset | None = None
        self._film: Instance | None = None

    def trials(self) -> Iterator[Trial]:
        steps: dict[str, Callable[[], tuple[Grade, str]]] = {} if self._is_web else {"Echo": self._echo}
        if self._settings.queries:
            steps |= {"Query": self._query, "Filters": self._filters, "Films": self._films, "Retrieve": self._retrieve}
        for name, step in (steps | {"Reports": self._reports}).items():
            try:
                yield Trial(name, *step())
            except HilumError as error:
                advice = " If it only stores, serve with --pacs-no-queries." if name == "Query" else ""
                yield Trial(name, Grade.BAD, f"{error}{advice}")

    def _find(self, level: Level, keys: Mapping[str, str]) -> list[Dataset]:
        found: list[Dataset] = []
        with closing(self._peer.find(level, {level.key: "", **keys})) as matches:
            try:
                found.extend(islice(matches, _SAMPLED))
            except CutShort:
                return found
        return found

    def _studies(self, **filters: str) -> list[Dataset]:
        return self._find(Level.STUDY, dict.fromkeys(STUDY_KEYS, "") | filters)

    def _echo(self) -> tuple[Grade, str]:
        if not isinstance(self._peer, Returning):
            self._peer.echo()
        return Grade.GOOD, f"The PACS answers {self._settings.title}."

    def _query(self) -> tuple[Grade, str]:
        recent = f"{date.today() - timedelta(days=_RECENT_DAYS):%Y%m%d}-"
        for filters in ({"StudyDate": recent}, {"ModalitiesInStudy": "DX"}, {"ModalitiesInStudy": "CR"}):
            self._study = next(filter(may_hold_radiographs, self._studies(**filters)), None)
            if self._study is not None:
                return Grade.GOOD, "The PACS lists its studies."
        return Grade.NOTE, "The PACS answers, but lists no radiograph. Give it one, and check again."

    def _filters(self) -> tuple[Grade, str]:
        if self._study is None:
            return Grade.NOTE, "Not tried, for want of a study."
        study_uid = text(self._study, "StudyInstanceUID")
        if study_uid not in {text(each, "StudyInstanceUID") for each in self._studies(StudyInstanceUID=study_uid)}:
            return Grade.BAD, "A study is not found by its UID, so no report would be sent. Allow that query."
        if self._studies(PatientID=_NOBODY):
            return Grade.NOTE, "The PACS ignores filters. Hilum sifts its answers, which fails in a large archive."
        start = text(self._study, "PatientName")[:2]
        if start.isascii() and start.isalpha() and not self._studies(PatientName=f"{start}*"):
            return Grade.NOTE, "The PACS knows no wildcards, so readers may have to type a name in full."
        return Grade.GOOD, "It finds studies by UID, patient ID and name."

    def _films(self) -> tuple[Grade, str]:
        if self._study is None:
            return Grade.NOTE, "Not tried, for want of a study."
        study = {"StudyInstanceUID": text(self._study, "StudyInstanceUID")}
        for series in self._find(Level.SERIES, study | {"Modality": ""}):
            series_uid = text(series, "SeriesInstanceUID")
            if text(series, "Modality").upper() not in RADIOGRAPH_MODALITIES:
                continue
            for image in self._find(Level.IMAGE, study | {"SeriesInstanceUID": series_uid})[:1]:
                self._film = Instance(study["StudyInstanceUID"], series_uid, text(image, "SOPInstanceUID"))
                return Grade.GOOD, "It lists a study's films."
        return Grade.BAD, "It lists no film of a study. Allow queries at the series and image levels."

    def _retrieve(self) -> tuple[Grade, str]:
        if self._film is None:
            return Grade.NOTE, "Not tried, for want of a film."
        if isinstance(self._peer, Returning):
            self._peer.retrieve(self._film)
            return Grade.GOOD, "A film came back. It was not kept."
        if self._settings.port is None:
            return Grade.BAD, "This PACS delivers by C-MOVE. Give --dicom-port, and tell the PACS that port."
        doorstep = _Doorstep(self._film.uid)
        try:
            receiver = Receiver(self._settings, doorstep)
        except HilumError as error:
            return Grade.NOTE, f"Not tried. {error} If Hilum is running there, stop it for this check."
        with closing(receiver):
            self._peer.move(self._film)
            if not doorstep.arrived.wait(self._settings.timeout):
                raise PacsError("No film came. Check the address and port that the PACS has for Hilum.")
        return Grade.GOOD, "A film came to Hilum's DICOM port. It was not kept."

    def _reports(self) -> tuple[Grade, str]:
        if isinstance(self._peer, Returning):
            self._peer.store_nothing()
            return Grade.GOOD, "Hilum may use STOW-RS. Which kinds it takes, DICOMweb tells only by storing one."
        taken = [kind for kind, class_uid in _REPORT_CLASSES.items() if self._peer.accepts(class_uid)]
        if not taken:
            return Grade.BAD, "It takes neither Comprehensive SR nor Encapsulated PDF. Allow one for --send-reports."
        if len(taken) == 1:
            return Grade.NOTE, f"It takes only the {taken[0]}, so reports go as that alone."
        return Grade.GOOD, "It takes the SR and the PDF."
