"""What a running server serves: one reading room, and what the command line loaded into it."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from app.server.health import log_problems
from core.access.accounts import os_user
from core.errors import Damaged
from core.imaging.files import File, Problem, find_files
from core.monitoring.ledger import BATCH, tally_next
from core.reading.room import ReadingRoom
from core.studies.background import POLL_SECONDS
from core.studies.intake import Intake
from core.studies.study import StoredStudy
from core.studies.triage import assess

if TYPE_CHECKING:
    from core.pacs.link import PacsLink

_WATCH_SECONDS = 30


def packaged_chest() -> File:
    """The PA chest that the pydicom-data package ships."""
    return File("RG1_UNCR.dcm", Path(str(files("data_store") / "data" / "RG1_UNCR.dcm")), chosen=True)


class Site:
    def __init__(self, room: ReadingRoom) -> None:
        self.room = room
        self.pacs: PacsLink | None = None  # the link to a PACS, while one runs
        self.first_study: str | None = None
        self.start_problems: list[Problem] = []
        self._start_workers()

    def _start_workers(self) -> None:
        room = self.room
        room.background.start()
        room.workers.start("monitoring", lambda: tally_next(room.log, at_least=BATCH), POLL_SECONDS, stop_seconds=None)
        room.workers.start("signs", room.follow_taught_signs, POLL_SECONDS, stop_seconds=None)
        room.workers.start("watch", lambda: log_problems(room), _WATCH_SECONDS)

    def preload(self, paths: Sequence[Path]) -> int:
        """Returns how many files were refused."""
        self._open_with(self.room.take_in(os_user(), find_files(paths)))
        return sum(not problem.skipped for problem in self.start_problems)

    def _is_readable(self, study: StoredStudy) -> bool:
        try:
            return assess(self.room.archive, self.room.model, study).urgency is not None
        except Damaged:
            return False

    def _open_with(self, intake: Intake) -> None:
        first = next(filter(self._is_readable, intake.studies), next(iter(intake.studies), None))
        self.first_study, self.start_problems = first.id if first else None, intake.problems

    def close(self) -> None:
        self.room.close()
