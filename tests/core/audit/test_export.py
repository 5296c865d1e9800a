import csv
import io
import json
import re

import pytest
from fhir.resources.R4B.bundle import Bundle
from hypothesis import given
from hypothesis import strategies as st

from core.audit.details import DETAILS, Action, Change, Images
from core.audit.events import Entry, Filter
from core.audit.export import export
from core.audit.formats import Format
from core.audit.reveal import reveal_text
from core.audit.verify import Tampered, verify_export
from core.errors import HilumError
from core.spreadsheet import csv_line
from tests.support.events import edit_detail


def exported(log, format, identified=False, **where):
    return b"".join(export(log, "auditor", format, Filter(**where), identified))


@pytest.mark.parametrize("format", Format)
def test_free_text_needs_an_explicit_logged_choice(log, format):
    assert b"HYPERLINK" not in exported(log, format)
    assert b"HYPERLINK" in exported(log, format, identified=True)
    assert [event["identified"] for event in log.records(Filter(action="export_log"))] == [False, True]


@pytest.mark.parametrize("format", Format)
def test_every_export_carries_a_checkpoint(log, format):
    checkpoint = log.checkpoint()
    content = exported(log, format, reader="nobody")
    assert checkpoint.head.encode() in content
    assert checkpoint.log.encode() in content
    assert b"nobody" not in content


def test_csv_is_for_excel(log):
    content = exported(log, Format.CSV, identified=True)
    assert content.startswith(b"\xef\xbb\xbfseq,time,reader,action")
    row = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))[2]
    assert (row["concept"], row["before"], row["after"]) == ("pleural_fluid", "0.3", "1.0")
    assert row["text"] == "reason: =HYPERLINK(1);' +2 für Müller"


def test_csv_lists_each_change_of_a_step_that_makes_several(log):
    changes = {
        "pleural_fluid": Change(setting="present", side="", before=0.25, after=1),
        "pleural_line": Change(setting="absent", side="", before=None, after=0),
    }
    detail = edit_detail(0).model_copy(update={"changes": changes, "concept": "", "before": None, "after": None})
    log.append(Entry("ann", Action.UNDO, "S-1", "R-1", detail))
    row, _ = csv.DictReader(io.StringIO(exported(log, Format.CSV, action="undo").decode("utf-8-sig")))
    assert row["concept"] == "pleural_fluid; pleural_line"
    assert row["before"] == "0.25; "
    assert row["after"] == "1.0; 0.0"


@given(st.lists(st.text(" \t=+-@;,\"'a1"), min_size=2, max_size=4), st.sampled_from(",;"))
def test_no_cell_is_a_formula_whichever_separator_excel_uses(cells, separator):
    line = csv_line(cells)
    assert not any(re.match(r"\s*[=+\-@]", cell) for cell in next(csv.reader([line], delimiter=separator)))


def test_fhir_validates(log):
    for action in Action:
        log.append(Entry("x", action, detail=DETAILS[action][0].model_construct()))
    bundle = Bundle.model_validate_json(exported(log, Format.FHIR))
    assert len(bundle.entry) == 7 + len(Action)
    first = bundle.entry[0].resource
    assert (first.get_resource_type(), first.agent[0].who.identifier.value, first.subtype[0].code) == (
        "AuditEvent",
        "reader1",
        "edit",
    )


@pytest.mark.parametrize("identified", [False, True])
def test_json_lines_verify_on_their_own(log, tmp_path, identified):
    path, checkpoint = tmp_path / "log.jsonl", log.checkpoint()
    path.write_bytes(exported(log, Format.JSONL, identified))
    assert verify_export(path, checkpoint) == (7, True)
    lines = path.read_text().splitlines()
    changed = json.dumps(json.loads(lines[1]) | {"after": 0.0})
    faults = {
        "Event 2 was changed": [lines[0], changed, *lines[2:]],
        "Event 2 was removed": [lines[0], *lines[2:]],
        "Event 1 was removed or moved": [lines[1], lines[0], *lines[2:]],
        "cut short": lines[:-1],
        "Line 2": [lines[0], "{", *lines[1:]],
    }
    for message, faulty in faults.items():
        path.write_text("\n".join(faulty))
        with pytest.raises(Tampered, match=message):
            verify_export(path)


def test_an_export_that_powershell_redirected_verifies(log, tmp_path):
    (tmp_path / "log.jsonl").write_text(exported(log, Format.JSONL, True).decode(), encoding="utf-16")
    assert verify_export(tmp_path / "log.jsonl") == (7, True)


def test_a_filtered_export_verifies_but_says_that_it_has_gaps(log, tmp_path):
    (tmp_path / "log.jsonl").write_bytes(exported(log, Format.JSONL, reader="reader0"))
    assert verify_export(tmp_path / "log.jsonl") == (4, False)


def test_a_filtered_identified_export_names_its_patients_and_no_others(log, tmp_path):
    for study in ("S-1", "S-2"):
        log.append(Entry("clerk", Action.IMPORT, study, detail=Images(), private={"patient_id": f"id of {study}"}))
    for where, patients in (({"action": "edit"}, ["S-1"]), ({"reader": "clerk"}, ["S-1", "S-2"])):
        (path := tmp_path / "log.jsonl").write_bytes(exported(log, Format.JSONL, identified=True, **where))
        assert re.findall(r"id of (S-\d)", path.read_text()) == patients
        assert verify_export(path)[1] is False
    assert b"import" not in exported(log, Format.JSONL, action="edit")


def test_a_reveal_is_logged_and_gives_only_the_text_that_was_written(log):
    assert reveal_text(log, "aud", 3) == {"reason": "=HYPERLINK(1); +2 für Müller"}
    for seq, message in ((2, "has no reason or text"), (99, "There is no event 99")):
        with pytest.raises(HilumError, match=message):
            reveal_text(log, "aud", seq)
    (look,) = log.records(Filter(action="reveal"))
    assert (look["reader"], look["study"], look["event"]) == ("aud", "S-1", 3)
