"""A reader's tab, their clicks and their large films."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright
from pydicom.uid import generate_uid

from core.model.preprocess import squash
from tests.support.films import chest, write

CLICKS = Path(__file__).with_name("clicks.js").read_text()


@contextmanager
def open_tab(url: str) -> Iterator[Any]:
    with (
        sync_playwright() as playwright,
        closing(
            playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        ) as browser,
    ):
        tab = browser.new_page(viewport={"width": 1920, "height": 1080})
        tab.goto(url)
        tab.locator(".js-plotly-plot .point, #figure[data-revision]").first.wait_for(state="attached", timeout=120_000)
        yield tab


def toggle_times(tab: Any, concept: str, diagnosis: str, count: int) -> np.ndarray:
    """Columns: until the diagnoses show, and until the graph does."""
    buttons = [f"[data-concept={concept}] [data-set={setting}]" for setting in ("present", "absent")]
    watched = [[f"[data-diagnosis={diagnosis}]", "data-probability"], ["#figure", "data-revision"]]
    return np.array(tab.evaluate(CLICKS, [buttons, watched, count]))


def large_pair(folder: Path) -> list[Path]:
    pixels = squash(chest(), 2500)[0, :, 250:2250].clip(0, 4095).astype(np.uint16)
    study = generate_uid()
    return [
        write(
            folder / f"{number}.dcm",
            np.roll(pixels, 9 * number, axis=1),  # or the second is a duplicate, and is read once
            StudyInstanceUID=study,
            WindowCenter=2048,
            WindowWidth=4096,
            BitsStored=13,
        )
        for number in (0, 1)
    ]
