"""`hilum cases ...`, and the `--cases` of other commands."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from rich.table import Table
from typer import Argument, Option, Typer

from app.cli.audit import opened_archive
from app.cli.options import AsJson, Database, DataDir, SiteModelDir, out, tell
from core.errors import HilumError
from core.folders import SHIPPED_MODEL, default_data_folder

if TYPE_CHECKING:
    from core.cases.case import Case
    from core.catalogue import Catalogue
    from core.model.model import Model
    from core.studies.archive import Archive

cli = Typer(help="Keep studies with an answer key, to measure the model and its readers.", no_args_is_help=True)
CasesOption = Annotated[
    str | None, Option("--cases", metavar="MANIFEST|NAME", help="A labelled manifest, or the name of a case set.")
]
Encoding = Annotated[str, Option(help="Of a manifest that has no byte-order mark.")]
Name = Annotated[str, Argument(help="The case set's name.")]


def read_cases(manifest: Path, catalogue: "Catalogue", encoding: str = "utf-8") -> "list[Case]":
    from core.training.data.sources import read_case_manifest

    return read_case_manifest(manifest, catalogue, encoding)


def served_model(archive: "Archive | None", bundle: Path | None) -> "Model":
    """As `serve` would have it: the given bundle or the site's, with the signs that the site has taught."""
    from core.model.model import Model
    from core.reading.site_model import site_model
    from core.reading.taught_signs import with_taught_signs

    if archive is None:
        return Model(bundle or SHIPPED_MODEL)
    return with_taught_signs(archive, Model(bundle or site_model(archive.log, archive.folder)))


@contextmanager
def site_for(cases: str | None, data_dir: Path | None, database: str | None) -> Iterator["Archive | None"]:
    """A manifest needs no site, and uses one only if there is one."""
    from core.store.database import FILE_NAME

    has_site = database or ((data_dir or default_data_folder()) / FILE_NAME).exists()
    if cases and not has_site and not Path(cases).is_file():
        raise HilumError(f"{cases} is neither a manifest nor the name of a case set.")
    with opened_archive(data_dir, database) if has_site or not cases else nullcontext() as archive:
        yield archive


def chosen_cases(archive: "Archive | None", cases: str, catalogue: "Catalogue", encoding: str) -> "list[Case]":
    from core.cases.sources import stored_cases

    if archive is None or Path(cases).is_file() or Path(cases).suffix.lower() == ".csv":
        return read_cases(Path(cases), catalogue, encoding)
    return stored_cases(archive, cases)


@cli.command()
def add(
    name: Name,
    manifest: Annotated[Path | None, Argument(help="A labelled manifest. docs/training.md has the format.")] = None,
    signed: Annotated[
        int | None, Option(min=1, metavar="N", help="Take the latest N signed studies, and not a manifest.")
    ] = None,
    use: Annotated[
        Literal["measure", "study", "teaching"], Option(help="Readers see only a study's and a teaching set's cases.")
    ] = "measure",
    seed: Annotated[int, Option(min=0, max=2**62, help="Decides each reader's order.")] = 0,
    encoding: Encoding = "utf-8",
    data_dir: DataDir = None,
    database: Database = None,
    model: SiteModelDir = None,
) -> None:
    """Add a case set, without identifiers. It adds every case or none."""
    from contextlib import closing

    from rich.progress import track

    from core.access.accounts import os_user
    from core.cases.sets import add_set
    from core.cases.sources import signed_cases
    from core.reading.opening import open_archive
    from core.studies.cases import Use

    if (manifest is None) == (signed is None):
        raise HilumError("Give either a manifest or --signed.")
    with closing(open_archive(data_dir or default_data_folder(), database, create=not signed)) as archive:
        if manifest:
            given = read_cases(manifest, served_model(archive, model).catalogue, encoding)
        elif not (given := signed_cases(archive, signed or 0)):
            raise HilumError("No study has a signed reading of films that the model read.")
        add_set(archive, os_user(), name, Use(use), given, seed, lambda each, task: track(each, task, transient=True))
    print(f"Added the case set '{name}', with {len(given):,} cases. Text that is burned into the pixels stays there.")


@cli.command("list")
def list_(data_dir: DataDir = None, database: Database = None) -> None:
    """List the case sets."""
    from core.studies.cases import cases_of, list_sets, reads_of

    table = Table("Name", "Use", "Cases", "Readers", box=None)
    with opened_archive(data_dir, database) as archive, archive.database.reading() as connection:
        for each in list_sets(connection):
            readers = sorted({read.reader for read in reads_of(connection, each.name)})
            count = f"{len(cases_of(connection, each.name)):,}{'' if each.ready else ', incomplete'}"
            table.add_row(each.name, each.use, count, ", ".join(readers))
    out.print(table)


@cli.command()
def results(
    name: Name,
    csv: Annotated[Path | None, Option(help="Also write a row for each reader, case and finding.")] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Give a reader study's figures, or each resident's score. The step is logged."""
    from app.case_results import as_json_text, print_results, write_csv
    from core.access.accounts import os_user
    from core.cases.answers import export_answers

    if csv and csv.exists():
        raise HilumError(f"{csv} exists. Choose a new file.")
    with opened_archive(data_dir, database) as archive:
        answers = export_answers(archive, os_user(), name)
    if csv:
        write_csv(csv, answers)
        tell(f"Wrote {len(answers):,} rows to {csv}.")
    if as_json:
        print(as_json_text(answers))
    else:
        print_results(answers, out)


@cli.command()
def remove(
    name: Name,
    with_answers: Annotated[bool, Option("--with-answers", help="Also if readers have answered its cases.")] = False,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Delete a case set's pictures, keys and results. Its events stay."""
    from core.access.accounts import os_user
    from core.cases.sets import remove_set

    with opened_archive(data_dir, database) as archive:
        obstacle = remove_set(archive, os_user(), name, with_answers)
    print(f"Removed the case set '{name}'.")
    if obstacle:
        tell(f"Its files are not yet erased from the disk: {obstacle}. A running server keeps trying.")
