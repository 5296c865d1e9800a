import threading

import pytest

from core import workers
from core.workers import Workers


@pytest.fixture
def crew():
    started = Workers()
    yield started
    started.stop()


@pytest.mark.parametrize("error", [KeyError("Zzyzx^Ida"), SystemExit("Zzyzx^Ida")])
def test_a_worker_that_fails_says_so_without_the_message_and_starts_again(crew, caplog, error):
    seen, again = [], threading.Event()

    def step():
        seen.append(None)
        if len(seen) == 1:
            raise error
        seen[-1] = crew.running[0].problem
        again.set()
        return False

    worker = crew.start("triage", step, rest_seconds=0.05)
    assert again.wait(10)
    worker.stop()
    assert seen[1] == f"failed ({type(error).__name__}), and starts again."
    assert worker.problem == ""
    assert worker.failures == 1
    assert f"The triage worker failed: {type(error).__name__}" in caplog.text
    assert "Zzyzx" not in caplog.text


def test_a_resting_worker_can_be_woken(crew):
    turns = threading.Semaphore(0)
    crew.start("triage", lambda: bool(turns.release()), rest_seconds=600)
    assert turns.acquire(timeout=10)
    crew.wake("triage")
    assert turns.acquire(timeout=10)


def test_a_step_that_never_ends_is_a_problem(crew, monkeypatch):
    begun, released = threading.Event(), threading.Event()
    worker = crew.start("outbox", lambda: begun.set() or not released.wait())
    assert begun.wait(10)
    monkeypatch.setattr(workers, "STUCK_SECONDS", 0)
    assert "on one step" in worker.problem
    released.set()
