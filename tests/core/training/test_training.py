import gc
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml

from core.imaging.files import read_file
from core.model.bundle import bundle_hash, read_description
from core.model.model import Model
from core.training.encoder import stage as concept_stage
from core.training.pipeline import study_logits
from core.training.reasoner import validation
from core.training.recipe import load_recipe
from core.training.workshop import Workshop
from tests.support.needs import ROOT
from tests.support.toy_training import open_clip_folder, toy_picture, toy_recipe

FINE_TUNED = {
    "encoder": {"blocks": 2, "trained_blocks": 1},
    "concepts": {"kept_patches": 0.8, "steps": 35},
    "refinement": {"steps": 50, "batch": 8, "head_rate": 0.01, "twins": 2, "coarsened": 0.2},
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
        concepts={"steps": 4, "head_rate": 1e-5, "small": {"size": 28, "batch": 4, "every": 2}},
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
    recipe = toy_recipe(tmp_path, **FINE_TUNED)
    straight, rate_factor, steps = train(hilum, recipe), concept_stage.rate_factor, []

    def dying(step, *others):
        steps.append(step)
        if step == 37 and steps.count(37) == 1:  # in the refinement
            raise KeyboardInterrupt
        return rate_factor(step, *others)

    monkeypatch.setattr(concept_stage, "rate_factor", dying)
    assert hilum("train", recipe, "--output", tmp_path / "resumed")[0] != 0
    gc.collect()  # or the abandoned progress bar prints its last line during a later test
    assert bundle_hash(train(hilum, recipe, "resumed")) == bundle_hash(straight)
    assert steps[steps.index(37) + 1] == 25
    check_learned(hilum, straight)
    recipe.write_text(recipe.read_text() + "seed: 1\n")
    assert "other data or settings" in hilum("train", recipe, "--output", straight)[2]


def test_another_mix_of_the_rounds_is_validated_anew_without_training(tmp_path, hilum):
    recipe = toy_recipe(tmp_path, **FINE_TUNED)
    half = read_description(train(hilum, recipe))
    log = tmp_path / "bundle.work" / "refinement" / "fold-1.log"
    trained = log.read_text()
    recipe.write_text(recipe.read_text() + "refinement_share: 1\n")
    assert bundle_hash(train(hilum, recipe)) == bundle_hash(train(hilum, recipe, "straight"))
    assert read_description(tmp_path / "bundle").base_rates != half.base_rates
    assert log.read_text() == trained


def test_the_calibration_and_the_flags_fit_the_graphs_that_are_shipped(tmp_path, hilum, monkeypatch):
    fit_reasoner = validation.fit_reasoner

    def with_an_offset(reasoner, fusion, studies, settings, task):
        fitted = fit_reasoner(reasoner, fusion, studies, settings, task)
        if task == "Graphs, all folds":
            fusion.shared[-1] += 3
        return fitted

    monkeypatch.setattr(validation, "fit_reasoner", with_an_offset)
    recipe = toy_recipe(tmp_path, folds=2, concepts={"steps": 3})
    model = Model(train(hilum, recipe))
    studies = study_logits(Workshop(load_recipe(recipe), tmp_path / "bundle.work"))
    scores = model.diagnose(model.network.concept_values(studies.frontal, studies.lateral))
    assert scores.mean(0).tolist() == pytest.approx([0.5, 0.5], abs=0.05)
    for column, skill in zip(scores.T, model.description.validation.diagnoses.values(), strict=True):
        assert (column >= skill.threshold).sum() == sum(record.flagged for record in skill.records.values())


def with_a_later_source(folder, **changes):
    """A recipe like the shipped one: a round that the folds share, on a second source, and then a round for each."""
    with (folder / "later.csv").open("w") as table:
        table.write("file,patient,split,effusion,cardiomegaly\n")
        for n in range(100, 132):
            labels = n % 2, n // 2 % 2
            table.write(f"{toy_picture(folder / f'{n}.png', *labels, n).name},{n},train,{labels[0]},{labels[1]}\n")
    sources = [{"name": name, "layout": "manifest", "path": f"{name}.csv"} for name in ("manifest", "later")]
    shared = {"kept_patches": 0.8, "steps": 130, "shared": True}
    return toy_recipe(folder, **FINE_TUNED | {"sources": sources, "concepts": shared} | changes)


def test_a_teacher_supplies_a_sign_that_no_study_labels(tmp_path, hilum):
    teacher = Model(train(hilum, toy_recipe(tmp_path, concepts={"steps": 120}), "teacher"))
    films = [read_file(toy_picture(tmp_path / "new.png", state, 0, seed=999)).brightness() for state in (0, 1)]
    gaps, labels_alone = [], {"steps": 120, "supervision": "ground_truth"}
    for weight in (0, 1):
        recipe = toy_recipe(tmp_path, teacher="teacher", concepts=labels_alone | {"teacher_weight": weight})
        # The pupil's labels say nothing of this sign, and it has another place in the list.
        catalogue = yaml.safe_load((tmp_path / "catalogue.yaml").read_text())
        catalogue["concepts"] = [catalogue["concepts"][1], catalogue["concepts"][0] | {"rule": {}}]
        (tmp_path / "catalogue.yaml").write_text(yaml.safe_dump(catalogue))
        pupil = Model(train(hilum, recipe, f"pupil{weight}"))
        without, with_effusion = (float(each.logits[1]) for each in pupil.perceive(films))
        gaps.append(with_effusion - without)
    assert abs(gaps[0]) < 1 < 3 < gaps[1]
    assert read_description(tmp_path / "pupil1").recipe["teacher"] == teacher.hash


@pytest.mark.parametrize("precision", ["no", "bf16"])
def test_two_processes_train_one_bundle(precision, tmp_path, hilum):
    train(hilum, toy_recipe(tmp_path), "teacher")
    recipe = with_a_later_source(tmp_path, teacher="teacher")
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
    assert (tmp_path / "two.work" / "shared.log").read_text().count("step 130, ") == 1
    assert "2 processes" in (tmp_path / "two.work" / "refinement" / "fold-1.log").read_text()
    check_learned(hilum, tmp_path / "two")


def test_folds_that_run_side_by_side_train_the_shared_round_once(tmp_path, hilum):
    command = [sys.executable, "-m", "app", "train", with_a_later_source(tmp_path), "--output", tmp_path / "bundle"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    folds = [subprocess.Popen([*command, "--fold", fold], cwd=ROOT, env=environment) for fold in "01"]
    assert [fold.wait() for fold in folds] == [0, 0]
    check_learned(hilum, train(hilum, tmp_path / "recipe.yaml"))
    assert (tmp_path / "bundle.work" / "shared.log").read_text().count("step 25, ") == 1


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
