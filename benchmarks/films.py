"""How soon a 3,000 x 3,000 film is on the screen: python -m benchmarks.films [SWITCHES]"""

import shutil
import statistics
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from playwright.sync_api import sync_playwright

from benchmarks.common import compare
from tests.support.servers import Client, launched
from tests.support.viewer import large_chest

NETWORKS = {"on this machine": -1, "at 100 Mbit/s": 12_500_000}  # bytes a second
# Milliseconds from the key to the first picture and to full depth, and the films' bytes asked for before the first.
SWITCH = """async (key) => {
    const [old, plain, start] = [document.querySelector("#films canvas"), fetch, performance.now()];
    const count = (selector) => (old.isConnected ? 0 : document.querySelectorAll(selector).length);
    let bytes = 0;
    window.fetch = async (...request) => {
        const early = String(request[0]).includes("/film/") && !count("canvas[data-painted]");
        const reply = await plain(...request);
        bytes += early ? Number(reply.headers.get("content-length")) : 0;
        return reply;
    };
    const until = async (selector, least) => {
        while (count(selector) < least) await new Promise(requestAnimationFrame);
        return performance.now() - start;
    };
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const times = [await until("canvas[data-painted]", 1), await until("canvas[data-painted=full]", 2)];
    window.fetch = plain;
    return [...times, bytes];
}"""
# Milliseconds of work for one frame, while a key is held.
FRAME = """async (press) => {
    const times = [];
    for (let turn = 0; turn < 40; turn++) {
        let start;
        requestAnimationFrame(() => { start = performance.now(); });
        const key = turn % 2 ? "ArrowUp" : "ArrowDown";
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, ...press }));
        await new Promise(requestAnimationFrame);
        times.push(performance.now() - start);
    }
    return times;
}"""
HAS_FETCHED = """(study) => performance.getEntriesByType("resource")
    .filter(({ name, decodedBodySize }) => name.includes(study) && decodedBodySize > 1e7).length >= 2"""


class Switch(NamedTuple):
    first: float
    full: float
    bytes: float


def _switches(tab: Any, order: list[str]) -> tuple[Switch, Switch]:
    """Medians: down the worklist, where each study is fetched ahead, and back up, where none is."""
    down, up = [], []
    tab.evaluate("performance.clearResourceTimings()")
    tab.locator(f"[data-study={order[0]}]").click()
    for study in order[1:]:
        tab.wait_for_function(HAS_FETCHED, arg=study)
        tab.wait_for_timeout(300)
        down.append(tab.evaluate(SWITCH, "."))
    for study in reversed(order[1:]):
        tab.evaluate("performance.clearResourceTimings()")
        up.append(tab.evaluate(SWITCH, ","))
        tab.wait_for_function(HAS_FETCHED, arg=study)  # so that the line is free again
        tab.wait_for_timeout(300)
    ahead, plain = (Switch(*map(statistics.median, zip(*each, strict=True))) for each in (down, up))
    return ahead, plain


def main(folder: Path, switches: int) -> None:
    for number in range(2 * switches + 2):
        large_chest(
            folder / "in" / f"{number}.dcm",
            seed=number,
            StudyInstanceUID=f"1.2.{number // 2}",
            PatientID=f"P{number // 2}",
        )
    with (
        launched(folder / "in", "--data-dir", folder / "data") as url,
        sync_playwright() as playwright,
        closing(
            playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        ) as browser,
    ):
        client = Client(url)
        client.command("choose", order="added")
        order = [row["id"] for row in client.command("worklist")["rows"]]
        for study in order:  # so that the model has read each one
            client.command("open", study=study)
        for name, speed in NETWORKS.items():
            tab = browser.new_page(viewport={"width": 1920, "height": 1080})
            tab.set_default_timeout(120_000)
            tab.goto(f"{url}#study={order[-1]}")
            tab.locator("canvas[data-painted=full]").nth(1).wait_for()
            line = tab.context.new_cdp_session(tab)
            line.send("Network.enable")
            limits = {"offline": False, "latency": 0, "downloadThroughput": speed, "uploadThroughput": speed}
            line.send("Network.emulateNetworkConditions", limits)
            ahead, plain = _switches(tab, order)
            compare(f"Next study to full depth {name}, fetched ahead", ahead.full, "Not fetched ahead", plain.full)
            compare(f"Next study to a picture {name}, fetched ahead", ahead.first, "Not fetched ahead", plain.first)
            compare(f"A study to its first picture {name}", plain.first, "To full depth", plain.full)
        compare(
            "Bytes before the first picture, two views",
            plain.bytes / 1e6,
            "Both at full depth",
            2 * 2 * 3000**2 / 1e6,
            "MB",
        )
        tab.keyboard.press("f")
        for work, press in (("Windowing", {"shiftKey": True}), ("Panning", {})):
            frame = statistics.median(tab.evaluate(FRAME, press))
            compare(f"{work} a film that fills the window, one frame", frame, "A frame at 60 Hz", 1000 / 60)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5)
