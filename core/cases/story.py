"""What a case set shows best of a model: a finding that it catches, and a correction that it reasons on from."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from core.documents import Document
from core.inference.edits import Values, as_corrections
from core.inference.outcome import Outcome, infer
from core.model.model import Model
from core.studies.cases import Key, StoredCase

_MISSED_BELOW = 0.5
_CLEAR_MOVE = 0.05


class Catch(Document):
    """A diagnosis that is flagged, and that the key has."""

    study: str
    diagnosis: str


class Lesson(Document):
    """The key has both. The model doubts the sign, and setting it raises the diagnosis, which it does not restate."""

    study: str
    sign: str
    diagnosis: str


class Story(Document):
    catch: Catch | None
    lesson: Lesson | None


class _Read(NamedTuple):
    case: StoredCase
    signs: Values
    outcome: Outcome


def _catches(model: Model, read: _Read) -> Iterator[tuple[tuple[bool, float], Catch]]:
    """One that has a place on the film ranks first, and then the likeliest."""
    for name in read.outcome.flags:
        if read.case.key.diagnoses.get(name):
            placed = any(sign.focal and sign.settles(name) for sign in model.catalogue.concepts)
            yield (placed, read.outcome.diagnoses[name]), Catch(study=read.case.study, diagnosis=name)


def _is_present(model: Model, key: Key, sign: str) -> bool:
    concept = model.catalogue.concepts[model.catalogue.concept_index(sign)]
    return key.signs.get(sign) == 1 or any(present and concept.settles(name) for name, present in key.diagnoses.items())


def _lessons(model: Model, read: _Read) -> Iterator[tuple[float, Lesson]]:
    """Ranked by how far the diagnosis rises, less the largest rise of one that the key denies."""
    catalogue, key, before = model.catalogue, read.case.key, read.outcome.diagnoses
    by_id = {concept.id: concept for concept in catalogue.concepts}
    effects = model.effects(model.context(read.signs), as_corrections(model, {}))[:, 0].tolist()
    for sign, after in zip(catalogue.concepts, effects, strict=True):
        if read.signs[sign.id] >= _MISSED_BELOW or not _is_present(model, key, sign.id):
            continue
        moves = {name: value - before[name] for name, value in zip(catalogue.diagnosis_ids, after, strict=True)}
        harm = max((move for name, move in moves.items() if key.diagnoses.get(name) is False), default=0)
        for name, move in moves.items():
            if key.diagnoses.get(name) and move >= _CLEAR_MOVE and not by_id[sign.parent or sign.id].settles(name):
                yield move - harm, Lesson(study=read.case.study, sign=sign.id, diagnosis=name)


def tell_story(model: Model, cases: Iterable[tuple[StoredCase, Values]]) -> Story:
    """From each case with the model's signs for it. A part that no case shows is left out."""
    reads = [_Read(case, signs, infer(model, signs, {})) for case, signs in cases if signs]
    catches = (each for read in reads for each in _catches(model, read))
    lessons = (each for read in reads for each in _lessons(model, read))
    return Story(
        catch=max(catches, key=lambda ranked: ranked[0], default=(None, None))[1],
        lesson=max(lessons, key=lambda ranked: ranked[0], default=(None, None))[1],
    )
