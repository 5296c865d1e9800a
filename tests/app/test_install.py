"""Installed away from the checkout, `hilum` must find its model, page and migrations."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from app.server.site import packaged_chest
from tests.support.needs import ROOT, program
from tests.support.servers import Client, launched


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=300, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(source, tmp_path):
    checkout, target = tmp_path / "checkout", tmp_path / "installed"
    run(program("git"), "clone", ROOT.as_uri(), checkout)
    package = f"git+{checkout.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, checkout)
        (package,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, package)
    shutil.rmtree(checkout)
    hilum, environment = target / "bin" / "hilum", {"PYTHONPATH": str(target), "XDG_DATA_HOME": str(tmp_path / "home")}
    with launched(command=[hilum], cwd=tmp_path, **environment) as url:
        client = Client(url)
        assert client.get("/hilum/web/shell/main.js").status_code == 200
        before = client.command("open", study=client.command("add_example")["open"])["reading"]
        after = client.command(
            "edit", study=before["study"], revision=before["revision"], concept="pleural_line", setting="present"
        )
        assert after["reading"]["result"]["outcome"]["diagnoses"]["pneumothorax"] > (
            before["result"]["model_diagnoses"]["pneumothorax"] + 0.25
        )
    assert (tmp_path / "home" / "hilum" / "audit.db").exists()
    exported = run(
        hilum, "audit", "export", "--format", "jsonl", "--action", "edit", cwd=tmp_path, env=os.environ | environment
    )
    assert json.loads(exported.splitlines()[0])["concept"] == "pleural_line"

    notebook = tmp_path / "notebook"
    (notebook / "study").mkdir(parents=True)
    shutil.copy(packaged_chest().path, notebook / "study")
    (notebook / "app.py").write_text("raise SystemExit('this app.py was imported')")
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    (notebook / "example.py").write_text(
        re.search("```python\n(.*?)```", manual, re.DOTALL)[1] + "print(hilum.__file__)"
    )
    shown, origin = run(sys.executable, "example.py", cwd=notebook, env=os.environ | environment).splitlines()
    assert 0 < float(shown.split()[0]) < 1
    assert origin.startswith(str(target))
