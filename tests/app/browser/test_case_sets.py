"""A reader study, a teaching set and a taught sign, as their users meet them."""

import csv
import json
from collections import Counter

import pytest
from playwright.sync_api import expect

from app.server.site import Site
from core.access.accounts import Role, add_user
from core.audit.events import Filter
from tests.support.case_sets import add_cases
from tests.support.films import write
from tests.support.needs import shared
from tests.support.rooms import load
from tests.support.servers import PASSWORD, serving

LAPTOP = (1366, 768)
ASKED = ["cardiomegaly", "effusion", "atelectasis"]
STUDIES = ["117", "2183", "202", "124"]


@pytest.fixture
def manifest(tmp_path):
    """Four Open-i studies with both their films, their labels and their reports."""
    with shared("openi", "studies.csv").open(encoding="utf-8") as file:
        studies = {row["study"]: row for row in csv.DictReader(file) if row["study"] in STUDIES}
    with shared("openi", "images.csv").open() as file, (tmp_path / "m.csv").open("w", newline="") as written:
        table, images = csv.writer(written), list(csv.DictReader(file))
        table.writerow(["file", "study", "view", *ASKED, "report"])
        for number in STUDIES:
            for image in (each for each in images if each["study"] == number):
                picture, study = shared("openi", "images", image["file"]), studies[number]
                table.writerow([picture, number, image["view"], *map(study.get, ASKED), study["impression"]])
    return tmp_path / "m.csv"


@pytest.fixture
def log_in(room, visit):
    for name, role in (("ann", Role.READER), ("bob", Role.LEAD)):
        add_user(room.log, name, role, PASSWORD)
    with serving(Site(room), ask_for_login=True) as url:
        yield lambda name, **options: visit(url, size=LAPTOP, wait=False, **options).log_in(name)


def start_set(page, name):
    page("#listed").select_option(name)
    page("#studies li").filter(has_text="Case").click()


def open_title(page, seen):
    """Waits for a case that is not among those seen."""
    page.tab.wait_for_function(
        "seen => /^Case/.test(title = document.querySelector('#banner strong')?.textContent) && !seen.includes(title)",
        arg=seen,
    )
    expect(page("#first-read")).to_be_visible()
    return page("#banner strong").text_content()


def test_two_readers_figures_equal_a_count_of_what_they_clicked(room, manifest, log_in, hilum, tmp_path):
    keys = {f"Case {case.number}": case.key.diagnoses for case in add_cases(room, manifest)}
    habits = {"ann": (["effusion"], True), "bob": (["cardiomegaly", "atelectasis"], False)}
    clicked, skills = [], room.model.description.validation.diagnoses
    for reader, (ticks, follows) in habits.items():
        page, seen = log_in(reader), []
        start_set(page, "Trial")
        for turn in range(len(keys)):
            seen.append(open_title(page, seen))
            assert page("[data-diagnosis], [data-node], #studies [data-flag], #published").count() == 0
            for diagnosis in ticks:
                page(f"#first-read [value={diagnosis}]").check()
            page("#first-read button").click()
            expect(page("#first-read")).to_be_visible()  # not without a confidence
            page("#first-read [name=confidence][value='2']").check()
            if turn == 0:
                assert page.violations() == []
            page("#first-read button").dblclick()
            page.drawn()
            own = {name: float(page(f"[data-diagnosis={name}]").get_attribute("data-original")) for name in ASKED}
            flagged = [name for name in ASKED if own[name] >= skills[name].threshold]
            for name in ticks:  # the reader's own call is not shown as the model's
                note = page(f"[data-diagnosis={name}] .flag").text_content()
                assert note.startswith("model: ")
                assert ("not flagged" in note) == (name not in flagged)
            final = flagged if follows or turn == 0 else ticks
            for diagnosis in {*final} ^ {*ticks}:
                choice = page(
                    f"[data-diagnosis={diagnosis}] [data-finding={'present' if diagnosis in final else 'absent'}]"
                )
                if not choice.is_visible():
                    page("#diagnosis-list [aria-expanded]").click()
                choice.click()
                expect(choice).to_have_attribute("aria-pressed", "true")
            if turn == 1:
                page.tab.reload()
                page.drawn()
                assert page.violations() == []
            page("#finish-case [name=confidence][value='4']").check()
            with page.stored("finish_case"):
                page("#finish-case button").dblclick()
            clicked += [(keys[seen[-1]][name], name in ticks, name in flagged, name in final) for name in ASKED]
        expect(page("#standing")).to_have_text("You have read all 4. Thank you.")
        page("#listed").select_option("")
        expect(page("#studies li")).to_have_count(0)

    where = ("--data-dir", room.folder)
    study = json.loads(hilum("cases", "results", "Trial", "--json", "--csv", tmp_path / "rows.csv", *where)[1])["study"]
    for figure, truth in (("sensitivity", True), ("specificity", False)):
        rows = [row for row in clicked if row[0] == truth]
        assert study[figure]["blind"]["counts"] == [sum(row[1] == truth for row in rows), len(rows)]
        assert study[figure]["aided"]["counts"] == [sum(row[3] == truth for row in rows), len(rows)]
    for figure, model_right in (("swayed_rightly", True), ("swayed_wrongly", False)):
        changed = [
            aided != blind for key, blind, flag, aided in clicked if flag != blind and (flag == key) == model_right
        ]
        assert study[figure]["counts"] == [sum(changed), len(changed)]
    assert study["swayed_rightly"]["counts"][0] > 0
    assert (study["reads"], study["confidence"]["change"]["value"]) == (8, 2)
    assert 0 < study["seconds"]["blind"]["value"] < study["seconds"]["aided"]["value"]
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig") as file:
        exported = [
            tuple(row[name] == "1" for name in ("key", "blind", "flagged", "aided")) for row in csv.DictReader(file)
        ]
    assert Counter(exported) == Counter(clicked)
    assert "2 readers read 4 cases both ways" in hilum("cases", "results", "Trial", *where)[1]


def test_a_resident_commits_through_a_network_cut_and_sees_the_key(room, manifest, log_in):
    keys = {f"Case {case.number}": case.key for case in add_cases(room, manifest, "Week 1", "teaching")}
    page, seen = log_in("ann"), []
    start_set(page, "Week 1")
    seen.append(open_title(page, seen))
    page("#first-read [value=cardiomegaly]").check()
    page.fail("first_read")
    page("#first-read button").click()
    expect(page("#messages")).to_contain_text("The server did not answer")
    page.mend()
    page.keys("Escape")
    page("#first-read button").click()
    key = keys[seen[0]]
    expect(page("#published")).to_contain_text(key.report)
    expect(page("[data-key=cardiomegaly]")).to_have_attribute(
        "data-verdict", "found" if key.diagnoses["cardiomegaly"] else "false_call"
    )
    page("[data-key=cardiomegaly]").click()
    expect(page("[data-diagnosis=cardiomegaly]")).to_have_attribute("aria-current", "true")
    expect(page("#standing")).to_contain_text("1 of 4 read.")
    expect(page("#sign")).to_be_hidden()
    assert page.violations() == []
    page("#next-study").click()
    open_title(page, seen)
    expect(page("#published")).to_have_count(0)


def test_a_lead_teaches_a_sign_and_a_colleague_reports_it(room, log_in, tmp_path):
    load(room, write(tmp_path / "chest.dcm"))
    lead, reader = log_in("bob"), log_in("ann")
    lead.open("Testname")
    lead("#teach").click()
    lead("#teach-dialog [name=title]").fill("No effusion")
    lead("#teach-dialog [name=definition]").fill("A <b>tube</b> in the pleural space.")
    lead("[data-link=pneumothorax]").select_option("raises")
    lead("#teach-save").click()
    expect(lead("#teach-problem")).to_contain_text("Name only the sign")
    assert lead.violations() == []
    lead("#teach-dialog [name=title]").fill("Chest drain")
    lead("#teach-save").dblclick()
    expect(lead("#detail-text")).to_contain_text("A <b>tube</b> in the pleural space. It raises pneumothorax.")
    assert len(list(room.log.records(Filter(action="teach_sign")))) == 1

    reader.open("Testname")
    reader.drawn()
    expect(reader("#teach")).to_be_hidden()
    before = reader.probability("pneumothorax")
    reader("#search").fill("drain")
    reader.set("chest_drain", "present")
    assert reader.probability("pneumothorax") > 2 * before
    expect(reader("#figure [data-node*=chest_drain]").first).to_be_visible()
    assert "hest drain" in reader("#findings").input_value()
