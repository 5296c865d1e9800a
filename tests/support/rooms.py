"""Studies and readings on the tiny format 1 bundle, for tests in which the real encoder is not the point."""

import shutil
import zlib

import numpy as np

from core.imaging.files import find_files
from core.model.model import Model
from core.reading.drafts import Draft, Drafts
from core.reading.removal import remove_study, work_at_stake
from core.reading.signed_text import Section
from core.studies.worklist import Selection, Worklist
from tests.support.films import write
from tests.support.needs import ROOT

TOY = ROOT / "tests" / "core" / "model" / "format_1"
NEW_TOY = TOY.with_name("format_3")  # with today's reasoner


def toy_film(path, effusion=0, **tags):
    """A DICOM that the toy model reads. Its name is in the lowest bit of a few pixels, so no two are duplicates."""
    pixels = np.random.default_rng(6).integers(60, size=(56, 56), dtype=np.uint8)
    pixels[28:, :28] += np.uint8(190 * effusion)
    pixels = pixels.repeat(3, 0).repeat(3, 1)
    pixels[0, :32] ^= np.unpackbits(np.frombuffer(zlib.crc32(path.name.encode()).to_bytes(4), np.uint8))
    return write(path, pixels, **tags)


def next_model(folder, rename=None):
    """Another bundle with the toy's weights. `rename` maps ids to those that replace them."""
    shutil.copytree(TOY, folder)
    description = (folder / "model.json").read_text().replace('"name": "toy"', '"name": "next"', 1)
    for old, new in (rename or {}).items():
        description = description.replace(f'"{old}"', f'"{new}"')
    (folder / "model.json").write_text(description)
    return Model(folder)


def load(room, *paths):
    return room.take_in("ann", find_files(paths))


def add_study(room, path, **tags):
    return load(room, toy_film(path, **tags)).studies[0].id


def open_study(room, study, reader="ann"):
    with room.editing(reader, study) as editor:
        editor.open()
        editor.refresh(newest_model=True)
        return editor


def sign(editor, text="Done.", told="nobody", **sections):
    others = {Section(name): Draft(text=words) for name, words in sections.items()}
    editor.sign(Draft(text=text), editor.study.hashes, others, told, unread_adds_nothing=True)
    return editor


def type_draft(room, study, text, reader="ann", revision=0, tab="tab", turn=1, section=Section.IMPRESSION, lines=()):
    with room.database.writing() as connection:
        return Drafts(connection, study, reader).save(section, Draft(revision=revision, text=text), lines, tab, turn)


def remove(room, study, reader="ann"):
    with room.database.reading() as connection:
        warned = work_at_stake(connection, study)
    return remove_study(room.archive, reader, study, warned)


def worklist(room, reader="ann", after=None, before=None, **selection):
    with room.database.reading() as connection:
        return Worklist(connection, reader, Selection(**selection)).page(after, before)


def statuses(room, reader="ann", **selection):
    return {entry.study.label: entry.status for entry in worklist(room, reader, **selection).entries}


def actions(room):
    return [record["action"] for record in room.log.records()]


def stored_files(room):
    return sorted(
        path.name for part in ("films", "incoming") for path in (room.folder / part).glob("*/**/*") if path.is_file()
    )
