"""Commands that build and measure models."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from app.cli.cases import CasesOption, Encoding, chosen_cases, served_model, site_for
from app.cli.options import Database, DataDir, DataRoot, out, tell
from core.errors import HilumError
from core.folders import ASSETS
from core.training.pool.thresholds import MERGE_ABOVE, RELEVANT_ABOVE, REPLY_TOKENS

RecipeFile = Annotated[Path, Argument(help="A recipe file, or the name of a shipped one such as `default`.")]


def _recipe_path(recipe: Path) -> Path:
    shipped = ASSETS / "recipes" / f"{recipe}.yaml"
    return shipped if not recipe.is_file() and shipped.is_file() else recipe


def train(
    recipe: RecipeFile,
    output: Annotated[Path, Option(help="Folder for the bundle.")],
    data: DataRoot = None,
    work_dir: Annotated[Path | None, Option(help="Caches and checkpoints.", show_default="OUTPUT.work")] = None,
    fold: Annotated[int | None, Option(help="Train only this fold, so that folds can run side by side.")] = None,
) -> None:
    """Train a model. Run the same command again to resume."""
    from core.training import pipeline
    from core.training.recipe import load_recipe

    settings = load_recipe(_recipe_path(recipe), data)
    if description := pipeline.train(settings, output, work_dir or Path(f"{output.resolve()}.work"), fold):
        assessed = sum(skill.assessed for skill in description.validation.diagnoses.values())
        print(f"Wrote {output}. It showed skill on {assessed} of {len(description.catalogue.diagnoses)} diagnoses.")


def evaluate(
    recipe: Annotated[Path | None, Argument(help="A recipe file, or the name of a shipped one.")] = None,
    cases: CasesOption = None,
    model: Annotated[
        Path | None,
        Option("--model", help="A model bundle.", show_default="the shipped one, or with --cases the site's"),
    ] = None,
    data: DataRoot = None,
    output: Annotated[Path, Option(help="Folder for metrics.json and report.html.")] = Path("evaluation"),
    encoding: Encoding = "utf-8",
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Measure a model on the test split of a recipe's data, or on a case set."""
    from app.evaluation_report import print_summary, write_report
    from core.training import evaluation
    from core.training.recipe import load_recipe

    if bool(recipe) == bool(cases):
        raise HilumError("Give either a recipe or --cases.")
    if recipe:
        measure = partial(evaluation.evaluate, served_model(None, model), load_recipe(_recipe_path(recipe), data))
    elif cases:
        with site_for(cases, data_dir, database) as archive:
            served = served_model(archive, model)
            given = chosen_cases(archive, cases, served.catalogue, encoding)
        measure = partial(evaluation.evaluate_cases, served, Path(cases).name, given)
    output.mkdir(parents=True, exist_ok=True)
    results = measure()
    write_report(results, output)
    print_summary(results, out)
    tell(f"Wrote {output / 'report.html'} and {output / 'metrics.json'}.")


def concepts(
    recipe: RecipeFile,
    output: Annotated[Path, Option(help="The catalogue file to write.")],
    llm: Annotated[str, Option(help="A transformers model or folder; with --server, the server's model name.")],
    server: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible base URL. Reports are sent there.")
    ] = None,
    top: Annotated[int, Option(min=1, help="K, the number of concepts to keep.")] = 64,
    reports: Annotated[int | None, Option(min=1, help="Read only this many reports.")] = None,
    merge_above: Annotated[float, Option(help="tau_c: merge phrases more similar than this.")] = MERGE_ABOVE,
    relevant_above: Annotated[float, Option(help="tau_r: least mean similarity to the labels.")] = RELEVANT_ABOVE,
    timeout: Annotated[float, Option(min=0.01, help="Seconds to wait for each reply of the server.")] = 300,
    max_tokens: Annotated[int, Option(min=1, help="The longest reply to ask the server for.")] = REPLY_TOKENS,
    data: DataRoot = None,
) -> None:
    """Extract a concept pool from a recipe's training reports, or from its label names. Resumes when run again."""
    from core.training.pool.llm import local_llm, server_llm
    from core.training.pool.selection import PoolSettings
    from core.training.pool.stage import build_pool
    from core.training.recipe import load_recipe

    settings = load_recipe(_recipe_path(recipe), data)
    ask = server_llm(server, llm, timeout, max_tokens) if server else local_llm(llm)
    tell(build_pool(settings, ask, llm, PoolSettings(top, merge_above, relevant_above), output, reports))


def download(
    dataset: Annotated[Literal["openi"], Argument()],
    folder: Annotated[Path, Argument(help="Where to put it.")],
    mirror: Annotated[
        str | None, Option(metavar="URL", help="Fetch the archives from here and not from the publisher.")
    ] = None,
) -> None:
    """Download Open-i as published (CC BY-NC-ND 4.0)."""
    from core.training.data.layouts.openi import PUBLISHER, download_openi

    download_openi(folder, mirror or PUBLISHER)
    print(f"Open-i is in {folder}. Use it in a recipe with `layout: openi`.")


def prepare(
    output: Annotated[Path, Argument(help="A new folder for the data.")],
    openi: Annotated[Path, Option(help="What `hilum download openi` fetched.")],
    nih: Annotated[Path, Option(help="NIH ChestX-ray14, as its publisher lays it out.")],
) -> None:
    """Rebuild the shipped model's training data from the publishers' files, with the shipped split."""
    from core.training.data.preparation import RECIPE, prepare_data

    for line in prepare_data(openi, nih, output):
        tell(line)
    print(f"Train with: hilum train {output / RECIPE} --output MODEL")
