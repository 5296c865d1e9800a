"""Images are dropped only when the PACS has them, and come back as they were read."""

import numpy as np
import pydicom
import pytest

from core.errors import Damaged
from core.store.backup import write_backup
from core.studies.dropped import absent_films
from tests.support.films import convert, save
from tests.support.pacs import dcmtk, linked
from tests.support.rooms import load, open_study, remove, sign, stored_files, toy_film


def pushed(room, orthanc, *paths):
    orthanc.push(*orthanc.add(*paths))
    *_, record = (each for each in room.log.records() if each["action"] == "import")
    return record["study"]


def is_stored(room, study):
    return any(name[:64] in room.archive.study(study).hashes for name in stored_files(room))


def actions(room, study):
    return [record["action"] for record in room.log.records() if record["study"] == study]


def test_only_idle_signed_studies_and_priors_that_the_pacs_holds_are_dropped(link, toy_room, orthanc, tmp_path):
    room = toy_room
    orthanc.add(toy_film(tmp_path / "prior", StudyDate="20200101"))
    signed = pushed(room, orthanc, toy_film(tmp_path / "signed"))
    assert link.fetching.work()
    *_, prior = (each["study"] for each in room.log.records() if each["action"] == "import")
    unsigned, in_work = (pushed(room, orthanc, toy_film(tmp_path / name)) for name in ("unsigned", "in work"))
    orthanc.add(toy_film(tmp_path / "upload"))
    uploaded = load(room, tmp_path / "upload").studies[0].id
    assert dcmtk("storescu", "127.0.0.1", link.port, toy_film(tmp_path / "only here"))[0] == 0
    *_, only_here = (each["study"] for each in room.log.records() if each["action"] == "import")
    for study in (signed, in_work, uploaded, only_here):
        sign(open_study(room, study))
    open_study(room, in_work, "bob").decide("effusion", True)

    assert link.retention.drop_idle(keep_days=1) == 0
    assert link.retention.drop_idle(keep_days=0) == 2
    assert link.retention.drop_idle(keep_days=0) == 0
    kept = [is_stored(room, study) for study in (signed, prior, unsigned, in_work, uploaded, only_here)]
    assert kept == [False, False, True, True, True, True]
    assert actions(room, signed).count("drop") == 1
    assert absent_films(room.database, room.archive.files) == {room.archive.study(s).hashes[0] for s in (signed, prior)}
    assert write_backup(room.database, room.folder, tmp_path / "backup").missing_films == []


def test_dropped_films_come_back_in_another_encoding_but_never_with_other_pixels(
    open_room, orthanc, protocol, tmp_path
):
    paths = [toy_film(tmp_path / name, StudyInstanceUID="1.2.3") for name in "ab"]
    with linked(room := open_room(), **orthanc.settings(protocol)) as link:
        study = sign(open_study(room, pushed(room, orthanc, *paths))).study
        levels = [room.archive.radiograph(sha256).levels for sha256 in study.hashes]
        assert link.retention.drop_idle(0) == 1
    with pytest.raises(Damaged, match="Serve with --pacs"):
        open_room().archive.radiograph(study.hashes[0])

    orthanc.clear()
    with linked(room := open_room(), **orthanc.settings(protocol)) as link:
        with pytest.raises(Damaged, match="did not come back"):
            room.archive.radiograph(study.hashes[0])
        for path in paths:
            changed = pydicom.dcmread(path)
            changed.PixelData = changed.PixelData[::-1]
            orthanc.add(save(tmp_path / "changed", changed))
        with pytest.raises(Damaged, match="pixels are not those"):
            room.archive.radiograph(study.hashes[0])
        assert stored_files(room) == []

        orthanc.clear()
        orthanc.add(*(convert(path, "dcmcjpls") for path in paths))
        assert open_study(room, study.id, "bob").reading.model_concepts
        assert all(
            np.array_equal(room.archive.radiograph(a).levels, b) for a, b in zip(study.hashes, levels, strict=True)
        )
        assert room.archive.study(study.id) == study.model_copy(update={"signed": True})
        room.archive.sweep()
        assert is_stored(room, study.id)

        assert link.retention.drop_idle(0) == 1
        assert stored_files(room) == []
        orthanc.push(*orthanc.add(*paths))
        assert (len(stored_files(room)), len(room.archive.study(study.id).films)) == (2, 2)
        remove(room, study.id)
        assert stored_files(room) == []
