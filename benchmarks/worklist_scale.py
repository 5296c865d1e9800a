"""The worklist at 10,000 studies against 100: python -m benchmarks.worklist_scale"""

import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from app.server.site import Site
from benchmarks.common import compare, milliseconds
from core.access.accounts import os_user
from core.audit.details import Action, Opening
from core.audit.events import Entry
from core.folders import SHIPPED_MODEL
from core.inference.triage import Tier
from core.model.model import Model
from core.reading.room import ReadingRoom
from core.store.schema import readings, studies
from core.studies.study import StoredStudy, save_study
from core.studies.triage import assess
from tests.support.films import chest, write
from tests.support.rooms import load
from tests.support.servers import Client, serving

REPEATS = 40
TIERS = [Tier.CRITICAL, Tier.URGENT, *[Tier.ROUTINE] * 5, *[Tier.LIKELY_NORMAL] * 3]


def filled(model: Model, folder: Path, count: int) -> tuple[ReadingRoom, list[str]]:
    """Two real studies to switch between. The rest are rows that share a film, and nine in ten are marked as signed."""
    room, reader = ReadingRoom(model, folder / "data"), os_user()
    real = [load(room, write(folder / f"{n}.dcm", chest()[n:], PatientID=f"Real{n}")).studies[0] for n in (0, 1)]
    triage, _ = (assess(room.archive, model, study).model_dump(mode="json") for study in real)
    (film,) = real[0].films
    with room.database.writing() as connection:
        for number in range(count - len(real)):
            header = replace(film.header, patient_name=f"Patient^No{number}x", patient_id=f"P{number}")
            study = StoredStudy(id=f"S-{number:016x}", films=(film.model_copy(update={"header": header}),))
            save_study(connection, room.log, study)
            signed, reading = bool(number % 10), f"R-{number:016x}"
            tier = TIERS[number // 10 % len(TIERS)]
            rank = list(Tier).index(tier) - (number * 37 % 1000) / 2000
            row = {
                "triage": triage | {"tier": tier},
                "triage_model": model.hash,
                "tier": tier,
                "rank": rank,
                "signed": signed,
                "settled": signed,
            }
            connection.execute(studies.update().where(studies.c.id == study.id), row)
            if signed:
                event = room.log.append_in(connection, Entry(reader, Action.OPEN, study.id, reading, Opening()))
                flags = dict.fromkeys(["current", "has_result", "has_work", "signed"], True)
                identity = {"id": reading, "study": study.id, "reader": reader}
                connection.execute(readings.insert(), {**identity, **flags, "revision": event["seq"], "found": []})
    return room, [study.id for study in real]


def switch(client: Client, ids: Iterator[str]) -> None:
    """What the page asks for when a row is clicked."""
    reading = client.command("open", study=next(ids))["reading"]
    client.get(f"/hilum/film/{reading['study']}/{reading['films'][0]['sha256']}").raise_for_status()
    client.command("worklist", study=reading["study"])


def measure(name: str, large: Callable[[], object], small: Callable[[], object]) -> None:
    times = [[milliseconds(large), milliseconds(small)] for _ in range(REPEATS + 3)][3:]
    at_ten_thousand, at_hundred = map(statistics.median, zip(*times, strict=True))
    compare(f"{name}, 10,000 studies", at_ten_thousand, "100 studies", at_hundred)


def main() -> None:
    model = Model(SHIPPED_MODEL)
    with ExitStack() as stack:
        rooms = [filled(model, Path(stack.enter_context(TemporaryDirectory())), count) for count in (10_000, 100)]
        clients = [Client(stack.enter_context(serving(Site(room)))) for room, _ in rooms]

        def listing(**query: str) -> list[Callable[[], object]]:
            return [partial(client.command, "worklist", **query) for client in clients]

        def choose(**settings: str | None) -> None:
            for client in clients:
                client.command("choose", **settings)

        measure("Worklist call by urgency", *listing())
        measure(
            "Study switch",
            *(partial(switch, client, cycle(ids)) for client, (_, ids) in zip(clients, rooms, strict=True)),
        )
        measure("Search for one patient", *listing(search="no42x"))
        choose(order="added")
        measure("Worklist call as loaded", *listing())
        choose(tier="critical")
        measure("Worklist call for one tier", *listing())


if __name__ == "__main__":
    main()
