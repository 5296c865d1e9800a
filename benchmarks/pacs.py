"""What asking the PACS costs a reader, when it answers and when it hangs: python -m benchmarks.pacs"""

import socket
import statistics
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import compare, milliseconds
from core.model.model import Model
from core.reading.room import ReadingRoom
from tests.support.pacs import Orthanc, beside
from tests.support.rooms import TOY, load, toy_film
from tests.support.servers import Client

STUDIES, SIGNED = 30, 5


def open_study(client: Client, study: str) -> None:
    """What the page asks for when a row is clicked."""
    reading = client.command("open", study=study)["reading"]
    client.get(f"/hilum/film/{study}/{reading['films'][0]['sha256']}").raise_for_status()
    client.command("worklist", study=study)
    client.command("pacs_status", study=study, opened=True)


def signing_time(client: Client, study: str) -> float:
    reading = client.command("sync", study=study)["reading"]
    films = [film["sha256"] for film in reading["films"]]
    request = {"study": study, "revision": reading["revision"], "text": "No effusion.", "films": films}
    return milliseconds(lambda: client.command("sign", **request))


def main() -> None:
    with ExitStack() as stack:
        folder, model = Path(stack.enter_context(TemporaryDirectory())), Model(TOY)
        orthanc = stack.enter_context(Orthanc(folder / "orthanc"))
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        links = {
            "No PACS": {"port": 0},
            "Orthanc by DICOMweb": orthanc.settings("web", port=None),
            "Orthanc by C-FIND": orthanc.settings("dimse"),
            "A PACS that hangs": {"pacs": f"http://127.0.0.1:{silent.getsockname()[1]}/dicom-web"},
        }
        paths = [toy_film(folder / f"{number}.dcm", PatientID=f"P{number}") for number in range(STUDIES)]
        orthanc.add(*paths)
        readers = {}
        for name, settings in links.items():
            room = ReadingRoom(model, folder / name)
            ids = [study.id for study in load(room, *paths).studies]
            while room.triage.work():
                pass
            url, _ = stack.enter_context(beside(room, priors=0, **settings))
            readers[name] = Client(url), ids
        opening: dict[str, list[float]] = {name: [] for name in links}
        for place in range(STUDIES):
            for name, (client, ids) in readers.items():
                opening[name].append(milliseconds(partial(open_study, client, ids[place])))
        signing = {
            name: [signing_time(client, each) for each in ids[:SIGNED]] for name, (client, ids) in readers.items()
        }
        for step, times in (("Opening", opening), ("Signing", signing)):
            baseline = statistics.median(times.pop("No PACS"))
            for name, taken in times.items():
                compare(f"{step}: {name}", statistics.median(taken), "No PACS", baseline)


if __name__ == "__main__":
    main()
