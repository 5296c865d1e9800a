import pytest

from core.studies import worklist as worklists
from core.studies.worklist import Selection, Worklist
from tests.support.films import chest, write
from tests.support.rooms import add_study, load, open_study, sign, statuses, worklist

NAMES = ["Müller^Jörg", "Muller^Ann", "100%^a_b", "O'Neil^Pat", "山田^太郎"]


@pytest.fixture
def room(open_room, location, tmp_path, monkeypatch):
    """Five studies, of which the second and fourth have an effusion, on pages of two."""
    monkeypatch.setattr(worklists, "PAGE_SIZE", 2)
    opened = open_room(location)
    opened.ids = [
        add_study(
            opened, tmp_path / str(n), effusion=n % 2, PatientName=name, PatientID=f"P{n}", AccessionNumber=f"ACC{n}"
        )
        for n, name in enumerate(NAMES)
    ]
    while opened.triage.work():
        pass
    return opened


def listed(room, **query):
    page = worklist(room, **query)
    return [room.ids.index(entry.study.id) for entry in page.entries], page.has_earlier, page.has_later


def whole(room, **query):
    found = [entry.study.id for entry in worklist(room, **query).entries]
    while (page := worklist(room, after=found[-1], **query)).entries[-1].study.id not in found:
        found += [entry.study.id for entry in page.entries]
    return [room.ids.index(study) for study in found]


def test_the_list_starts_at_the_newest_and_pages_both_ways(room):
    assert listed(room) == ([3, 4], True, False)
    assert listed(room, before=room.ids[3]) == ([1, 2], True, True)
    assert listed(room, before=room.ids[1]) == ([0], False, True)
    assert listed(room, after=room.ids[0]) == ([1, 2], True, True)
    assert listed(room, after="S-removed") == listed(room, before="S-removed") == listed(room)


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("MÜLLER", [0]),
        ("ann muller", [1]),
        ("muller", [0, 1]),
        ("mueller jorg", [0]),
        ("20240131 p3", [3]),
        ("Muller^Ann", [1]),
        ("%", [2]),
        ("_", [2]),
        ("o'n", [3]),
        ("山田", [4]),
        ("acc2", [2]),
        ("' OR 1=1 --\0", []),
    ],
)
def test_search_is_by_words_and_takes_text_as_text(room, search, found):
    assert listed(room, search=search) == (found, False, False)


def test_by_urgency_flagged_come_first_then_what_is_no_chest_then_signed(room, tmp_path):
    room.ids.append(load(room, write(tmp_path / "ct", chest(), Modality="CT")).studies[0].id)
    room.triage.work()
    order = whole(room, order="urgency")
    assert (set(order[:2]), set(order[2:5]), order[5]) == ({1, 3}, {0, 2, 4}, 5)
    sign(open_study(room, room.ids[order[0]]))
    assert whole(room, order="urgency") == [*order[1:], order[0]]
    with room.database.reading() as connection:
        following = Worklist(connection, "ann", Selection(order="urgency"))
        assert [following.neighbour(room.ids[place], True) for place in order[:2]] == [
            room.ids[place] for place in order[1:3]
        ]


def test_status_is_each_readers_own(room):
    open_study(room, room.ids[3])
    sign(open_study(room, room.ids[4]))
    assert [list(statuses(room, reader).values()) for reader in ("ann", "bob")] == [
        ["opened", "signed"],
        ["new", "new"],
    ]
    assert (listed(room, scope="signed")[0], listed(room, scope="unsigned")[0]) == ([4], [2, 3])
