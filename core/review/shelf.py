"""Loaded studies on disk: the original files under their hashes, and what the model made of them."""

import re
import shutil
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from core.documents import Document
from core.errors import HilumError
from core.folders import make_private_folder, replacing
from core.imaging.files import read_file
from core.imaging.radiograph import Header, Radiograph
from core.imaging.studies import Film
from core.inference.encoder_thread import on_encoder_thread
from core.inference.films import FilmAnalysis, analyse_films, share_patient_refusals
from core.model.model import Model

_STUDY_ID = re.compile(r"S-[0-9a-f]{16}")
_INDEX = "study.json"


class StoredFilm(Document):
    sha256: str
    name: str
    header: Header
    notes: tuple[str, ...]


class StoredStudy(Document):
    id: str
    added: str
    films: tuple[StoredFilm, ...]

    @property
    def header(self) -> Header:
        return max(
            (film.header for film in self.films), key=lambda header: bool(header.patient_id) + bool(header.patient_name)
        )

    @property
    def hashes(self) -> list[str]:
        return [film.sha256 for film in self.films]

    @property
    def loose(self) -> bool:
        return not any(film.header.study_uid for film in self.films)


class Shelf:
    def __init__(self, data_folder: Path) -> None:
        self.folder = make_private_folder(data_folder / "studies")
        self._decoded = lru_cache(maxsize=6)(read_file)
        self._just_decoded: dict[Path, Radiograph] = {}

    def path(self, study_id: str, name: str = "") -> Path:
        if not _STUDY_ID.fullmatch(study_id):
            raise HilumError("That is not a study id.")
        return self.folder / study_id / name

    def find(self, study_id: str) -> StoredStudy | None:
        index = self.path(study_id, _INDEX)
        return StoredStudy.read(index) if index.exists() else None

    def get(self, study_id: str) -> StoredStudy:
        if study := self.find(study_id):
            return study
        raise HilumError("That study is no longer on the worklist.")

    def studies(self) -> list[StoredStudy]:
        return sorted(map(StoredStudy.read, self.folder.glob(f"S-*/{_INDEX}")), key=lambda study: study.added)

    def copy_in(self, study_id: str, films: Sequence[Film]) -> None:
        self.path(study_id).mkdir(mode=0o700, exist_ok=True)
        for film in films:
            with film.file.open() as source, replacing(self.path(study_id, film.sha256)) as copy:
                shutil.copyfileobj(source, copy)
        # The study that was added last is usually opened next.
        self._just_decoded = {self.path(study_id, film.sha256): film.radiograph for film in films}

    def publish(self, study: StoredStudy) -> None:
        with replacing(self.path(study.id, _INDEX)) as file:
            file.write(study.model_dump_json().encode())

    def remove(self, study_id: str) -> None:
        self.path(study_id, _INDEX).unlink(missing_ok=True)
        # In turn with the encoder, which may be writing its result there.
        on_encoder_thread(lambda: shutil.rmtree(self.path(study_id)))
        self._just_decoded = {}
        self._decoded.cache_clear()

    def radiograph(self, study: StoredStudy, sha256: str) -> Radiograph:
        if sha256 not in study.hashes:
            raise HilumError("That image is not part of the study.")
        path = self.path(study.id, sha256)
        return self._just_decoded.get(path) or self._decoded(path)

    def analyses(self, model: Model, study: StoredStudy) -> list[FilmAnalysis]:
        """The encoder runs once for each film and model; after that its result is read from disk."""
        paths = {sha256: self.path(study.id, f"{sha256}.{model.hash[:16]}.analysis") for sha256 in study.hashes}

        def analyse() -> None:
            pending = [sha256 for sha256, path in paths.items() if not path.exists()]
            radiographs = [self.radiograph(study, sha256) for sha256 in pending]
            for sha256, analysis in zip(pending, analyse_films(model, radiographs), strict=True):
                with replacing(paths[sha256]) as file:
                    file.write(analysis.to_bytes())

        if not all(path.exists() for path in paths.values()):
            on_encoder_thread(analyse)
        return share_patient_refusals([FilmAnalysis.from_bytes(path.read_bytes()) for path in paths.values()])
