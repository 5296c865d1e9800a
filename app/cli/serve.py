"""`hilum serve` and `hilum demo`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from app.cli.cases import read_cases
from app.cli.options import Database, DataDir, ModelDir, SiteModelDir, tell
from app.cli.pacs import (
    USING,
    AeTitle,
    CatchUp,
    DicomCallers,
    DicomHost,
    DicomPort,
    DicomTlsCa,
    DicomTlsCert,
    DicomTlsKey,
    NoQueries,
    PacsCa,
    PacsCredentials,
    PacsTimeout,
    PacsUrl,
)
from app.server.startup import lasting_objects
from core.errors import HilumError
from core.folders import SHIPPED_MODEL, default_data_folder
from core.pacs.settings import AllowedCaller, PacsAddress, PacsSettings, parse_catch_up

if TYPE_CHECKING:
    from app.server.site import Site

Port = Annotated[int | None, Option(min=0, max=65535, show_default="7860, or a free one")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the URL.")]
_SHARED = "Serving other machines"


def serve(
    paths: Annotated[list[Path] | None, Argument(help="Files, folders or zips to put on the worklist.")] = None,
    port: Port = None,
    host: str = "127.0.0.1",
    data_dir: DataDir = None,
    database: Database = None,
    model: SiteModelDir = None,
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
    dicom_port: DicomPort = None,
    ae_title: AeTitle = "HILUM",
    dicom_caller: DicomCallers = None,
    dicom_host: DicomHost = None,
    dicom_tls_cert: DicomTlsCert = None,
    dicom_tls_key: DicomTlsKey = None,
    dicom_tls_ca: DicomTlsCa = None,
    pacs: PacsUrl = None,
    pacs_credentials: PacsCredentials = None,
    pacs_ca: PacsCa = None,
    pacs_timeout: PacsTimeout = 30,
    pacs_no_queries: NoQueries = False,
    catch_up: CatchUp = None,
    priors: Annotated[int, Option(min=0, max=10, help="How many to fetch.", rich_help_panel=USING)] = 2,
    send_reports: Annotated[
        bool, Option("--send-reports", help="Send each signed report to the PACS.", rich_help_panel=USING)
    ] = False,
    keep_days: Annotated[
        float | None,
        Option(min=0, max=36500, help="Drop signed studies' images after this many idle days.", rich_help_panel=USING),
    ] = None,
) -> None:
    """Open the reading room."""
    from app.server.exposure import Exposure

    exposure = Exposure(host, port, accounts, tls_cert, tls_key, proxy_url, tuple(allow_host or ()), idle_minutes * 60)
    if missing := [path for path in paths or () if not path.exists()]:
        raise HilumError(f"{missing[0]} is not a file, a folder or a command. `hilum --help` lists the commands.")
    link = PacsSettings(
        title=ae_title.strip(),
        port=dicom_port,
        host=dicom_host,
        callers=tuple(map(AllowedCaller.parse, dicom_caller or ())),
        certificate=dicom_tls_cert,
        key=dicom_tls_key,
        callers_ca=dicom_tls_ca,
        pacs=None if pacs is None else PacsAddress.parse(pacs),
        pacs_ca=pacs_ca,
        credentials=pacs_credentials,
        timeout=pacs_timeout,
        priors=priors,
        send_reports=send_reports,
        keep_days=keep_days,
        queries=not pacs_no_queries,
        catch_up_days=None if catch_up is None else parse_catch_up(catch_up),
    )
    link.check()
    folder = data_dir or default_data_folder()
    exposure.check(folder, database)

    with lasting_objects():
        from app.server.run import default_model, exit_on_signals, load_model, run
        from app.server.site import Site
        from core.reading.models import keep_model
        from core.reading.room import ReadingRoom

    exit_on_signals()
    loaded = load_model(model or default_model(folder, database))
    with closing(Site(ReadingRoom(loaded, folder, database))) as served:
        keep_model(loaded, folder)
        # File names often hold patient names, and a service's output is its log. Only the page gets them.
        if refused := served.preload(paths or []):
            tell(f"{refused} of the files could not be read. The page names them and gives the causes.")
        with _linked(served, link):
            run(served, exposure, open_browser=not no_browser)


@contextmanager
def _linked(served: "Site", settings: PacsSettings) -> Iterator[None]:
    if not settings.wanted:
        yield
        return
    from core.pacs.link import PacsLink

    with closing(PacsLink(served.room, settings)) as served.pacs:
        served.pacs.start()
        if (port := served.pacs.port) is not None:
            tell(f"Receiving DICOM as {settings.title} on {settings.listen_host} port {port}.")
        yield


def demo(
    folder: Annotated[
        Path | None, Argument(exists=True, file_okay=False, help="An Open-i folder to add test cases from.")
    ] = None,
    port: Port = None,
    model: ModelDir = SHIPPED_MODEL,
    no_browser: NoBrowser = False,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="Fetch the Open-i studies from this copy of their site.")
    ] = None,
    cases: Annotated[Path | None, Option(metavar="MANIFEST", help="Show these studies, and not Open-i's.")] = None,
) -> None:
    """Give a demonstration: a throwaway log, no identifiers and a guided tour."""
    with lasting_objects():
        from app.server.demo import DemoRoom
        from app.server.exposure import Exposure
        from app.server.run import exit_on_signals, load_model, run

    exit_on_signals()
    loaded = load_model(model)
    own = read_cases(cases, loaded.catalogue) if cases else []
    with closing(DemoRoom(loaded, folder, mirror, own)) as served:
        run(served, Exposure(port=port), open_browser=not no_browser)
