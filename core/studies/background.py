"""The work on studies that nobody waits for: triage, and finishing what another server left undone."""

import time

from core.studies.triage import TriageQueue
from core.workers import Workers

POLL_SECONDS = 2
SWEEP_SECONDS = 600


class Background:
    def __init__(self, queue: TriageQueue, workers: Workers) -> None:
        self._queue, self._workers = queue, workers
        self._swept = time.monotonic()

    def start(self) -> None:
        self._workers.start("triage", lambda: self._queue.work(), POLL_SECONDS, stop_seconds=None)
        self._workers.start("storage", self._tidy, POLL_SECONDS, stop_seconds=None)

    def wake(self) -> None:
        """A study awaits triage."""
        self._workers.wake("triage")

    def _tidy(self) -> bool:
        archive = self._queue.archive
        archive.witness()
        archive.purge()
        archive.database.keep_reserve()
        if time.monotonic() - self._swept > SWEEP_SECONDS:
            archive.sweep()
            self._swept = time.monotonic()
        return False
