"""`hilum pacs check`, and the options that it shares with `hilum serve`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option, Typer

from core.errors import HilumError
from core.pacs.settings import AllowedCaller, PacsAddress, PacsSettings

RECEIVING, USING = "Receiving studies", "Using a PACS"
cli = Typer(help="Try the link to a PACS.", no_args_is_help=True)


def _file(help: str, panel: str) -> Any:
    return Option(exists=True, dir_okay=False, help=help, rich_help_panel=panel)


DicomPort = Annotated[
    int | None, Option(min=0, max=65535, help="Answer C-ECHO and C-STORE here.", rich_help_panel=RECEIVING)
]
AeTitle = Annotated[str, Option(help="Hilum's own AE title.", rich_help_panel=RECEIVING)]
DicomCallers = Annotated[
    list[str] | None,
    Option(metavar="AE@ADDRESS", help="Who may send. Without any, only this machine.", rich_help_panel=RECEIVING),
]
DicomHost = Annotated[str | None, Option(help="Listen for DICOM on this address alone.", rich_help_panel=RECEIVING)]
DicomTlsCert = Annotated[Path | None, _file("Receive over TLS, and show this to the PACS.", RECEIVING)]
DicomTlsKey = Annotated[Path | None, _file("The key of that certificate.", RECEIVING)]
DicomTlsCa = Annotated[Path | None, _file("Callers need a certificate from this CA.", RECEIVING)]
PacsUrl = Annotated[
    str | None,
    Option(metavar="URL", help="A DICOMweb root, or dicom://AE@HOST:PORT (dicoms:// for TLS).", rich_help_panel=USING),
]
PacsCredentials = Annotated[
    Path | None, _file("YAML with user and password, or token. Or set HILUM_PACS_USER and so on.", USING)
]
PacsCa = Annotated[Path | None, _file("The CA of the PACS's certificate.", USING)]
PacsTimeout = Annotated[float, Option(min=0.1, max=3600, help="Seconds.", rich_help_panel=USING)]
NoQueries = Annotated[
    bool, Option("--pacs-no-queries", help="It only stores, so send without asking it first.", rich_help_panel=USING)
]
CatchUp = Annotated[
    str | None,
    Option(
        metavar="DAYS|all", help="Fetch new studies dated this recently, also after an outage.", rich_help_panel=USING
    ),
]


@cli.command()
def check(
    pacs: PacsUrl = None,
    pacs_credentials: PacsCredentials = None,
    pacs_ca: PacsCa = None,
    pacs_timeout: PacsTimeout = 30,
    pacs_no_queries: NoQueries = False,
    dicom_port: DicomPort = None,
    ae_title: AeTitle = "HILUM",
    dicom_caller: DicomCallers = None,
    dicom_host: DicomHost = None,
    dicom_tls_cert: DicomTlsCert = None,
    dicom_tls_key: DicomTlsKey = None,
    dicom_tls_ca: DicomTlsCa = None,
) -> None:
    """Try echo, query, retrieve and what the PACS will accept. Stores nothing, and says what to change."""
    if pacs is None:
        raise HilumError("Give the PACS's address with --pacs, as for `hilum serve`.")
    address = PacsAddress.parse(pacs)
    settings = PacsSettings(
        title=ae_title.strip(),
        port=dicom_port,
        host=dicom_host,
        callers=tuple(map(AllowedCaller.parse, dicom_caller or ())),
        certificate=dicom_tls_cert,
        key=dicom_tls_key,
        callers_ca=dicom_tls_ca,
        pacs=address,
        pacs_ca=pacs_ca,
        credentials=pacs_credentials,
        timeout=pacs_timeout,
        queries=not pacs_no_queries,
    )
    settings.check()
    from core.pacs.diagnosis import Diagnosis, Grade

    failed = False
    for trial in Diagnosis(settings, address).trials():
        print(f"{trial.name:9}{trial.grade:7}{trial.text}", flush=True)
        failed |= trial.grade is Grade.BAD
    raise Exit(int(failed))
