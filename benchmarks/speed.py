"""The reading room's speed, each measure beside its baseline: python -m benchmarks.speed [MEASURE...]"""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pydicom
import torch
from pydicom.uid import generate_uid

from benchmarks.common import compare, median_ms, milliseconds, peak_megabytes
from benchmarks.reader import CLICKS, large_pair, open_tab, toggle_times
from core.folders import SHIPPED_MODEL
from core.imaging.files import File, find_files
from core.imaging.studies import group_files
from core.inference.what_if import predict_study
from core.model.model import Model
from core.reading.room import ReadingRoom
from core.reports.pdf import render_pdf
from core.reports.report import load_report
from core.training.pipeline import train
from core.training.recipe import load_recipe
from tests.support.films import write
from tests.support.rooms import TOY, add_study, open_study, sign
from tests.support.servers import HILUM, Client, launched
from tests.support.toy_training import toy_picture, toy_recipe


def _load_studies(client: Client, pair: list[Path]) -> Iterator[None]:
    """Endless: each step uploads the pair as a new study, opens it and fetches its films, as the page does."""
    files = [pydicom.dcmread(path) for path in pair]
    while True:
        study = generate_uid()
        for data, path in zip(files, pair, strict=True):
            data.StudyInstanceUID = study
            data.save_as(path)
        reading = client.command("open", study=client.upload(*pair).json()["open"])["reading"]
        for film in reading["films"]:
            client.get(f"/hilum/film/{reading['study']}/{film['sha256']}").raise_for_status()
        yield


def _until_answering(*arguments: object) -> float:
    start = time.perf_counter()
    with launched(*arguments) as url, closing(Client(url)) as client:
        client.get("/").raise_for_status()
        client.command("start")
        return 1000 * (time.perf_counter() - start)


def start(folder: Path) -> None:
    """The first round is left out, as it fills the disk's cache."""
    baseline = [sys.executable, "-c", "import torch, gradio"]
    rounds = [
        [
            milliseconds(lambda: subprocess.run(baseline, check=True)),
            _until_answering("--data-dir", folder / "data"),
            _until_answering("demo"),
        ]
        for _ in range(4)
    ]
    imports, serve, demo = np.median(rounds[1:], axis=0)
    compare("`hilum` to a page that answers", serve, '`python -c "import torch, gradio"`', imports)
    compare("`hilum demo` to a page that answers, its chest read", demo, "The same", imports)


def clicks(folder: Path) -> None:
    with launched(command=[sys.executable, "-m", "benchmarks.plain_gradio"]) as url, open_tab(url) as tab:
        titles = [[f"div.block:has(.js-plotly-plot){' + div.block' * n} .gtitle", ""] for n in (0, 1)]
        plain = np.median(np.max(tab.evaluate(CLICKS, [["input[type=checkbox]"], titles, 30]), axis=1))
    with launched(write(folder / "open.dcm"), "--data-dir", folder / "data") as url, open_tab(url) as tab:
        idle = toggle_times(tab, "pleural_fluid", "effusion", 60)
        done, loads = threading.Event(), _load_studies(Client(url), large_pair(folder))
        next(loads)
        loader = threading.Thread(target=lambda: any(done.is_set() for _ in loads))
        loader.start()
        busy = toggle_times(tab, "pleural_fluid", "effusion", 30)
        done.set()
        loader.join()
    median = np.median(idle.max(1))
    compare("Click to the whole redrawn page, log commit included", median, "Plain Gradio checkbox, two plots", plain)
    compare("The same, 95th percentile", np.percentile(idle.max(1), 95), "Its median", median)
    compare("Click while another client loads studies", np.median(busy.max(1)), "Idle", median)

    recipe = load_recipe(toy_recipe(folder, extra_concepts=1022, graph={"steps": 2, "batch": 3, "corrected_batch": 1}))
    train(recipe, folder / "large", folder / "work")
    with (
        launched(
            toy_picture(folder / "toy.png", 0, 1), "--data-dir", folder / "toy", "--model", folder / "large"
        ) as url,
        open_tab(url) as tab,
    ):
        large = toggle_times(tab, "effusion_sign", "effusion", 30)
    compare("Click with 1,024 concepts", np.median(large.max(1)), "The shipped 65", median)


def reading(folder: Path) -> None:
    import torchxrayvision as xrv

    pair, model = large_pair(folder), Model(SHIPPED_MODEL)
    densenet, resize = xrv.models.DenseNet(weights=None).eval(), xrv.datasets.XRayResizer(224, engine="skimage")

    def ours() -> None:
        (files,), _ = group_files(find_files(pair))
        (record,) = predict_study(model, files, {}, effects=False)
        if len(record["views"]) != 2:
            raise RuntimeError(record)

    @torch.no_grad()
    def theirs() -> None:
        densenet(torch.from_numpy(np.stack([resize(xrv.utils.read_xray_dcm(path)[None]) for path in pair])))

    times = [[milliseconds(ours), milliseconds(theirs)] for _ in range(13)][3:]
    hilum, baseline = map(statistics.median, zip(*times, strict=True))
    compare("Two 2,500 x 2,000 DICOMs to diagnoses", hilum, "torchxrayvision reader, resize, DenseNet-121", baseline)
    huge = write(folder / "huge.dcm", Rows=60000, Columns=60000)
    refusal = median_ms(lambda: group_files([File("huge", huge)]), 9)
    compare("Refusing a 60,000 x 60,000 header", refusal, "Reading a study", hilum)


def python_api(folder: Path) -> None:
    """Both start a process and load the model."""
    for number in range(100):
        write(folder / "films" / f"{number}.dcm")
    script = f"import hilum; assert len(hilum.load().table({str(folder / 'films')!r})) == 100"
    command = [*HILUM, "predict", folder / "films", "--csv", folder / "table.csv"]
    api, cli = (
        milliseconds(partial(subprocess.run, each, check=True)) for each in ([sys.executable, "-c", script], command)
    )
    compare("100 studies through `import hilum`", api, "Through `hilum predict --csv`", cli)


def pdf(folder: Path) -> None:
    with closing(ReadingRoom(Model(TOY), folder / "data")) as room:
        editor = sign(open_study(room, add_study(room, folder / "a.dcm")))
        report = load_report(room.archive, editor.study.id, editor.reading.id)

    def render(lines: int) -> None:
        # Other words each time, as the typesetter remembers what it has laid out.
        text = {"impression": "\n".join(f"Line {generate_uid()}" for _ in range(lines))}
        render_pdf(replace(report, signature=replace(report.signature, text=text)))

    short, long = (median_ms(partial(render, lines), 3) for lines in (1000, 10_000))
    compare("The PDF of an impression of 10,000 lines", long, "1,000 lines", short)


def server_memory(folder: Path) -> None:
    with launched("--data-dir", folder / "data") as url:
        (server,) = psutil.Process().children()
        sizes = [
            server.memory_info().rss / 2**20
            for _ in zip(range(200), _load_studies(Client(url), large_pair(folder)), strict=False)
        ]
    compare("Server memory, studies 181 to 200", max(sizes[180:]), "Studies 21 to 40", max(sizes[20:40]), "MB")


def predict_memory(folder: Path) -> None:
    for number in range(1000):
        write(folder / "all" / ("first" if number < 100 else "rest") / f"{number}.dcm")
    peaks = [peak_megabytes([*HILUM, "predict", path, "--json"]) for path in (folder / "all", folder / "all" / "first")]
    compare("Peak memory of `predict`, 1,000 studies", peaks[0], "100 studies", peaks[1], "MB")


if __name__ == "__main__":
    for measure in (start, clicks, reading, python_api, pdf, server_memory, predict_memory):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with TemporaryDirectory() as scratch:
                measure(Path(scratch))
