"""Load a model, and give it films."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset

from core.errors import HilumError
from core.folders import SHIPPED_MODEL
from core.imaging import limits
from core.imaging.files import File, Problem, find_files
from core.imaging.studies import group_files
from core.inference.what_if import predict_study, problem_record, read_study, table_columns, table_row
from core.model.model import Model
from hilum.result import Result

if TYPE_CHECKING:
    from pandas import DataFrame

Film = str | PathLike[str] | Dataset | NDArray[Any]
"""A file, folder or zip; a pydicom data set; or an array of (rows, columns) in which bone is bright."""


class Refused(HilumError):
    """The model can read no frontal film of the study. The text says why, for each file."""


@dataclass(frozen=True)
class _FileInMemory(File):
    """It goes the same way as a file, without a patient's picture ever touching the disk."""

    content: bytes = b""

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        limits.check_file_size(len(self.content))
        yield io.BytesIO(self.content)


def _as_picture(array: NDArray[Any]) -> Image.Image:
    if array.dtype == np.uint8 and (array.ndim == 2 or array.shape[2:] == (3,)):
        return Image.fromarray(array)
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not array.size or not np.isfinite(array).all():
        raise HilumError(
            f"An array must hold finite numbers in rows and columns, and this one has shape {array.shape}."
        )
    shifted = array.astype(np.float64) - array.min()
    return Image.fromarray(np.rint(shifted * (np.iinfo(np.uint16).max / (shifted.max() or 1))).astype(np.uint16))


def _in_memory(film: Dataset | NDArray[Any], number: int) -> File:
    content = io.BytesIO()
    if isinstance(film, Dataset):
        try:
            film.save_as(content)
        except (AttributeError, ValueError) as error:
            raise HilumError(f"Film {number} is not a whole DICOM data set: {error}") from error
    else:
        _as_picture(film).save(content, "PNG", compress_level=0)
    return _FileInMemory(f"film {number}", Path(), chosen=True, content=content.getvalue())


def _files(films: Iterable[Film]) -> Iterator[File | Problem]:
    """In the caller's order. Paths that follow each other are walked together, so that none is read twice."""
    paths: list[Path] = []
    for number, film in enumerate(films, 1):
        if isinstance(film, Dataset | np.ndarray):
            yield from find_files(paths)
            paths = []
            yield _in_memory(film, number)
        else:
            paths.append(Path(film))
    yield from find_files(paths)


def _one_study(groups: list[list[File]]) -> list[File]:
    """A picture with no StudyInstanceUID joins the others only if the caller named it."""
    separate = [group for group in groups if not group[0].chosen or group[0].peek().study_uid]
    if len(separate) > 1:
        raise HilumError(f"These are {len(separate)} studies. `predict` takes one, and `table` takes many.")
    return [file for group in groups for file in group]


class Predictor:
    """A loaded model. It writes nothing, and logs no audit events."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def concepts(self) -> dict[str, str]:
        """Each sign's name, by its id."""
        return {each.id: each.name for each in self._model.catalogue.concepts}

    @property
    def diagnoses(self) -> dict[str, str]:
        """Each diagnosis's name, by its id."""
        return {each.id: each.name for each in self._model.catalogue.diagnoses}

    def predict(self, *films: Film) -> Result:
        """Read the films of one study, and raise `Refused` if none is a frontal that the model can read."""
        groups, problems = group_files(_files(films))
        study = read_study(self._model, _one_study(groups))
        study.problems.extend(problems)
        if not study.signs:
            reasons = [f"{problem.name}: {problem.reason}." for problem in study.problems]
            raise Refused(" ".join(reasons) or "No image was found.")
        return Result(self._model, study, {})

    def table(self, *films: Film) -> "DataFrame":
        """A row for each study and each refused file, with the columns of `hilum predict --csv`."""
        from pandas import DataFrame

        groups, problems = group_files(_files(films))
        records = [record for files in groups for record in predict_study(self._model, files, {}, effects=False)]
        records += map(problem_record, problems)
        rows = [table_row(self._model, record) for record in records if record["status"] != "skipped"]
        return DataFrame(rows, columns=table_columns(self._model))

    def __repr__(self) -> str:
        return f"<Predictor {self._model.description.name} {self._model.hash[:12]}>"


def load(folder: str | PathLike[str] | None = None) -> Predictor:
    """The model that ships with Hilum, or the bundle in `folder`."""
    return Predictor(Model(SHIPPED_MODEL if folder is None else Path(folder)))
