"""Threads that poll for work behind the page. One that fails says so and starts again."""

import threading
import time
from collections.abc import Callable

from core.failures import log_failure

Step = Callable[[], bool]  # does a little work, and says whether there may be more
STUCK_SECONDS = 900
_LONGEST_RETRY_SECONDS = 60


class Worker:
    """Calls `step` until it has nothing to do, and again after a rest or when it is woken."""

    def __init__(self, name: str, step: Step, rest_seconds: float, stop_seconds: float | None) -> None:
        self.name = name
        self.failures = 0  # since the server started
        self._step, self._rest_seconds, self._stop_seconds = step, rest_seconds, stop_seconds
        self._failure = ""
        self._busy_since: float | None = None
        self._woken, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def stopped(self) -> bool:
        return self._stopping

    @property
    def problem(self) -> str:
        """What is wrong with it now, in words that follow its name, or nothing."""
        busy_since = self._busy_since
        if busy_since is not None and time.monotonic() - busy_since > STUCK_SECONDS:
            return f"has been on one step for over {STUCK_SECONDS // 60} minutes."
        return self._failure

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        self._thread.join(self._stop_seconds)

    def _run(self) -> None:
        while not self._stopping:
            try:
                self._take_turn()
            except BaseException as error:  # also SystemExit, which a library may raise
                self._busy_since = None
                self._failure = f"failed ({type(error).__name__}), and starts again."
                self.failures += 1
                log_failure(error, f"The {self.name} worker")
                self._rest(min(self._rest_seconds, _LONGEST_RETRY_SECONDS))

    def _take_turn(self) -> None:
        self._busy_since = time.monotonic()
        has_more = self._step()
        self._busy_since, self._failure = None, ""
        if not has_more:
            self._rest(self._rest_seconds)

    def _rest(self, seconds: float) -> None:
        self._woken.wait(seconds)
        self._woken.clear()


class Workers:
    """All the workers of one server, so that `/health` can ask after each."""

    def __init__(self) -> None:
        self._by_name: dict[str, Worker] = {}

    def start(self, name: str, step: Step, rest_seconds: float = 1, stop_seconds: float | None = 2) -> Worker:
        """Run `step` on a new thread.

        Stopping waits `stop_seconds` for the step in progress, so that a PACS that hangs does not hold up the exit.
        None waits until it is done.
        """
        self._by_name[name] = Worker(name, step, rest_seconds, stop_seconds)
        return self._by_name[name]

    @property
    def running(self) -> list[Worker]:
        return [worker for worker in list(self._by_name.values()) if not worker.stopped]

    def wake(self, name: str) -> None:
        if worker := self._by_name.get(name):
            worker.wake()

    def stop(self) -> None:
        for worker in self.running:
            worker.stop()
