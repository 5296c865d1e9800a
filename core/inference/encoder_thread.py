"""One low-priority thread runs the encoder, so that loading a study never delays another reader's click."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

Result = TypeVar("Result")


def _prepare() -> None:
    torch.get_num_threads()  # fixes this thread's count at the present one
    if sys.platform == "linux":  # elsewhere a priority belongs to the whole process
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), min(19, os.nice(0) + 10))


@cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "encoder", _prepare)


def on_encoder_thread(work: Callable[[], Result]) -> Result:
    return _executor().submit(work).result()


def leave_cores_to_the_encoder() -> None:
    """The graphs are too small to gain from a second core, and would stall waiting for one that is busy."""
    on_encoder_thread(lambda: None)
    torch.set_num_threads(1)
    sys.setswitchinterval(0.001)
