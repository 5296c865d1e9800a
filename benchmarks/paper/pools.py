"""The rows that need an LLM: single-label CIFAR-10, and how much of the shipped catalogue a pool rediscovers."""

import shutil
import tarfile
from pathlib import Path

from core.catalogue import Catalogue
from core.folders import ASSETS
from core.language.hints import HintReader
from core.model.model import Model
from core.training.data.sources import read_source
from core.training.evaluation.predictions import predict_cases
from core.training.pipeline import train
from core.training.pool.llm import local_llm
from core.training.pool.selection import PoolSettings
from core.training.pool.stage import build_pool
from core.training.pool.thresholds import MERGE_ABOVE, RELEVANT_ABOVE
from core.training.recipe import Recipe, load_recipe

LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPORTS = 100


def _pool(recipe: Recipe, top: int, output: Path) -> Catalogue:
    if not output.exists():
        print(build_pool(recipe, local_llm(LLM), LLM, PoolSettings(top, MERGE_ABOVE, RELEVANT_ABOVE), output, REPORTS))
    return Catalogue.read(output)


def rediscovery(data: Path, work: Path) -> None:
    recipe = load_recipe(ASSETS / "recipes" / "default.yaml", data)
    shipped, pooled = Catalogue.read(recipe.catalogue), _pool(recipe, 128, work / "openi-pool.yaml")
    reader = HintReader(shipped, {})
    named = [
        {item.concept for phrase in (c.name, *c.synonyms) for item in reader.read(phrase)} - {None}
        for c in pooled.concepts
    ]
    print(f"From {REPORTS} reports, {sum(map(bool, named))} of {len(named)} pooled concepts name a shipped sign,")
    print(f"and together they name {len(set().union(*named))} of the {len(shipped.concepts)}.")


def cifar(data: Path, work: Path) -> None:
    with tarfile.open(data / "cifar10_sample.tar.gz") as archive:
        archive.extractall(work / "cifar10", filter="data")
    recipe = load_recipe(Path(shutil.copy(ASSETS / "recipes" / "cifar10.yaml", work)))
    catalogue = _pool(recipe, 120, recipe.catalogue)
    train(recipe, work / "cifar-bundle", work / "cifar.work")
    cases = [case for case in read_source(recipe.sources[0], recipe.data, catalogue) if case.split == "test"]
    predicted = predict_cases(Model(work / "cifar-bundle"), cases, "CIFAR-10 test")
    top_1 = (predicted.diagnoses.argmax(1) == predicted.labels.argmax(1)).float().mean()
    print(f"CIFAR-10 sample, K = {len(catalogue.concepts)}: top-1 {top_1:.1%} on {len(cases)} (paper: 92.41%)")
