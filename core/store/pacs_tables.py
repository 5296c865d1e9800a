"""The tables of the link to a PACS. None holds a name, an identifier or a UID."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Index, Table, Text, false

from core.store.schema import Json, metadata


def _of_study(**options: Any) -> Column[str]:
    return Column("study", Text, ForeignKey("studies.id", ondelete="CASCADE"), nullable=False, **options)


def _job() -> list[Column[Any]]:
    return [
        Column("state", Text, nullable=False),
        Column("attempts", BigInteger, nullable=False),
        Column("due", Double, nullable=False),  # a server that takes the job moves this on, so that no other does
        Column("note", Json, nullable=False),  # what came of the last attempt
    ]


# Studies that came over the network, and not as files.
received_studies = Table(
    "received_studies",
    metadata,
    _of_study(primary_key=True),
    Column("dropped_at", BigInteger, nullable=False),  # the study's last event when its images were dropped, or 0
)

prior_searches = Table(
    "prior_searches",
    metadata,
    _of_study(primary_key=True),
    *_job(),
    Index("prior_searches_by_due", "state", "due"),
)

# Studies that are to be compared with what the PACS holds.
pacs_checks = Table(
    "pacs_checks",
    metadata,
    _of_study(primary_key=True),
    *_job(),
    Index("pacs_checks_by_due", "state", "due"),
)

# What catching up has seen in the PACS. A row outlives its study, so that a removed one is not fetched again.
listed_studies = Table(
    "listed_studies",
    metadata,
    Column("source", Text, primary_key=True),
    Column("state", Text, nullable=False),  # a pseudonym of its details and its number of objects
)

# The study dates that catching up has covered.
catch_ups = Table(
    "catch_ups",
    metadata,
    Column("peer", Text, primary_key=True),
    Column("first_day", Text, nullable=False),  # empty for all
    Column("last_day", Text, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("seq", BigInteger, primary_key=True, autoincrement=False),  # of the signature or addendum
    _of_study(),
    Column("reading", Text, nullable=False),
    Column("reader", Text, nullable=False),
    Column("insisted", Boolean, nullable=False),  # the reader wants it sent although the PACS lacks the study
    *_job(),
    Column("offered", Boolean, nullable=False, server_default=false()),  # the PACS may have it, whatever the state
    Column("task", Text, nullable=False, server_default=""),  # open or closed, if it went under the wrong patient
    Index("outbox_by_task", "task"),
    Index("outbox_by_due", "state", "due"),
    Index("outbox_by_study", "study"),
)

# A C-MOVE is answered on another association, perhaps to another server, which learns here who asked and why.
awaited_films = Table(
    "awaited_films",
    metadata,
    Column("request", Text, primary_key=True),
    Column("instance", Text, nullable=False),  # a pseudonym of the SOPInstanceUID
    Column("reader", Text, nullable=False),
    Column("purpose", Text, nullable=False),  # emptied once a film has answered it
    Column("until", Double, nullable=False),
    Column("answer", Json, nullable=False),
)

# Films of a study whose file is left to the PACS.
dropped_films = Table(
    "dropped_films",
    metadata,
    _of_study(primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("pixels", Text, nullable=False),  # a digest of its pixel values, which another encoding shares
    Column("copy", Text, nullable=False),  # the SHA-256 of the file that the PACS last gave back
    Index("dropped_films_by_hash", "sha256"),
)
