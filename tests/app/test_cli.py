import csv
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa

from core.audit.details import Action
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.errors import HilumError
from core.folders import replacing
from core.store.database import Database
from tests.support.films import write
from tests.support.needs import ROOT
from tests.support.rooms import TOY
from tests.support.servers import HILUM, Client


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "launch.py", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    imported = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "gradio", "numpy", "sqlalchemy"}
    assert "not a medical device" in done.stdout


def test_predict_follows_the_contract(tmp_path, hilum, model):
    film, text = write(tmp_path / "a.dcm"), tmp_path / "notes.txt"
    text.write_text("hello")
    code, printed, _ = hilum("predict", film, text, "--json", "--effects")
    read, refused = map(json.loads, printed.splitlines())
    assert (code, read["status"], read["files"], read["views"]) == (1, "ok", [str(film)], {str(film): "frontal"})
    assert refused == {"status": "refused", "files": [str(text)], "reason": "it is not a DICOM, PNG or JPEG image"}
    assert (len(read["diagnoses"]), list(read["concepts"])) == (13, model.catalogue.concept_ids)

    code, printed, _ = hilum("predict", film, "--json", "--hint", "No pneumothorax", "--set", "pleural_line=present")
    edited = json.loads(printed)
    assert (code, edited["concepts"]["pleural_line"]) == (0, 1)
    assert edited["diagnoses"] == pytest.approx(read["effects"]["pleural_line"]["present"], abs=1e-5)


def test_predict_writes_csv_with_inert_file_names(tmp_path, hilum, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "=1+1")
    assert hilum("predict", "=1+1", "--csv", "out.csv")[0] == 0
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["status"], row["files"], 0 < float(row["effusion"]) < 1) == ("ok", "'=1+1", True)


def test_the_table_shows_no_low_number_for_what_is_not_assessed(tmp_path, hilum, model):
    printed = hilum("predict", write(tmp_path / "[red]a.dcm"))[1]
    assert "[red]a.dcm (frontal)" in printed
    unassessed = [line for line in printed.splitlines() if "not assessed" in line]
    assert len(unassessed) == sum(not skill.assessed for skill in model.description.validation.diagnoses.values())
    assert all(float(number) >= 25 for line in unassessed for number in re.findall(r"([\d.]+)%", line))


def test_model_json(hilum):
    described = json.loads(hilum("model", "--json")[1])
    assert {"concept": "pleural_fluid", "diagnosis": "effusion", "sign": 1} in described["links"]
    assert all(concept["id"] and concept["name"] for concept in described["concepts"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", ".", "--set", "nonsense=present"], "no concept 'nonsense'"),
        (["predict", ".", "--set", "pleural_line=yes"], "CONCEPT=present"),
        (["predict", "."], "No image was found"),
        (["prdict"], "not a file, a folder or a command"),
        (["audit", "verify", "--data-dir", "."], "no audit log"),
        (["audit", "export", "--action", "edits"], "no action 'edits'"),
        (["backup", "copy", "--data-dir", "."], "no audit log"),
        (["train", "nothing.yaml", "--output", "out"], "No such file"),
        (["--host", "0.0.0.0", "--data-dir", "d"], "needs accounts (`hilum user add NAME`), and TLS"),
    ],
)
def test_mistakes_get_one_plain_message(arguments, message, hilum, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, _, errors = hilum(*arguments)
    assert (code, errors.count("\n")) == (1, 1)
    assert message in errors


def test_audit_commands(tmp_path, hilum):
    log, here = AuditLog.open(tmp_path), ("--data-dir", tmp_path)
    log.append(Entry("ann", Action.LOGIN))
    log.close()
    # As Windows PowerShell saves redirected output.
    (tmp_path / "kept").write_text(hilum("audit", "checkpoint", *here)[1], encoding="utf-16")
    assert hilum("audit", "export", "--format", "jsonl", "--output", tmp_path / "log.jsonl", *here)[0] == 0
    assert (
        hilum("audit", "verify", "--checkpoint", tmp_path / "kept", *here)[1]
        == "2 events verified. The checkpoint holds.\n"
    )
    assert hilum("audit", "verify", "--export", tmp_path / "log.jsonl")[0] == 0
    assert hilum("audit", "backup", tmp_path / "audit.db", *here)[0] == 1
    (tmp_path / "kept").write_text(json.dumps({"log": log.id, "count": 9, "head": ""}))
    assert hilum("audit", "verify", "--checkpoint", tmp_path / "kept", *here)[0] == 1


@pytest.mark.parametrize("command", ["verify", "checkpoint", "export"])
def test_an_empty_database_is_refused_and_left_empty(command, hilum, database):
    with closing(Database(database)) as empty:
        code, _, errors = hilum("audit", command, "--database", database)
        assert (code, "There is no audit log" in errors) == (1, True)
        assert sa.inspect(empty.engine).get_table_names() == []


def test_a_table_that_cannot_replace_its_file_is_kept(tmp_path):
    (tmp_path / "out.csv" / "in the way").mkdir(parents=True)
    with pytest.raises(HilumError, match="so the result is in") as told, replacing(tmp_path / "out.csv") as file:
        file.write(b"an hour's work")
    (kept,) = tmp_path.glob("out-*.csv")
    assert (kept.read_bytes(), str(kept) in str(told.value)) == (b"an hour's work", True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGHUP")
def test_a_closed_terminal_deletes_the_demos_folder(tmp_path):
    command = [*HILUM, "demo", "--model", TOY, "--port", "0", "--no-browser"]
    options = {
        "env": os.environ | {"TMPDIR": str(tmp_path)},
        "preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    }
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as demo:
        assert Client(demo.stdout.readline().strip()).command("start")["demo"]
        assert list(tmp_path.glob("hilum-demo-*/films/*/*"))
        demo.send_signal(signal.SIGHUP)
    assert (demo.returncode, list(tmp_path.glob("hilum-demo-*"))) == (0, [])


def test_a_server_started_after_a_switch_serves_that_model(toy_room, toy, hilum, monkeypatch):
    served = []
    monkeypatch.setattr("app.server.run.exit_on_signals", lambda: None)
    monkeypatch.setattr("app.server.run.run", lambda site, *_, **__: served.append((site.room.model.hash, site.pacs)))
    assert hilum("switch-model", TOY, "--data-dir", toy_room.folder)[0] == 0
    assert hilum("serve", "--data-dir", toy_room.folder)[0] == 0
    assert served == [(toy.hash, None)]
