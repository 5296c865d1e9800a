"""The audit log and monitoring at 1,000,000 events against 10,000: python -m benchmarks.audit_scale [EVENTS]"""

import shutil
import statistics
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from benchmarks.common import compare, milliseconds, peak_megabytes
from core.audit.details import Action
from core.audit.events import Entry, Filter
from core.audit.log import AuditLog
from core.monitoring.ledger import tally_all
from core.monitoring.period import choices, overview
from core.reading.opening import open_archive
from tests.support.events import edit_detail
from tests.support.rooms import TOY
from tests.support.servers import HILUM, launched
from tests.support.synthetic_site import EVENTS_PER_READING, fill_site

LARGE, SMALL = int(sys.argv[1]) if sys.argv[1:] else 1_000_000, 10_000


def report(name: str, large: float, small: float, unit: str = "ms") -> None:
    compare(f"{name}, {LARGE:,} events", large, f"{SMALL:,} events", small, unit)


def in_turns(name: str, actions: Sequence[Callable[[], object]], repeats: int) -> None:
    times = [[milliseconds(action) for action in actions] for _ in range(repeats)]
    report(name, *map(statistics.median, zip(*times, strict=True)))


def time_queries(logs: Sequence[AuditLog]) -> None:
    days = Filter(since=date.today() - timedelta(days=400), until=date.today())
    actions = {
        "Append": lambda log: log.append(Entry("x", Action.EDIT, "S-1", "R-1", edit_detail(0.12))),
        "First page": lambda log: log.page(Filter()),
        "First page of one reader": lambda log: log.page(Filter(reader="reader3")),
        "First page of a date range": lambda log: log.page(days),
        "First page of one reader in it": lambda log: log.page(days.model_copy(update={"reader": "reader3"})),
        "A deep page of it": lambda log: log.page(days, before=5000),
        "Monitoring's figures, without drawing": lambda log: overview(log, choices(log).period()),
    }
    for name, action in actions.items():
        in_turns(name, [partial(action, log) for log in logs], 30)


def open_monitoring(tab: Page, url: str) -> None:
    tab.goto(f"{url.partition('?')[0]}monitoring/")
    tab.locator("body[data-ready] #agreement-by-month .point").first.wait_for(timeout=120_000)
    assert "Still counting" not in tab.locator("#summary").inner_text()


def time_page(folders: Sequence[Path]) -> None:
    with ExitStack() as running, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        openings = []
        for folder in folders:
            url, tab = (
                running.enter_context(launched("serve", "--data-dir", folder, "--model", TOY)),
                browser.new_page(),
            )
            tab.request.get(url, timeout=120_000)
            openings.append(partial(open_monitoring, tab, url))
        in_turns("Monitoring page to its first chart, first visit", openings, 1)
        in_turns("Monitoring page to its first chart", openings, 5)


def main() -> None:
    with TemporaryDirectory() as scratch, ExitStack() as opened:
        folders = [Path(scratch) / "large", Path(scratch) / "small"]
        logs = [opened.enter_context(closing(open_archive(folder))).log for folder in folders]
        for log, count in zip(logs, (LARGE, SMALL), strict=True):
            fill_site(log, count // EVENTS_PER_READING)
        in_turns("Counting an old log, once, in the background", [partial(tally_all, log) for log in logs], 1)
        time_queries(logs)
        time_page(folders)
        for command in (["verify"], ["export", "--format", "jsonl"]):
            peaks = [peak_megabytes([*HILUM, "audit", *command, "--data-dir", folder]) for folder in folders]
            report(f"Peak memory of `audit {command[0]}`", *peaks, "MB")


if __name__ == "__main__":
    main()
