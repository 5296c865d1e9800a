import gc
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch
import yaml
from safetensors.torch import load_file

from core.folders import ASSETS
from core.model.bundle import bundle_hash, read_description
from core.model.model import Model
from core.training.data.corpus import load_corpus
from core.training.encoder import stage as concept_stage
from core.training.evaluation.predictions import predict_cases
from core.training.reasoner import validation
from core.training.recipe import load_recipe
from tests.support.needs import ROOT, shared
from tests.support.toy_training import dinov2_folder, open_clip_folder, toy_picture, toy_recipe

FINE_TUNED = {
    "encoder": {"blocks": 2, "trained_blocks": 1},
    "concepts": {"kept_patches": 0.8, "steps": 100, "averaging": 0.2, "coarsened": 0.2, "embedding_rate": 1e-5},
    "folds": 2,
}


def train(hilum, recipe, name="bundle"):
    code, _, errors = hilum("train", recipe, "--output", recipe.parent / name)
    assert code == 0, errors
    return recipe.parent / name


def check_learned(hilum, bundle):
    pictures = [toy_picture(bundle.parent / f"new{state}.png", state, 0, seed=999) for state in (0, 1)]
    without, with_effusion = map(json.loads, hilum("predict", *pictures, "--json", "--model", bundle)[1].splitlines())
    assert with_effusion["diagnoses"]["effusion"] > max(0.5, 2 * without["diagnoses"]["effusion"])
    assert with_effusion["diagnoses"]["effusion"] - without["diagnoses"]["effusion"] > 0.4
    assert max(record["diagnoses"]["cardiomegaly"] for record in (with_effusion, without)) < 0.5


@pytest.mark.parametrize("supervision", ["ground_truth", "mixed", "label_free"])
def test_every_kind_of_supervision_learns(supervision, tmp_path, hilum):
    bundle = train(hilum, toy_recipe(tmp_path, concepts={"supervision": supervision, "steps": 120}))
    assert read_description(bundle).validation.concepts["effusion_sign"].auroc > 0.9
    assert read_description(bundle).preprocessing.mean == (0.4, 0.4, 0.4)
    check_learned(hilum, bundle)


def test_no_cache_is_renamed_while_it_is_open_or_mapped(tmp_path, hilum, monkeypatch):
    """As on Windows."""
    replace, renamed = Path.replace, []

    def refusing(path, target):
        process = psutil.Process()
        assert str(path) not in [each.path for each in (*process.open_files(), *process.memory_maps())]
        renamed.append(Path(target).name)
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refusing)
    train(hilum, toy_recipe(tmp_path, concepts={"steps": 2}, graph={"steps": 2}))
    assert {"reports.npy", "patches.npy"} <= set(renamed)


def test_training_goes_on_from_a_bundle_with_small_pictures_and_a_new_sign(tmp_path, hilum):
    parent = train(
        hilum, toy_recipe(tmp_path, encoder={"blocks": 2, "trained_blocks": 1}, concepts={"steps": 150}), "parent"
    )
    with (tmp_path / "small.csv").open("w") as table:
        table.write("file,split,effusion,cardiomegaly\n")
        table.writelines(f"{n}.png,train,{n % 2},{n // 2 % 2}\n" for n in range(16))
    recipe = toy_recipe(
        tmp_path,
        extra_concepts=1,
        start_from="parent",
        sources=[{"name": "toy", "layout": "manifest", "path": "manifest.csv", "small": ["small.csv"]}],
        encoder={"trained_blocks": 1},
        concepts={"steps": 4, "head_rate": 1e-5, "small": {"size": 28, "batch": 4}},
    )
    child = train(hilum, recipe)
    assert read_description(child).parent == bundle_hash(parent)
    check_learned(hilum, child)


def test_an_open_clip_encoder_trains_with_its_own_preprocessing(tmp_path, hilum):
    bundle = train(
        hilum, toy_recipe(tmp_path, encoder={"library": "open_clip", "name": open_clip_folder(tmp_path / "clip")})
    )
    preprocessing = read_description(bundle).preprocessing
    assert (preprocessing.size, preprocessing.mean) == (32, (0.25, 0.25, 0.25))
    check_learned(hilum, bundle)


def test_an_interrupted_run_resumes_to_the_same_bundle(tmp_path, hilum, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)  # so that the runs stay in this process
    recipe = toy_recipe(tmp_path, **FINE_TUNED)
    straight, rate_factor, steps = train(hilum, recipe), concept_stage.rate_factor, []

    def dying(step, *others):
        steps.append(step)
        if step == 57 and steps.count(57) == 1:
            raise KeyboardInterrupt
        return rate_factor(step, *others)

    monkeypatch.setattr(concept_stage, "rate_factor", dying)
    assert hilum("train", recipe, "--output", tmp_path / "resumed")[0] != 0
    gc.collect()  # or the abandoned progress bar prints its last line during a later test
    assert bundle_hash(train(hilum, recipe, "resumed")) == bundle_hash(straight)
    calls = steps.count(0) // 2  # for each step, one for each group of weights
    assert steps.count(49) == 2 * calls
    assert steps.count(50) == 3 * calls
    check_learned(hilum, straight)
    recipe.write_text(recipe.read_text() + "seed: 1\n")
    assert "other data or settings" in hilum("train", recipe, "--output", straight)[2]


def test_the_bundle_is_the_mean_of_the_runs_and_other_graphs_need_no_new_ones(tmp_path, hilum, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    recipe, work = toy_recipe(tmp_path, **FINE_TUNED), tmp_path / "bundle.work"
    first_hash = bundle_hash(train(hilum, recipe))
    runs = [torch.load(work / f"fold-{fold}.weights")["head.patch.weight"] for fold in range(2)]
    assert not torch.allclose(*runs)
    torch.testing.assert_close(
        load_file(tmp_path / "bundle" / "weights.safetensors")["head.patch.weight"], sum(runs) / 2
    )
    log = (work / "fold-1.log").read_text()
    assert log.count("toy AUROC") == 4
    recipe.write_text(recipe.read_text() + "architecture: {experts: 2}\n")
    assert bundle_hash(train(hilum, recipe)) != first_hash
    assert (work / "fold-1.log").read_text() == log


def test_the_shipped_reasoner_is_calibrated_and_its_flags_are_counted_on_unseen_studies(tmp_path, hilum, monkeypatch):
    fit_reasoner, trained_on = validation.fit_reasoner, {}

    def with_an_offset(reasoner, fusion, studies, settings, task):
        fitted, trained_on[task] = fit_reasoner(reasoner, fusion, studies, settings, task), len(studies.source)
        if task == "Reasoner, all folds":
            fitted.attention.bias += 1.5
        return fitted

    monkeypatch.setattr(validation, "fit_reasoner", with_an_offset)
    recipe = toy_recipe(tmp_path, folds=2, concepts={"steps": 3})
    model = Model(train(hilum, recipe))
    cases = load_corpus(load_recipe(recipe)).cases
    assert predict_cases(model, cases, "").diagnoses.mean(0).tolist() == pytest.approx([0.5, 0.5], abs=0.05)
    assert trained_on["Reasoner, fold 0"] + trained_on["Reasoner, fold 1"] == trained_on["Reasoner, all folds"] == 64


def test_evaluation_leaves_out_the_patients_that_the_model_was_trained_on(tmp_path, hilum):
    recipe = toy_recipe(tmp_path, concepts={"steps": 5})
    bundle, manifest = train(hilum, recipe), tmp_path / "manifest.csv"
    manifest.write_text(manifest.read_text().replace(",val,", ",test,"))
    _, printed, _ = hilum("evaluate", recipe, "--model", bundle, "--output", tmp_path / "out")
    assert "toy test, 32 studies" in printed
    assert "toy: 32 test studies were left out, because the model was trained on their patients." in printed


def thinned_copy(folder, name, every, tables):
    """A folder of the shared data with a few of its rows."""
    (folder / name).mkdir()
    for entry in shared(name).iterdir():
        if entry.name in tables:
            header, *rows = entry.read_text(encoding="utf-8").splitlines(keepends=True)
            (folder / name / entry.name).write_text("".join([header, *rows[::every]]), encoding="utf-8")
        else:
            (folder / name / entry.name).symlink_to(entry)


def test_the_shipped_recipe_trains_and_evaluates_for_a_few_steps(tmp_path, hilum, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    thinned_copy(tmp_path, "openi", 75, ["studies.csv"])
    thinned_copy(tmp_path, "nih_reads", 1, [])
    for name, every in {"nih": 160, "nih_extra": 300, "nih_small": 400, "outside": 60, "anatomy": 12}.items():
        thinned_copy(tmp_path, name, every, ["images.csv"])
    recipe = yaml.safe_load((ASSETS / "recipes" / "default.yaml").read_text())
    recipe |= {"catalogue": str(ASSETS / "catalogue.yaml"), "data": ".", "folds": 2, "gate_pictures": 24}
    recipe |= {"anatomy_head": {"steps": 3, "copies": 1}, "graph": recipe.get("graph", {}) | {"steps": 2}}
    recipe["concepts"] |= {"steps": 2, "whole_steps": 1}
    recipe["encoder"] |= {"name": dinov2_folder(tmp_path / "dinov2"), "blocks": 2, "trained_blocks": 2}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    bundle = train(hilum, tmp_path / "recipe.yaml")
    assert hilum("evaluate", tmp_path / "recipe.yaml", "--model", bundle, "--output", tmp_path / "out")[0] == 0
    results = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert results["sources"]["Open-i"]["toggles"]["wrong_way"] == 0
    assert results["sources"]["NIH"]["attention"]["largest_gap_to_the_measured_share"] < 0.01
    assert results["anatomy"]["films"] > 0


@pytest.mark.parametrize("precision", ["no", "bf16"])
def test_two_processes_train_one_bundle(precision, tmp_path, hilum):
    recipe = toy_recipe(tmp_path, **FINE_TUNED)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    environment = os.environ | {
        "ACCELERATE_USE_CPU": "true",
        "ACCELERATE_MIXED_PRECISION": precision,
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    done = subprocess.run(
        [*launcher, "-m", "app", "train", recipe, "--output", tmp_path / "two"],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.count("Wrote")) == (0, 1), done.stderr
    log = (tmp_path / "two.work" / "fold-1.log").read_text()
    assert log.count("step 100, ") == 1
    assert "2 processes" in log
    check_learned(hilum, tmp_path / "two")


def test_one_command_trains_the_runs_side_by_side(tmp_path, hilum, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    _, printed, _ = hilum("train", toy_recipe(tmp_path, **FINE_TUNED), "--output", tmp_path / "bundle")
    assert "Training 2 runs, 2 at a time" in printed
    check_learned(hilum, tmp_path / "bundle")


def test_one_fold_can_be_trained_by_itself(tmp_path, hilum):
    recipe = toy_recipe(tmp_path, folds=2, concepts={"steps": 2})
    assert hilum("train", recipe, "--output", tmp_path / "bundle", "--fold", 1)[0] == 0
    assert [path.name for path in (tmp_path / "bundle.work").glob("*.weights")] == ["fold-1.weights"]
    assert not (tmp_path / "bundle").exists()


def test_single_label_training_and_evaluation(tmp_path, hilum):
    recipe = toy_recipe(tmp_path, sources=[{"name": "folders", "layout": "image_folder", "path": "."}])
    catalogue = tmp_path / "catalogue.yaml"
    catalogue.write_text(yaml.safe_dump(yaml.safe_load(catalogue.read_text()) | {"single_label": True}))
    for number in range(72):
        folder = tmp_path / ("train", "val", "test")[number % 3] / ("effusion", "cardiomegaly")[number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        toy_picture(folder / f"{number}.png", 1 - number % 2, number % 2, number)
    code, printed, _ = hilum("evaluate", recipe, "--model", train(hilum, recipe), "--output", tmp_path / "out")
    accuracy = json.loads((tmp_path / "out" / "metrics.json").read_text())["sources"]["folders"]["accuracy"]
    assert (code, accuracy["top_1"], accuracy["studies"]) == (0, 1, 24)
    assert "macro AUROC 1.000" in printed
    assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8").count('class="plotly-graph-div"') == 3


def test_training_never_overwrites_a_folder_of_other_things(tmp_path, hilum):
    assert "is not a model bundle" in hilum("train", toy_recipe(tmp_path), "--output", tmp_path)[2]
