"""A seeded mix of what a PACS does to studies, with outages and kill -9, beside a real Orthanc."""

import os
import random
import signal
import threading
from contextlib import closing
from io import BytesIO
from itertools import count

import httpx
import pydicom

from core.model.model import Model
from core.reading.room import ReadingRoom
from tests.support.killable import CONTEXT
from tests.support.pacs import LinkedTab, drain, linked, standing_in
from tests.support.rooms import TOY, toy_film, worklist

SEED, STEPS = int(os.environ.get("HILUM_TEST_SEED", 2)), 60


def send(link):
    link.outbox.jobs.resume()
    link.reconciler.jobs.resume()
    drain(link.reconciler, link.outbox)


def send_in_another_process(folder, url):
    with closing(ReadingRoom(Model(TOY), folder)) as room, linked(room, pacs=url, send_reports=True) as link:
        send(link)


class Hospital:
    """Every request of Hilum's passes through `answer`, which holds each report against what Orthanc has then."""

    def __init__(self, orthanc, folder, seed):
        self.orthanc, self.folder, self.random, self.numbers = orthanc, folder, random.Random(seed), count(1)
        self.is_down, self.victim, self.requests_left = False, None, 0
        self.misfiled, self.kills = [], 0

    def answer(self, request, forward):
        if self.is_down:
            return httpx.Response(503)
        if request.method == "POST":
            self.judge(request)
        reply = forward(request)
        self.requests_left -= 1
        if self.victim and (self.requests_left == 0 or request.method == "POST"):
            os.kill(self.victim.pid, signal.SIGKILL)
            self.victim, self.kills = None, self.kills + 1
        return reply

    def judge(self, request):
        report = pydicom.dcmread(BytesIO(request.content[request.content.index(b"DICM") - 128 :]))
        held = [self.tags(film) for film in self.films(StudyInstanceUID=report.StudyInstanceUID)]
        if {(tags["PatientID"], tags["PatientName"]) for tags in held} != {(report.PatientID, str(report.PatientName))}:
            self.misfiled.append(report)

    def films(self, **query):
        return self.orthanc.find("Instance", Modality="CR", **query)

    def tags(self, film):
        return self.orthanc.api.get(f"/instances/{film}/simplified-tags").json()

    def any_film(self):
        """In an order that does not depend on the UIDs that Orthanc draws."""
        return self.random.choice(sorted(self.films(), key=lambda film: int(self.tags(film)["InstanceNumber"])))

    def person(self):
        number = next(self.numbers)
        return {"PatientID": f"P{number}", "PatientName": f"Name^N{number}"}

    def perhaps_push(self, resource):
        if self.random.random() < 0.5:
            self.orthanc.api.post("/modalities/hilum/store", json={"Resources": [resource]})  # it may be refused

    def new_film(self, **tags):
        number = next(self.numbers)
        return self.orthanc.add(toy_film(self.folder / f"film{number}", InstanceNumber=number, **tags))[0]

    def admit(self):
        self.orthanc.push(self.new_film(AccessionNumber=f"N{next(self.numbers)}", **self.person()))

    def add_late_film(self):
        tags = self.tags(self.any_film())
        kept = ("PatientID", "PatientName", "StudyInstanceUID", "AccessionNumber")
        self.perhaps_push(self.new_film(**{keyword: tags[keyword] for keyword in kept}))

    def refile(self):
        person = self.person()
        change, new_uids = self.random.choice(
            [({"PatientName": person["PatientName"]}, False), (person, False), (person, True)]
        )
        self.perhaps_push(self.orthanc.refile(self.tags(self.any_film())["StudyInstanceUID"], new_uids, **change)[0])

    def split(self):
        self.perhaps_push(self.orthanc.split(self.any_film(), **self.person()))

    def delete(self):
        self.orthanc.delete(self.tags(self.any_film())["StudyInstanceUID"])

    def toggle_outage(self):
        self.is_down = not self.is_down and self.random.random() < 0.6


def attend(link, study):
    """Do what the notices ask, as a reader would, and sign."""
    tab = LinkedTab(link, reader="ann")
    if "error" in tab.ask("open", study=study):
        return
    tab.do("open", study=study)
    for _ in range(4):
        labels = [notice["answer"]["label"] for notice in tab.notices if notice["answer"]]
        wanted = [label for label in labels if label in ("Confirm the new details", "Dismiss")]
        if wanted:
            tab.answer(wanted[0])
        elif "Amend my report" in labels:
            tab.ask("amend", version=link.room.archive.study(study).version)
        elif not tab.reading["signed"]:
            tab.sign()
        tab.do("sync")


def test_no_report_goes_under_a_patient_whom_the_pacs_does_not_hold(toy_room, orthanc, tmp_path):
    hospital = Hospital(orthanc, tmp_path, SEED)
    with (
        standing_in(orthanc, hospital.answer) as url,
        linked(toy_room, pacs=url, port=orthanc.hilum_port, send_reports=True) as link,
    ):

        def ids():
            return [entry.study.id for entry in worklist(toy_room).entries]

        def read():
            attend(link, hospital.random.choice(ids()))
            for thread in threading.enumerate():  # a slow check before a signature must not run into the next step
                if thread.name == "checks":
                    thread.join()

        def crash():
            read()
            process = CONTEXT.Process(target=send_in_another_process, args=(toy_room.folder, url))
            process.start()
            hospital.victim, hospital.requests_left = process, hospital.random.randint(1, 30)
            process.join()
            hospital.victim = None

        mishaps = [hospital.refile] * 3 + [hospital.add_late_film, hospital.split, hospital.delete]
        steps = [*mishaps, hospital.admit, *[hospital.toggle_outage, lambda: send(link)] * 2, *[read] * 4, crash]
        for _ in range(STEPS):
            (hospital.random.choice(steps) if len(hospital.films()) > 2 else hospital.admit)()
            assert hospital.misfiled == []

        hospital.is_down = False
        for _ in range(2):
            link.reconciler.want(ids())
            send(link)
            for study in ids():
                attend(link, study)
        LinkedTab(link).do("pacs_retry")
        send(link)
        held = [entry.study.header for entry in worklist(toy_room).entries if entry.study.record.holding == "held"]
    assert hospital.misfiled == []
    assert hospital.kills > 0
    assert held
    filed = {(each.StudyInstanceUID, each.PatientID, str(each.PatientName)) for each in orthanc.reports()}
    assert {(each.study_uid, each.patient_id, each.patient_name) for each in held} <= filed
