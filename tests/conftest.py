import json
import os
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings

from app.cli import main
from core.folders import SHIPPED_MODEL
from core.store.database import sqlite_url
from tests.support.databases import new_postgresql
from tests.support.needs import program

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _every_problem_is_new(monkeypatch):
    """A repeated problem is logged only once a minute, and an earlier test may have had the same one."""
    monkeypatch.setattr("core.failures._last_logged", {})


@pytest.fixture(scope="session")
def model():
    from core.model.model import Model

    return Model(SHIPPED_MODEL)


@pytest.fixture
def room(model, tmp_path):
    from core.reading.room import ReadingRoom

    with closing(ReadingRoom(model, tmp_path / "data")) as opened:
        yield opened


@pytest.fixture(scope="session")
def toy():
    from core.model.model import Model
    from tests.support.rooms import TOY

    return Model(TOY)


@pytest.fixture(scope="session")
def new_toy():
    from core.model.model import Model
    from tests.support.rooms import NEW_TOY

    return Model(NEW_TOY)


@pytest.fixture
def open_room(toy, tmp_path):
    """Start a room on the toy model. Each call is another server, or a restart, on the same data."""
    from core.reading.room import ReadingRoom

    with ExitStack() as rooms:

        def start(database=None, model=toy, folder=tmp_path / "data", **options):
            return rooms.enter_context(closing(ReadingRoom(model, folder, database, **options)))

        yield start


@pytest.fixture
def toy_room(open_room):
    return open_room()


@pytest.fixture
def location(database):
    """What `--database` is given: nothing for the data folder's own SQLite file, or a PostgreSQL URL."""
    return None if database.startswith("sqlite") else database


@pytest.fixture
def hilum(capsys):
    """Run the command line in this process. Gives the exit code, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def predict(model):
    """The records of `hilum predict`, without loading the model again."""
    from core.imaging.files import find_files
    from core.imaging.studies import group_files
    from core.inference.what_if import predict_study, problem_record

    def run(*paths):
        groups, problems = group_files(find_files(paths))
        records = [record for files in groups for record in predict_study(model, files, {}, False)]
        return json.loads(json.dumps(records + [problem_record(problem) for problem in problems]))

    return run


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The URL of a new, empty database."""
    if request.param == "sqlite":
        yield sqlite_url(tmp_path / "audit.db").render_as_string()
        return
    with new_postgresql() as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = program("chromium", "chromium-browser", "google-chrome")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])) as launched,
    ):
        yield launched


@pytest.fixture
def visit(browser):
    """Open a URL in a fresh profile, or in a given one. A script error on any page fails the test."""
    from tests.support.page import Page

    contexts, errors = [], []

    def open_page(url, context=None, size=(1920, 1080), wait=True):
        contexts.append(context or browser.new_context(viewport={"width": size[0], "height": size[1]}))
        tab = contexts[-1].new_page()
        tab.on("pageerror", lambda error: errors.append(error))
        return Page(tab, url, wait)

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
