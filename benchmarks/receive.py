"""dcmtk's storescu sends two-view studies while a reader clicks: python -m benchmarks.receive [STUDIES]

Each study is two 2,500 x 2,000 films of 10 MB, so 200 need 4 GB in the temporary folder.
"""

import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import sqlalchemy as sa

from benchmarks.common import compare
from benchmarks.reader import large_pair, open_tab, toggle_times
from core.store.database import Database
from core.store.schema import films, studies
from tests.support.films import write
from tests.support.pacs import dcmtk, free_port
from tests.support.servers import launched


def _send(port: int, pair: list[Path], count: int) -> float:
    """Returns when it ended. storescu invents a patient and a study for each two files."""
    invent = ["--invent-instance", "--invent-series", 1, "--invent-study", 2, "--invent-patient", 1]
    code, output = dcmtk("storescu", *invent, "127.0.0.1", port, *pair * count)
    if code:
        raise RuntimeError(output)
    return time.perf_counter()


def _watch(database: Database, server: psutil.Process, count: int, stop: threading.Event) -> list[float]:
    """The server's megabytes, until every study is whole and triaged, with the one that the reader has open."""
    triaged, samples = sa.select(sa.func.count()).where(studies.c.triage_model != ""), []
    stored = sa.select(sa.func.count()).select_from(films)
    while not stop.wait(0.5):
        whole = database.fetch(stored)[0][0] == 2 * count + 1
        samples.append(server.memory_info().rss / 2**20)
        if whole and database.fetch(triaged)[0][0] == count + 1:
            break
    return samples


def receive(folder: Path, count: int) -> None:
    port, pair, stop = free_port(), large_pair(folder), threading.Event()
    with (
        launched(write(folder / "open.dcm"), "--data-dir", folder / "data", "--dicom-port", port) as url,
        closing(Database.open(folder / "data")) as database,
        open_tab(url) as tab,
        ThreadPoolExecutor(2) as pool,
    ):
        server = next(child for child in psutil.Process().children() if "--dicom-port" in child.cmdline())
        idle = toggle_times(tab, "pleural_fluid", "effusion", 40)[:, 0]
        start, busy = time.perf_counter(), []
        sending, watching = pool.submit(_send, port, pair, count), pool.submit(_watch, database, server, count, stop)
        try:
            while not sending.done():
                busy += list(toggle_times(tab, "pleural_fluid", "effusion", 10)[:, 0])
            stored = sending.result() - start
            samples = watching.result()
        finally:
            stop.set()
        triaged = time.perf_counter() - start
    compare(f"{count} studies received and triaged", 60 * count / triaged, "Stored", 60 * count / stored, "a minute")
    compare(f"Click while they arrive ({len(busy)} clicks)", np.median(busy), "Idle", np.median(idle))
    compare("The same, 95th percentile", np.percentile(busy, 95), "Idle", np.percentile(idle, 95))
    _, early, _, late = (statistics.median(part) for part in np.array_split(samples, 4))
    compare("Memory in the last quarter", late, "In the second", early, "MB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        receive(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 200)
