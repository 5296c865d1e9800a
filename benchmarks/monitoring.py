"""Agreement and drift on public films: python -m benchmarks.monitoring [agreement] [drift]"""

import random
import statistics
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from app.monitoring.headlines import drift_headline
from core.audit.details import Values
from core.folders import SHIPPED_MODEL
from core.model.model import Model
from core.monitoring.drift import FEWEST_STUDIES, find_drift
from core.monitoring.period import choices, overview
from core.reading.room import ReadingRoom
from tests.support import scripted_site as site
from tests.support.servers import HILUM

SHUFFLES = 20


def agreement(room: ReadingRoom, scratch: Path) -> None:
    films = site.nih_films("val")
    seen = site.sign_with_labels(room, films, scratch)
    command = [*HILUM, "audit", "agreement", "--data-dir", str(room.folder)]
    counted = site.count_in_csv(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
    refused = sum(shown is None for _, shown in seen)
    print(f"{len(films)} NIH val films signed, {refused} of them without a result.")
    for outcome in sorted({outcome for _, _, outcome in counted}):
        print(f"{outcome}: {sum(count for key, count in counted.items() if key[2] == outcome):,}")
    print("Equal to the independent count:", counted == site.count_by_hand(films, seen))


def first_warning(stream: Sequence[Values], start: int) -> int | None:
    """With a look after every study."""
    looks = range(max(start + 1, FEWEST_STUDIES), len(stream) + 1)
    return next((count - start for count in looks if find_drift(stream[:count]).shifts), None)


def drift(room: ReadingRoom, scratch: Path) -> None:
    shuffler, streams = random.Random(0), []
    for name, films in (("Open-i val", site.openi_frontals("val")), ("Hannover", site.hannover_films())):
        streams.append(site.let_arrive(room, shuffler.sample(films, len(films)), scratch))
        headline = drift_headline(overview(room.log, choices(room.log).period()).drift)
        print(f"After {len(films)} {name} frontals, {streams[-1].count({})} of them refused: {headline}", flush=True)
    openi, hannover = streams
    false = sum(first_warning(shuffler.sample(openi, len(openi)), 0) is not None for _ in range(SHUFFLES))
    print(f"Shuffled Open-i streams with a warning at any look: {false} of {SHUFFLES}")
    for baseline in (40, 100, 300):
        mixed = (shuffler.sample(openi, baseline) + shuffler.sample(hannover, len(hannover)) for _ in range(SHUFFLES))
        delays = [delay for stream in mixed if (delay := first_warning(stream, baseline))]
        needed = f", after a median of {statistics.median(delays)} and at most {max(delays)} films" if delays else ""
        print(f"Hannover after {baseline} Open-i films: {len(delays)} of {SHUFFLES} orders warned{needed}")


def main() -> None:
    model = Model(SHIPPED_MODEL)
    for part in (agreement, drift):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with TemporaryDirectory() as scratch, closing(ReadingRoom(model, Path(scratch) / "data")) as room:
                part(room, Path(scratch))


if __name__ == "__main__":
    main()
