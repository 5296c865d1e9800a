"""Keeps the start quick. Imports nothing heavy, so that it can stand round the imports that are."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For imports, which make millions of objects and next to no garbage.

    Looking for some would slow the start, and later a full collection over them would stall a click.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
