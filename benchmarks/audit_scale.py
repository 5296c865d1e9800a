"""The audit log at 1,000,000 events against 10,000: python -m benchmarks.audit_scale"""

import statistics
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import compare, milliseconds, peak_megabytes
from core.audit.details import Action
from core.audit.events import Entry, Filter, canonical, event_hash
from core.audit.log import AuditLog
from core.store.schema import events
from tests.support.events import edit_detail
from tests.support.servers import HILUM

DETAIL = edit_detail(0.12).model_dump(exclude_unset=True)


def filled(folder: Path, count: int) -> AuditLog:
    """A valid chain, written in bulk because a commit for each event would take an hour."""
    log = AuditLog.open(folder)
    head = log.checkpoint().head
    for start in range(0, count, 10_000):
        rows = []
        for seq in range(start + 1, start + 10_001):
            ids = {"study": f"S-{seq // 20:016x}", "reading": f"R-{seq // 20:016x}", "reader": f"reader{seq % 7}"}
            row = {
                "seq": seq,
                "time": f"2020-01-01T00:00:00.{seq:07}Z",
                "action": "edit",
                "overruled": "",
                "private": "",
                "previous": head,
                **ids,
            }
            head = event_hash(row | DETAIL)
            rows.append(row | {"detail": canonical(DETAIL), "hash": head})
        with log.database.writing() as connection:
            connection.execute(events.insert(), rows)
    return log


def main() -> None:
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        logs = [filled(Path(large), 1_000_000), filled(Path(small), 10_000)]
        days = Filter.model_validate({"since": "2020-01-01", "until": "2020-01-02"})
        actions = {
            "Append": lambda log: log.append(Entry("x", Action.EDIT, "S-1", "R-1", edit_detail(0.12))),
            "First page": lambda log: log.page(Filter()),
            "First page of one reader": lambda log: log.page(Filter(reader="reader3")),
            "First page of a date range": lambda log: log.page(days),
            "First page of one reader in it": lambda log: log.page(days.model_copy(update={"reader": "reader3"})),
            "A deep page of it": lambda log: log.page(days, before=5000),
        }
        for name, action in actions.items():
            times = [[milliseconds(partial(action, log)) for log in logs] for _ in range(100)]
            at_million, at_ten_thousand = map(statistics.median, zip(*times, strict=True))
            compare(f"{name}, 1,000,000 events", at_million, "10,000 events", at_ten_thousand)
        for command in (["verify"], ["export", "--format", "jsonl"]):
            peaks = [peak_megabytes([*HILUM, "audit", *command, "--data-dir", folder]) for folder in (large, small)]
            compare(f"Peak memory of `audit {command[0]}`, 1,000,000 events", peaks[0], "10,000 events", peaks[1], "MB")


if __name__ == "__main__":
    main()
