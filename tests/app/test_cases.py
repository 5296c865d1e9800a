"""Reading a case set: the order, the blinding, and the distance from clinical work."""

import json
import re

import pytest

from app.server.commands.registry import COMMANDS
from app.server.health import check_triage
from core.audit.events import Filter
from core.monitoring.ledger import tally_all
from core.reading.replay import replay
from core.reading.signed_labels import labelled_studies
from core.store.monitoring_tables import tallies
from tests.support.case_sets import add_cases, labelled, next_case, read_case, write_manifest
from tests.support.rooms import load
from tests.support.tabs import Tab

ROWS = [labelled(1, 0, report="Secret words."), labelled(0, 1), labelled(0, 0), labelled(1, 1), labelled(1, 0)]


@pytest.fixture
def site(open_room, new_toy):
    return open_room(model=new_toy)


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path / "m", ROWS)


def test_each_reader_has_an_order_that_the_seed_decides(open_room, new_toy, manifest, tmp_path):
    def order(reader, seed, folder):
        room = open_room(model=new_toy, folder=tmp_path / folder)
        rows, tab = (
            {case.study: case.source_row for case in add_cases(room, manifest, seed=seed)},
            Tab(room, None, reader),
        )
        return [rows[read_case(tab, [], [])] for _ in ROWS]

    first = order("ann", 1, "a")
    assert sorted(first) == [1, 2, 3, 4, 5]
    assert order("ann", 1, "b") == first
    assert order("bob", 1, "c") != first
    assert order("ann", 2, "d") != first


def test_a_case_is_read_blind_then_with_the_model_and_is_then_locked(open_room, new_toy, location, manifest):
    site = open_room(location, new_toy)
    cases, tab = add_cases(site, manifest), Tab(site)
    first = next_case(tab)
    later = next(case.study for case in cases if case.study != first)
    assert "not your next case" in tab.refusal("open", study=later)
    assert "Open the study first" in tab.refusal("first_read", study=first, revision=0, findings=[], confidence=3)

    tab.do("open", study=first)
    assert "Commit your first read" in tab.refusal("finish_case", confidence=3)
    assert "Say how sure" in tab.refusal("first_read", findings=["effusion"])
    assert "Say how sure" in tab.refusal("normal")
    tab.do("first_read", findings=["effusion"], confidence=2)
    assert (tab.reading["case"]["stage"], bool(tab.reading["result"])) == ("aided", True)
    assert "no longer a first read" in tab.refusal("first_read", findings=[], confidence=5)
    assert "not your next case" in tab.refusal("open", study=later)
    assert "is not signed" in tab.refusal("sign", **tab.signing())

    second_tab = Tab(open_room(location, new_toy), first)
    assert tab.ask("finish_case", confidence=4, revision=tab.reading["revision"] - 1)["error"]["code"] == "stale"
    tab.do("finish_case", confidence=4)
    second_tab.do("finish_case", confidence=1)
    assert [each["confidence"] for each in site.log.records(Filter(action="finish_case"))] == [4]
    assert "your answer is locked" in tab.refusal("decide", diagnosis="effusion", present=False)
    assert "your answer is locked" in tab.refusal("undo")
    assert tab.reading["case"] == {"case_set": "Trial", "use": "study", "stage": "done", "key": None}
    assert [row["status"] for row in tab.do("worklist", case_set="Trial")["rows"]] == ["done", "new"]
    assert replay(new_toy, site.log, site.folder).from_pixels == 1


def attempts(tab, study, colleague):
    """Every command that can name the study, with whatever else it needs."""
    film = tab.films[0]
    filling = {
        "study": study, "prior": study, "other": study, "revision": tab.reading["revision"], "reading": colleague,
        "film": film, "films": [film], "diagnosis": "effusion", "concept": "meniscus", "setting": "present", "id": "a",
        "view": "frontal", "present": True, "side": "left", "forwards": True, "ticked": True, "text": "Effusion.",
        "draft_revision": 0, "section": "impression", "tab": "t", "turn": 1, "signer": "bob", "confidence": 3,
    }  # fmt: skip
    for name, command in COMMANDS.items():
        fields = command.request.model_fields
        if "study" in fields and name != "first_read":
            for extra in ({}, {"case_set": "Trial"}, {"search": "Case"}, {"scope": "signed"}):
                if extra.keys() <= fields.keys():
                    yield name, {key: filling[key] for key in fields if key in filling} | extra


@pytest.mark.parametrize("use", ["study", "teaching"])
def test_no_command_shows_the_model_the_key_or_a_colleague_before_the_commit(site, manifest, use):
    cases, bob = add_cases(site, manifest, use=use), Tab(site, reader="bob")
    theirs = {}
    for _ in cases:
        study = read_case(bob, ["effusion"], ["effusion"] if use == "study" else None)
        theirs[study] = bob.reading["reading"]
    tab = Tab(site)
    tab.do("choose", read_first=False, order="urgency", tier="urgent")
    tab.do("open", study=next_case(tab))
    told = re.compile(r'likely"|"possible"|"tier": "|model_diagnoses|"maps"|Secret|"verdict"|Signed by|"found": \["')
    for case in cases:
        for name, arguments in attempts(tab, case.study, theirs[case.study]):
            reply = tab.ask(name, **arguments)
            assert not told.search(json.dumps({**reply.get("result", {}), "model": "", "settings": ""})), name
            assert reply.get("error", {}).get("code") != "internal", name
    assert list(site.log.records(Filter(reader="ann", action="predict"))) == []

    reply = tab.ask(
        "first_read", study=next_case(tab), findings=[], confidence=3, revision=tab.do("sync")["reading"]["revision"]
    )
    assert told.search(json.dumps(reply["result"]))


def test_no_reader_sees_a_set_that_only_measures(site, manifest):
    cases, tab = add_cases(site, manifest, use="measure"), Tab(site)
    assert tab.do("worklist")["case_sets"] == []
    assert "no such case set" in tab.refusal("worklist", case_set="Trial")
    assert "no such case set" in tab.refusal("open", study=cases[0].study)


def test_cases_reach_neither_the_worklist_nor_triage_nor_monitoring_nor_the_labels(site, manifest):
    cases, tab = add_cases(site, manifest, use="demo"), Tab(site)
    assert site.triage.work() is False
    with site.database.reading() as connection:
        assert check_triage(connection, 300).waiting == 0
    tab.do("open", study=cases[0].study)
    tab.do("decide", diagnosis="effusion", present=True)
    tab.do("sign", **tab.signing())
    for listing in ({}, {"search": "Case"}, {"scope": "signed"}, {"study": cases[0].study}):
        reply = tab.do("worklist", **listing)
        assert (reply["rows"], reply["open"], sum(reply["counts"].values())) == ([], None, 0)
    tally_all(site.log)
    assert site.database.fetch(tallies.select()) == []
    assert list(labelled_studies(site.archive)) == []
    assert "until its whole set is removed" in tab.refusal("remove", study=cases[1].study)


def test_a_cases_own_file_that_is_loaded_as_work_is_another_study(site, manifest):
    (case, *_) = add_cases(site, manifest)
    (study,) = load(site, site.archive.files.path(site.archive.study(case.study).hashes[0])).studies
    assert [row["id"] for row in Tab(site).do("worklist")["rows"]] == [study.id] != [case.study]


def test_a_resident_sees_the_key_after_committing_and_keeps_a_score(site, open_room, new_toy, manifest):
    keys, tab = {case.study: case for case in add_cases(site, manifest, use="teaching")}, Tab(site)
    seen = {}
    for _ in ROWS:
        tab.do("open", study=next_case(tab))
        assert tab.reading["case"]["key"] is None
        tab.do("first_read", findings=["effusion"])
        assert tab.reading["result"]["explanation"]["grounds"]
        seen[keys[tab.reading["study"]].source_row] = tab.reading["case"]["key"]
    verdicts = {row: {line["diagnosis"]: line["verdict"] for line in key["lines"]} for row, key in seen.items()}
    assert verdicts[1] == {"effusion": "found"}
    assert verdicts[2] == {"effusion": "false_call", "cardiomegaly": "missed"}
    assert seen[1]["report"] == "Secret words."

    tab.do("decide", diagnosis="cardiomegaly", present=True)
    listed = Tab(open_room(model=new_toy)).do("worklist", case_set="Trial")
    assert listed["standing"].endswith("2 of 5 cases right. 3 of 5 findings found, 2 false calls.")
    remarks = {keys[row["id"]].source_row: row["remark"] for row in listed["rows"]}
    assert remarks == {1: "Right", 2: "1 missed, 1 false call", 3: "1 false call", 4: "1 missed", 5: "Right"}
