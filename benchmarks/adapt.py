"""What adapting gains on NIH `test`, against the number of signed NIH `val` films. Needs the tests' shared data."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import torch

from core.audit.details import PredictedFilm
from core.folders import SHIPPED_MODEL
from core.imaging.files import read_file
from core.model.model import Model
from core.reading.room import ReadingRoom
from core.reading.signed_labels import LabelledStudy, labelled_studies
from core.training.adaptation import FEWEST_STUDIES, propose
from core.training.adaptation.judgement import Scores, judge
from core.training.adaptation.site_studies import SiteStudies, encode_studies
from tests.support.scripted_site import nih_films, sign_with_labels


def _signed_site(model: Model) -> SiteStudies:
    films = nih_films("val") + nih_films("val", "nih_extra")
    # The table is gathered by label, and a site's patients do not come in that order.
    films = [films[place] for place in torch.randperm(len(films), generator=torch.Generator().manual_seed(0))]
    with tempfile.TemporaryDirectory() as folder, closing(ReadingRoom(model, Path(folder, "data"))) as room:
        sign_with_labels(room, films, Path(folder))
        start = time.process_time()
        site = encode_studies(model, room.archive.radiograph, list(labelled_studies(room.archive)))
    print(f"Reading {len(site.patients)} signed studies took {time.process_time() - start:.0f} s of processor time.")
    return site


def _test_films(model: Model) -> SiteStudies:
    studies = [
        LabelledStudy(
            film.picture.name,
            film.tags["PatientID"],
            [PredictedFilm(sha256=str(film.picture), view="frontal", refusal="")],
            dict(film.labels),
            {},
        )
        for film in nih_films("test")
    ]
    return encode_studies(model, lambda path: read_file(Path(path)), studies)


def _row(name: str, verdict: str, scores: Scores) -> None:
    shares = " | ".join(f"{each.part / each.whole:.0%}" for each in (scores.findings_flagged, scores.normals_flagged))
    print(f"| {name} | {verdict} | {scores.log_loss:.3f} | {scores.auroc:.3f} | {shares} |", flush=True)


def main() -> None:
    model = Model(SHIPPED_MODEL)
    site, test = _signed_site(model), _test_films(model)
    for count in (FEWEST_STUDIES, 200, 300, len(site.patients)):
        start = time.process_time()
        proposal = propose(model, site.take(torch.arange(len(site.patients)) < count))
        seconds, on_test = time.process_time() - start, judge(model, proposal.adapted, test)
        if count == FEWEST_STUDIES:
            _row("0, the shipped model", "", on_test.present)
        _row(str(count), f"{'No' if proposal.judgement.objection else 'Yes'}, in {seconds:.0f} s", on_test.adapted)


if __name__ == "__main__":
    main()
