"""Two real servers on one database and folder, killed in mid-step, against a plain model of what they promised."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from copy import deepcopy

import httpx
import pytest

from core.access import accounts
from core.audit.log import AuditLog
from core.audit.verify import verify_log
from core.store.films import FilmFiles, file_hash
from tests.support.rooms import toy_film
from tests.support.servers import PASSWORD, Client

READERS = ("ann", "bob")
STEPS = 70


def untouched():
    return {"edit": None, "draft": "", "said": []}


class Scenario:
    """`expected` maps each patient to their films and each reader's work. A step changes it and gives its request."""

    def __init__(self, servers, scratch, seed):
        self.servers, self.scratch, self.chance = servers, scratch, random.Random(seed)
        self.expected, self.number = {}, 0
        self.cookies = {reader: Client(servers[0].url).log_in(reader).cookies for reader in READERS}
        self.clients = {}

    def client(self, server, reader):
        if (server.url, reader) not in self.clients:
            self.clients[server.url, reader] = Client(server.url, cookies=self.cookies[reader], verify=False)
            self.clients[server.url, reader].reader = reader
        return self.clients[server.url, reader]

    def opened(self, client, patient):
        rows = client.command("worklist", search=patient)["rows"]
        assert len(rows) <= 1
        return client.command("open", study=rows[0]["id"])["reading"] if rows else None

    def seen(self, server, patient):
        """A study as its readers find it. Of a removed one, only its signers find anything."""
        study = {"films": set()}
        for reader in READERS:
            client = self.client(server, reader)
            if reading := self.opened(client, patient):
                study["films"] = {film["sha256"] for film in reading["films"]}
                for film in study["films"]:
                    client.get(f"/hilum/film/{reading['study']}/{film}").raise_for_status()
                study[reader] = {
                    "edit": reading["edits"].get("effusion_sign", {}).get("value"),
                    "draft": box["text"] if (box := reading["sections"]["impression"])["typed"] else "",
                    "said": [line["value"] for line in reading["report"] if line["name"].startswith(("Impr", "Adde"))],
                }
        return study

    def upload(self, _client, _reader, patient):
        self.number += 1
        film = toy_film(self.scratch / f"{self.number}.dcm", PatientName=patient, StudyInstanceUID=f"1.{patient[1:-1]}")
        for reader in READERS:
            self.expected[patient].setdefault(reader, untouched())
        self.expected[patient]["films"].add(file_hash(film))
        return lambda client: client.upload(film).raise_for_status()

    def edit(self, client, reader, patient):
        value = self.expected[patient][reader]["edit"] = round(self.chance.random(), 3)
        request = self.revision(client, patient) | {"concept": "effusion_sign", "setting": "graded", "value": value}
        return lambda client: client.command("edit", **request)

    def type(self, client, reader, patient):
        reading, self.number = self.opened(client, patient), self.number + 1
        text = self.expected[patient][reader]["draft"] = f"Draft {self.number}"
        request = {"study": reading["study"], "revision": reading["sections"]["impression"]["revision"], "text": text}
        return lambda client: client.command("save_draft", **request, tab=f"tab{self.number}", turn=1)

    def sign(self, client, reader, patient):
        own, reading = self.expected[patient][reader], self.opened(client, patient)
        request = self.revision(client, patient) | {"text": f"{own['draft']} Signed."}
        films = {} if own["said"] else {"films": [film["sha256"] for film in reading["films"]], "after": READERS}
        own.update(draft="", said=[*own["said"], request["text"]])
        return lambda client: client.command("sign" if films else "addendum", **request, **films)

    def remove(self, client, _reader, patient):
        study = self.opened(client, patient)["study"]
        signers = {
            reader: self.expected[patient][reader] for reader in READERS if self.expected[patient][reader]["said"]
        }
        self.expected[patient], warned = {"films": set(), **signers}, client.command("stakes", study=study)["work"]
        return lambda client: client.command("remove", study=study, warned=warned)

    def revision(self, client, patient):
        reading = self.opened(client, patient)
        return {"study": reading["study"], "revision": reading["revision"]}

    def choose(self, reader):
        present = [patient for patient, study in self.expected.items() if study["films"]]
        if len(present) < 3:
            self.expected[patient := f"P{len(self.expected)}x"] = {"films": set()}
            return self.upload, patient
        patient = self.chance.choice(present)
        study, steps = self.expected[patient], [self.type, self.sign, self.remove]
        steps += [self.upload] * (len(study["films"]) < 8) + [self.edit] * 2 * (not study[reader]["said"])
        return self.chance.choice(steps), patient

    def step(self):
        """Returns what was done, and whether it was acknowledged."""
        server, other = self.chance.sample(self.servers, 2)
        client = self.client(server, reader := self.chance.choice(READERS))
        step, patient = self.choose(reader)
        before, send, acknowledged = deepcopy(self.expected[patient]), step(client, reader, patient), False
        if self.chance.random() < 0.3:
            server.fuse.value = self.chance.randint(1, 8 if step in (self.upload, self.remove) else 3)
            with suppress(httpx.TransportError):
                acknowledged = send(client) is not None
            server.close()
            server.start()
        elif step == self.upload:
            sends = [send, self.upload(client, reader, patient)]
            with ThreadPoolExecutor(2) as together:
                acknowledged = all(together.map(lambda each, to: each(self.client(to, reader)), sends, [server, other]))
        else:
            acknowledged = send(client) is not None
        seen = self.seen(other, patient)
        assert seen in ([self.expected[patient]] if acknowledged else [before, self.expected[patient]])
        self.expected[patient] = seen
        return step.__name__, acknowledged


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")
def test_nothing_acknowledged_is_lost_and_no_film_is_orphaned(location, tmp_path):
    from tests.support.killable import KillableServer

    folder = tmp_path / "data"
    with (
        closing(AuditLog.open(folder, location)) as log,
        closing(KillableServer(folder, location)) as one,
        closing(KillableServer(folder, location)) as two,
    ):
        for reader in READERS:
            accounts.add_user(log, reader, accounts.Role.READER, PASSWORD)
        scenario = Scenario([one, two], tmp_path, seed=int(bool(location)))
        done = [scenario.step() for _ in range(STEPS)]
        assert {name for name, acknowledged in done if acknowledged} == {"upload", "edit", "type", "sign", "remove"}
        assert {name for name, acknowledged in done if not acknowledged} >= {"upload", "remove"}
        assert {patient: scenario.seen(one, patient) for patient in scenario.expected} == scenario.expected
        assert FilmFiles(folder).hashes() == {film for study in scenario.expected.values() for film in study["films"]}
        assert [path for path in folder.glob("incoming/*/**/*") if path.is_file()] == []
        assert verify_log(log) > STEPS
