"""`hilum audit ...`."""

import sys
from contextlib import closing, nullcontext
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from app.cli.options import Database, DataDir, ModelDir, tell
from core.audit.formats import Format
from core.errors import Damaged, HilumError
from core.folders import ASSETS, SHIPPED_MODEL, default_data_folder, replacing

if TYPE_CHECKING:
    from core.audit.backup import BackedUp
    from core.audit.log import AuditLog
    from core.studies.archive import Archive

cli = Typer(
    help="Export, verify, replay and back up the audit log, and count how the model is doing.", no_args_is_help=True
)
Day = Annotated[datetime | None, Option(formats=["%Y-%m-%d"], help="A UTC date, included.")]


def opened(data_dir: Path | None, database: str | None, create: bool = False) -> "closing[AuditLog]":
    from core.audit.log import AuditLog

    return closing(AuditLog.open(data_dir or default_data_folder(), database, create))


def inspected(data_dir: Path | None, database: str | None) -> "closing[AuditLog]":
    from core.audit.log import AuditLog

    return closing(AuditLog.inspect(data_dir or default_data_folder(), database))


def opened_archive(data_dir: Path | None, database: str | None) -> "closing[Archive]":
    from core.reading.opening import open_archive

    return closing(open_archive(data_dir or default_data_folder(), database, create=False))


def report_backup(target: Path, done: "BackedUp") -> None:
    """Raises unless the backup can be restored, and holds all that the site should have."""
    print(f"Wrote {target}.")
    if not done.logged:
        tell("The site was left exactly as it is, so its log does not record this backup.")
    problems = []
    if done.damage:
        problems.append(
            f"The site's log is damaged, and so is its copy. {' '.join(done.damage[:10])} "
            "Keep your earlier backups: only `hilum restore --accept-damage` will restore this one."
        )
    if done.missing_films:
        problems.append(
            f"{done.missing_films:,} of the films are missing or damaged in the data folder, so the backup lacks them. "
            "Its backup.json names them. Load their files again, and make another backup."
        )
    if done.behind:
        problems.append(
            "The database has stepped back: it lacks events that the data folder has seen. The backup has every film. "
            "Keep your earlier backups, and bring back the newer database or run `hilum recover`."
        )
    if problems:
        raise Damaged(" ".join(problems))


@cli.command()
def export(
    format: Annotated[Format, Option(case_sensitive=False)] = Format.CSV,
    output: Annotated[Path | None, Option(dir_okay=False, show_default="standard output")] = None,
    identified: Annotated[
        bool, Option("--identified", help="Add patient ids, UIDs and free text. This is logged.")
    ] = False,
    reader: str = "",
    study: Annotated[str, Option(help="A study of the log, or a patient id or accession number.")] = "",
    action: str = "",
    since: Day = None,
    until: Day = None,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Write the log, pseudonymised unless you ask otherwise."""
    from core.access.accounts import os_user
    from core.audit import export as exports
    from core.audit.details import Action
    from core.audit.events import Filter

    if output and output.name.startswith("audit.db"):
        raise HilumError("--output must not be the audit database.")
    try:
        days = {"since": since and since.date(), "until": until and until.date()}
        where = Filter.model_validate({"reader": reader, "study": study, "action": action, **days})
    except ValueError as error:
        raise HilumError(f"There is no action '{action}'. The actions are {', '.join(Action)}.") from error
    with opened(data_dir, database) as log, replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        file.writelines(exports.export(log, os_user(), format, where, identified))


@cli.command()
def agreement(
    signs: Annotated[bool, Option("--signs", help="Count signs in place of diagnoses.")] = False,
    since: Day = None,
    until: Day = None,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Print signed findings against the unedited model, by month, model, reader and diagnosis, as CSV."""
    from core.audit.events import Filter
    from core.monitoring.agreement import agreement_by_cell
    from core.monitoring.agreement_csv import diagnoses_csv, signs_csv

    with inspected(data_dir, database) as log:
        cells = agreement_by_cell(log, Filter(since=since and since.date(), until=until and until.date()))
    sys.stdout.buffer.writelines(line.encode() for line in (signs_csv if signs else diagnoses_csv)(cells))


@cli.command()
def report(
    output: Annotated[Path, Argument(dir_okay=False, help="The HTML file to write.")],
    since: Annotated[
        datetime | None, Option(formats=["%Y-%m"], show_default="a year before --until", help="A UTC month, included.")
    ] = None,
    until: Annotated[
        datetime | None, Option(formats=["%Y-%m"], show_default="the latest", help="A UTC month, included.")
    ] = None,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Write the monitoring of a period as one file, with no patient identifiers."""
    from pydantic import ValidationError

    from app.monitoring.report import governance_report
    from core.access.accounts import os_user
    from core.catalogue import Catalogue
    from core.errors import explain_invalid
    from core.monitoring.ledger import tally_all
    from core.monitoring.period import choices

    if output.suffix.lower() not in (".html", ".htm"):
        raise HilumError("The report is HTML, so its name must end in .html.")
    with opened(data_dir, database) as log:
        tally_all(log)
        try:
            period = choices(log).period(*(f"{month:%Y-%m}" if month else "" for month in (since, until)))
        except ValidationError as error:
            raise explain_invalid("That period is not valid", error) from error
        with replacing(output) as file:
            catalogue = Catalogue.read(ASSETS / "catalogue.yaml")
            file.write(governance_report(log, os_user(), period, catalogue, reads=True).encode())
    print(f"Wrote {output}, for {period.since} to {period.until}.")


@cli.command()
def checkpoint(data_dir: DataDir = None, database: Database = None) -> None:
    """Print the log's id, count and head hash, to keep somewhere else."""
    with inspected(data_dir, database) as log:
        print(log.checkpoint().model_dump_json())


@cli.command()
def verify(
    checkpoint: Annotated[Path | None, Option(exists=True, help="Also catch a cut or rebuilt chain.")] = None,
    export: Annotated[
        Path | None, Option(exists=True, help="Check this JSON Lines export and not the database.")
    ] = None,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Name each event that was changed, removed or reordered."""
    from core.audit.verify import read_checkpoint, verify_export, verify_log

    kept, whole = read_checkpoint(checkpoint) if checkpoint else None, True
    if export:
        count, whole = verify_export(export, kept)
    else:
        with inspected(data_dir, database) as log:
            count = verify_log(log, kept)
    limit = "The checkpoint holds." if kept else "Only a checkpoint can show that the end was not cut off or rebuilt."
    print(f"{count:,} events verified. {limit if whole else 'The export is filtered, so removals cannot be seen.'}")


@cli.command()
def replay(
    reading: Annotated[str, Argument(help="A reading or study id from the log.", show_default="all")] = "",
    model: ModelDir = SHIPPED_MODEL,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Re-run readings with their model and confirm the logged numbers."""
    from core.model.model import Model
    from core.reading import replay as replays

    with opened_archive(data_dir, database) as archive:
        done = replays.replay(Model(model), archive.log, archive.folder, reading)
    print(f"{done.results:,} logged results confirmed, {done.from_pixels:,} of them from the stored images.")


@cli.command()
def backup(
    output: Annotated[Path, Argument(help="A new SQLite file.")], data_dir: DataDir = None, database: Database = None
) -> None:
    """Copy the database alone. `hilum backup` also copies the films and models."""
    from core.access.accounts import os_user
    from core.audit.backup import back_up_database

    with inspected(data_dir, database) as log:
        report_backup(output, back_up_database(log, os_user(), output))


@cli.command()
def erase(data_dir: DataDir = None, database: Database = None) -> None:
    """Erase the private text that removed studies, and names typed into a search, have left. This is logged."""
    from core.access.accounts import os_user
    from core.audit.details import Action, Removal
    from core.audit.erasure import erase_texts, left_by_earlier_removals
    from core.audit.events import Entry
    from core.store.upgrading import delete_way_back

    with opened_archive(data_dir, database) as archive:
        if left := sorted(left_by_earlier_removals(archive.log)):
            with archive.database.writing() as connection:
                erase_texts(archive.log, connection, Entry(os_user(), Action.ERASE, detail=Removal(erased=left)))
            delete_way_back(archive.folder)
        if not archive.database.erase_deleted():
            raise HilumError("The texts are deleted, but a long read keeps their bytes in the file. Run this again.")
    print(f"Erased the text of {len(left):,} events.")


@cli.command()
def manifest(
    output: Annotated[Path, Argument(help="A new folder.")], data_dir: DataDir = None, database: Database = None
) -> None:
    """Export signed readings and their pictures as training data."""
    from core.access.accounts import os_user
    from core.reports.manifest import export_manifest

    with opened_archive(data_dir, database) as archive:
        count = export_manifest(archive, os_user(), output)
    print(f"Wrote {count:,} signed studies to {output / 'manifest.csv'}.")
