"""What monitoring reads in place of every event. None holds a patient's name, an identifier or a UID."""

from sqlalchemy import BigInteger, Column, Index, Table, Text

from core.store.schema import Json, metadata

# The first thing that a model made of a study. It outlives the study, as the events do.
study_results = Table(
    "study_results",
    metadata,
    Column("study", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("added", Text, nullable=False),
    Column("scanner", Json, nullable=False),
    Column("scores", Json, nullable=False),  # empty for a refused study
    Column("flagged", Json, nullable=False),
    Column("origin", Text, nullable=False, server_default=""),  # the same when a study is removed and loaded again
    Index("study_results_by_origin", "origin"),
    Index("study_results_by_arrival", "model", "added"),
    Index("study_results_by_scanner", "model", "scanner", "added"),
)

# Triage results that `study_results` and the tallies do not include yet.
untallied_results = Table(
    "untallied_results",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("seq", BigInteger, nullable=False),  # the newest event when it was made
    *(Column(column.name, column.type, nullable=False) for column in study_results.c),
)

tallies = Table(
    "tallies",
    metadata,
    Column("month", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("grouping", Text, primary_key=True),
    Column("name", Json, primary_key=True),  # of the scanner or the reader
    Column("counts", Json, nullable=False),
)

# One row: the last event that the tallies include.
tallied = Table("tallied", metadata, Column("seq", BigInteger, primary_key=True, autoincrement=False))
