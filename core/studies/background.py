"""The work that nobody waits for: triage, and finishing what another server left undone."""

import threading
import time
from contextlib import suppress

from core.errors import HilumError
from core.monitoring.ledger import BATCH, tally_next
from core.studies.triage import TriageQueue

POLL_SECONDS = 2
SWEEP_SECONDS = 600


class BackgroundWorker:
    def __init__(self, queue: TriageQueue) -> None:
        self._queue, self._woken, self._stopping = queue, threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="triage", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        archive, swept = self._queue.archive, time.monotonic()
        while not self._stopping:
            self._woken.clear()
            with suppress(HilumError, OSError):  # the database or the disk may come back
                archive.purge()
                if time.monotonic() - swept > SWEEP_SECONDS:
                    swept = time.monotonic()
                    archive.sweep()
                if self._queue.work() or tally_next(archive.log, at_least=BATCH):
                    continue
            self._woken.wait(POLL_SECONDS)
