"""What an administrator can do with films that no row names."""

from contextlib import suppress
from typing import NamedTuple

from core.audit.details import Action, Images, Removal
from core.audit.events import Entry
from core.imaging.files import File, Problem
from core.imaging.radiograph import Refusal, RefusalCode
from core.studies.archive import Archive
from core.studies.cases import CASE_MAKER
from core.studies.intake import take_in


class Recovery(NamedTuple):
    films: int
    studies: int
    problems: list[Problem]  # of the films that stay set aside


def _unless_a_case(file: File) -> File | Problem:
    """A case's film would come back as clinical work, since its set is lost."""
    with suppress(Refusal):  # `take_in` reports a file that cannot be read
        if file.peek().scanner_model == CASE_MAKER:
            reason = "it is a copy that was made for a case set, and is no clinical work"
            return file.problem(Refusal(RefusalCode.UNSUPPORTED, reason))
    return file


def load_set_aside(archive: Archive, reader: str) -> Recovery:
    """Load them as any other files. The event also says that someone has seen to a database that stepped back."""
    waiting = archive.files.set_aside_hashes()
    files = [File(sha256, archive.files.set_aside_path(sha256), chosen=True) for sha256 in waiting]
    intake = take_in(archive, reader, map(_unless_a_case, files))
    archive.take_back_named_films()
    left = set(archive.files.set_aside_hashes())
    loaded = [sha256 for sha256 in waiting if sha256 not in left]
    archive.log.append(Entry(reader, Action.RECOVER, detail=Images(images=loaded)))
    return Recovery(len(loaded), len(intake.studies), [problem for problem in intake.problems if problem.name in left])


def delete_set_aside(archive: Archive, reader: str) -> int:
    """Returns how many there were."""
    waiting = archive.files.set_aside_hashes()
    with archive.database.writing() as connection:
        archive.log.append_in(connection, Entry(reader, Action.RECOVER, detail=Images(images=[])))
        if waiting:
            archive.log.append_in(connection, Entry(reader, Action.ERASE, detail=Removal(images=waiting)))
    for sha256 in waiting:
        archive.files.set_aside_path(sha256).unlink(missing_ok=True)
    return len(waiting)
