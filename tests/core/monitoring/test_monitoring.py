import random
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa

from app.monitoring import headlines
from core.audit.details import Action
from core.audit.events import Entry, Filter
from core.audit.log import AuditLog
from core.monitoring import drift, ledger
from core.monitoring.agreement import agreement_by_cell
from core.monitoring.drift import find_drift, find_worsening
from core.monitoring.ledger import tally_all, tally_next
from core.monitoring.period import Selection, choices, overview
from core.monitoring.rates import Rate
from core.monitoring.tally import ALL, BANDS, Count, Tally
from core.reading.removal import WorkAtStake, pair_studies
from core.reading.settings import ReaderSettings, change_settings
from core.store.database import Database
from core.store.schema import studies
from core.studies.worklist import was_previewed
from tests.support import scripted_site as site
from tests.support.films import write
from tests.support.old_folders import old_folder
from tests.support.rooms import add_study, load, open_study, remove, sign, toy_film
from tests.support.synthetic_site import fill_site
from tests.support.toy_training import toy_picture

WARD = "Borealis Mobile, WARD"


def looked(log, **chosen):
    tally_all(log)
    return overview(log, choices(log).period().model_copy(update=chosen))


def triage_all(room):
    while room.triage.work():
        pass


def scores(generator, count, shift=0.0):
    logits = generator.normal(shift - 3, 1, (count, 3)) + generator.normal(0, 1, (count, 1))
    return [dict(zip("abc", row, strict=True)) for row in (1 / (1 + np.exp(-logits))).round(2).tolist()]


def test_the_running_totals_equal_a_count_of_the_events_whoever_keeps_them(database, monkeypatch):
    monkeypatch.setattr(ledger, "BATCH", 170)
    with closing(AuditLog(Database(database).migrate())) as log:
        fill_site(log, 60, days=90)
        assert overview(log, choices(log).period()).uncounted == 1200
        assert not tally_next(log, at_least=1201)
        with ThreadPoolExecutor(3) as servers:
            list(servers.map(tally_all, [log] * 3))
        seen, cells = looked(log), agreement_by_cell(log, Filter())
        assert (seen.uncounted, seen.whole.get(Count.STUDIES), len(seen.by_scanner)) == (0, 60, 3)
        for reader, tally in seen.by_reader.items():
            assert tally.counts == +Tally.sum(each for cell, each in cells.items() if cell.reader == reader).counts
        for month, tally in seen.by_month.items():
            expected = Tally.sum(each for cell, each in cells.items() if cell.month == month)
            assert +expected.counts <= tally.counts and tally.get(Count.SIGNED) == expected.get(Count.SIGNED)
        assert looked(log, scanner=WARD).whole.counts == seen.by_scanner[WARD].counts
        assert looked(log, model="other").whole.counts == {}


def test_opening_takes_no_more_steps_for_a_longer_log(tmp_path, monkeypatch):
    monkeypatch.setattr("core.monitoring.period.LONGEST_BASELINE", 10)
    monkeypatch.setattr("core.monitoring.period.WINDOWS", [10])

    def steps(readings):
        with closing(AuditLog.open(tmp_path / str(readings))) as log:
            fill_site(log, readings, days=0, readers=2)
            tally_all(log)
            taken = []
            sa.event.listen(
                log.database.engine, "checkout", lambda raw, *_: raw.set_progress_handler(lambda: taken.append(1), 10)
            )
            assert looked(log).whole.get(Count.SIGNED) == readings
            return len(taken)

    assert steps(400) < 1.1 * steps(50)


def test_a_study_counts_once_from_its_arrival_until_after_its_removal(toy_room, tmp_path):
    room, tags = toy_room, {"Manufacturer": "Acme", "ManufacturerModelName": "<b>One", "StationName": "Süd"}
    unread, read, late = (add_study(room, tmp_path / f"{n}.dcm", effusion=n % 2, **tags) for n in range(3))
    open_study(room, late)
    tally_all(room.log)
    load(room, write(tmp_path / "blank.dcm", np.zeros((200, 200), np.uint8)))
    (tmp_path / "cut.dcm").write_bytes((tmp_path / "0.dcm").read_bytes()[:900])
    load(room, tmp_path / "cut.dcm")
    triage_all(room)
    for reader in ("ann", "bob"):
        editor = open_study(room, read, reader)
        editor.decide("effusion", reader == "ann")
        sign(editor)
    remove(room, unread)
    seen = looked(room.log)
    acme, unknown = seen.by_scanner["Acme <b>One, Süd"], seen.by_scanner["Unknown scanner"]
    assert (acme.flag_rate("effusion"), acme.flag_rate(ALL), acme.refusal_rate()) == (
        Rate(1, 3),
        Rate(1, 3),
        Rate(0, 3),
    )
    assert (unknown.refusal_rate(), seen.intake.get(Count.REFUSED_FILES, "damaged")) == (Rate(1, 1), 1)
    assert sum(acme.get(Count.SCORED, "effusion", band) for band in BANDS) == 3
    assert acme.calibration("effusion") == (pytest.approx(editor.reading.model_diagnoses["effusion"]), Rate(1, 2))
    assert "Too few readings to tell" in headlines.summary(seen)
    assert headlines.drift_headline(seen.drift) == "Too few studies to tell whether there is drift: 4 of the 60 needed."


@pytest.mark.parametrize("tallied_between", [True, False])
def test_a_study_that_is_removed_and_loaded_again_counts_once(toy_room, tmp_path, tallied_between):
    film = toy_film(tmp_path / "a.dcm")
    for _ in range(2):
        (study,) = load(toy_room, film).studies
        triage_all(toy_room)
        open_study(toy_room, study.id)
        if tallied_between:
            tally_all(toy_room.log)
        remove(toy_room, study.id)
    assert looked(toy_room.log).whole.get(Count.STUDIES) == 1


@pytest.mark.parametrize("read_first", [True, False])
def test_a_lone_studys_flags_are_either_withheld_or_end_its_blindness(toy_room, tmp_path, read_first):
    with toy_room.database.writing() as connection:
        change_settings(connection, "ann", ReaderSettings(read_first=read_first))
    study = add_study(toy_room, tmp_path / "a.dcm", effusion=1)
    triage_all(toy_room)
    assert looked(toy_room.log).whole.get(Count.FLAGGED, "effusion") == 1
    seen = overview(toy_room.log, choices(toy_room.log).period(), "ann")
    with toy_room.database.reading() as connection:
        assert was_previewed(connection, "ann", study) is not read_first
    assert bool(seen.whole.counts) is not read_first
    assert ("yet to read them blind: 1" in headlines.summary(seen)) is read_first


def test_a_pair_counts_as_one_study_and_a_fetched_prior_as_none(toy_room, tmp_path):
    room = toy_room
    pictures = [toy_picture(tmp_path / f"{seed}.png", 0, 1, seed=seed) for seed in (1, 2)]
    first, second = load(room, *pictures).studies
    prior = add_study(room, tmp_path / "prior.dcm")
    with room.database.writing() as connection:
        connection.execute(studies.update().where(studies.c.id == prior), {"prior_only": True})
    triage_all(room)
    assert looked(room.log).whole.get(Count.STUDIES) == 2
    pair_studies(room.archive, "ann", first.id, second.id, WorkAtStake())
    triage_all(room)
    assert looked(room.log).whole.get(Count.STUDIES) == 1


def test_a_folder_of_0_2_0_is_monitored_from_its_events(open_room, tmp_path):
    seen = looked(open_room(folder=old_folder(1, tmp_path / "old")).log)
    assert [seen.whole.get(count) for count in (Count.STUDIES, Count.SIGNED, Count.MISSED)] == [4, 3, 1]
    assert seen.whole.flag_rate("lung_lesion") == Rate(3, 3)  # the unsigned study's flags were not logged


def test_drift_is_found_in_its_scanner_and_ends_with_a_new_baseline(tmp_path):
    with closing(AuditLog.open(tmp_path)) as log:
        fill_site(log, 300, shift=lambda share, scanner: 1.5 * (share > 0.7 and scanner == 2))
        check = looked(log).drift
        assert [name for name, each in check.scanners.items() if each.shifts] == [WARD]
        assert headlines.drift_headline(check).startswith("⚠ Drift")
        assert not headlines.has_warning(looked(log, until=choices(log).months[6]).drift)
        log.append(Entry("aud", Action.SET_BASELINE))
        assert headlines.drift_headline(looked(log).drift).startswith("Too few studies")


def test_the_stated_rate_of_false_warnings_holds_with_a_look_after_every_study(monkeypatch):
    """At 1 in 100,000 no test could see a fault, so the same test is run at 1 in 10."""
    monkeypatch.setattr(drift, "_CHANCE", 0.1)
    generator, warned = np.random.default_rng(0), []
    for _ in range(60):
        stream = [each if generator.random() > 0.1 else {} for each in scores(generator, 260)]
        warned += [bool(find_drift(stream[:count]).shifts) for count in (60, 100, 101, 260)]
    assert 0 < np.mean(warned) < 0.1


def test_what_is_and_is_not_drift():
    generator = np.random.default_rng(1)
    baseline = scores(generator, 300)
    assert find_drift(baseline[:39] + scores(generator, 20, shift=5)) == drift.Drift(59)
    assert {shift.subject for shift in find_drift(baseline + scores(generator, 200, shift=1)).shifts} == {*"abc", ALL}
    assert [shift[:4] for shift in find_drift(baseline + [{}] * 20).shifts] == [("refusals", ALL, 0, 1)]
    assert not find_drift([{"a": 0.1}] * 319 + [{"a": 0.9}] * 2).shifts
    assert not find_drift([{}] * 100).shifts
    assert find_worsening(Rate(100, 1000), Rate(40, 100))
    assert not any(find_worsening(Rate(400, 1000), latest) for latest in (Rate(10, 100), Rate(50, 100), Rate(19, 19)))


def test_drift_from_openi_to_hannover_and_none_within_openi(room, tmp_path):
    shuffler = random.Random(0)
    openi = site.let_arrive(room, shuffler.sample(site.openi_frontals("val"), 60), tmp_path)
    assert headlines.drift_headline(looked(room.log).drift) == "No drift from the site's baseline was found."
    assert not any(find_drift(shuffler.sample(openi, len(openi))).shifts for _ in range(20))
    site.let_arrive(room, shuffler.sample(site.hannover_films(), 20), tmp_path)
    assert headlines.drift_headline(looked(room.log).drift).startswith("⚠ Drift")


def test_the_report_is_one_logged_file_that_names_no_patient_or_study(toy_room, tmp_path, hilum):
    tags = {"PatientName": "Zzyzx^Ida", "PatientID": "PID-QQ", "StationName": "</script><img>"}
    editor = open_study(toy_room, add_study(toy_room, tmp_path / "a.dcm", **tags))
    editor.decide("effusion", True)
    sign(editor, "Words of the reader.")
    report, here = tmp_path / "report.html", ["--data-dir", toy_room.folder]
    assert hilum("audit", "report", report, *here)[0] == 0
    text = report.read_text(encoding="utf-8").partition("<body>")[2]
    assert "<td>Pleural effusion</td><td>0</td><td>0</td><td>0</td><td>1</td>" in text
    assert "&lt;/script&gt;&lt;img&gt;" in text
    assert not re.search(
        f"Zzyzx|PID-QQ|Words of|<img|S-[0-9a-f]{{16}}|R-[0-9a-f]{{16}}|{editor.study.hashes[0][:12]}", text
    )
    assert toy_room.log.page(Filter())[0]["action"] == "export_monitoring"
    assert (
        "ends before it begins"
        in hilum("audit", "report", report, "--since", "2025-02", "--until", "2025-01", *here)[2]
    )
    assert "must end in .html" in hilum("audit", "report", toy_room.folder / "audit.db", *here)[2]


def test_a_period_is_whole_months():
    assert Selection(since="2024-11", until="2025-02").months == ["2024-11", "2024-12", "2025-01", "2025-02"]
    for month in ("20245-01", "2024-13", "2024-1", ""):
        with pytest.raises(ValueError, match="pattern"):
            Selection(since="2024-01", until=month)
