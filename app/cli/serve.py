"""`hilum serve` and `hilum demo`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli.options import Database, DataDir, ModelDir, tell
from core.errors import HilumError
from core.folders import SHIPPED_MODEL, default_data_folder

Port = Annotated[int | None, Option(min=0, max=65535, show_default="7860, or a free one")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the URL.")]
_SHARED = "Serving other machines"


def serve(
    paths: Annotated[list[Path] | None, Argument(help="Files, folders or zips to put on the worklist.")] = None,
    port: Port = None,
    host: str = "127.0.0.1",
    data_dir: DataDir = None,
    database: Database = None,
    model: ModelDir = SHIPPED_MODEL,
    no_browser: NoBrowser = False,
    accounts: Annotated[
        bool, Option("--accounts", help="Ask for a login on loopback too.", rich_help_panel=_SHARED)
    ] = False,
    tls_cert: Annotated[Path | None, Option(exists=True, rich_help_panel=_SHARED)] = None,
    tls_key: Annotated[Path | None, Option(exists=True, rich_help_panel=_SHARED)] = None,
    proxy_url: Annotated[
        str | None, Option(help="The https:// address of a proxy in front.", rich_help_panel=_SHARED)
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="Another name of this server.", rich_help_panel=_SHARED)
    ] = None,
    idle_minutes: Annotated[
        float, Option(min=0.01, help="Lock an idle login after this.", rich_help_panel=_SHARED)
    ] = 15,
) -> None:
    """Open the reading room."""
    from app.server.exposure import Exposure

    exposure = Exposure(host, port, accounts, tls_cert, tls_key, proxy_url, tuple(allow_host or ()), idle_minutes * 60)
    if missing := [path for path in paths or () if not path.exists()]:
        raise HilumError(f"{missing[0]} is not a file, a folder or a command. `hilum --help` lists the commands.")
    folder = data_dir or default_data_folder()
    exposure.check(folder, database)

    from app.server.run import exit_on_signals, load_model, run
    from app.server.site import ServedRoom
    from core.reading.models import keep_model
    from core.reading.room import ReadingRoom

    exit_on_signals()
    with closing(ServedRoom(ReadingRoom(load_model(model), folder, database))) as served:
        keep_model(served.room.model, folder)
        # File names often hold patient names, and a service's output is its log. Only the page gets them.
        if refused := served.preload(paths or []):
            tell(f"{refused} of the files could not be read. The page names them and gives the causes.")
        run(served, exposure, open_browser=not no_browser)


def demo(
    folder: Annotated[
        Path | None, Argument(exists=True, file_okay=False, help="An Open-i folder to add test cases from.")
    ] = None,
    port: Port = None,
    model: ModelDir = SHIPPED_MODEL,
    no_browser: NoBrowser = False,
) -> None:
    """Give a demonstration: a throwaway log, no identifiers and a guided tour."""
    from app.server.demo import DemoRoom
    from app.server.exposure import Exposure
    from app.server.run import exit_on_signals, load_model, run

    exit_on_signals()
    with closing(DemoRoom(load_model(model), folder)) as served:
        run(served, Exposure(port=port), open_browser=not no_browser)
