"""The tables, as the newest migration leaves them."""

import json
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

metadata = MetaData()


class Json(TypeDecorator[Any]):
    """ASCII JSON in a text column. Any text fits, NUL included, whatever the database's encoding."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: object) -> str:
        return json.dumps(value)

    def process_result_value(self, value: str | None, dialect: object) -> Any:
        return None if value is None else json.loads(value)


def _of_study(**options: Any) -> Column[str]:
    return Column("study", Text, ForeignKey("studies.id", ondelete="CASCADE"), nullable=False, **options)


log = Table(
    "log",
    metadata,
    Column("id", Text, primary_key=True),
    Column("pseudonym_key", Text, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    *(
        Column(name, Text, nullable=False)
        for name in (
            "time",
            "reader",
            "action",
            "study",
            "reading",
            "overruled",
            "detail",
            "private",
            "previous",
            "hash",
        )
    ),
    *(
        Index(f"events_by_{name}", name, "seq")
        for name in ("time", "reader", "action", "study", "reading", "overruled")
    ),
)

# Free text and identifiers stay out of the events, which hold only a salted digest of them.
private_texts = Table(
    "private_texts",
    metadata,
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("body", Text, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
)

logins = Table(
    "logins",
    metadata,
    Column("cookie", Text, primary_key=True),  # its SHA-256, so that the database opens no session
    Column("name", Text, nullable=False),
    Column("account", Text, nullable=False),  # a digest of the password hash; empty for the launch token
    Column("last_active", Double, nullable=False),
)

login_attempts = Table(
    "login_attempts",
    metadata,
    Column("attempt", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("time", Double, nullable=False),
)

settings = Table(
    "settings",
    metadata,
    Column("reader", Text, primary_key=True),
    Column("chosen", Json, nullable=False),
)

patients = Table(
    "patients",
    metadata,
    Column("id", Text, primary_key=True),
    *(Column(name, Json, nullable=False) for name in ("name", "identifier", "issuer", "birth_date")),
)

studies = Table(
    "studies",
    metadata,
    Column("id", Text, primary_key=True),
    Column("number", BigInteger, nullable=False),  # the order of loading
    Column("source", Text, nullable=False),  # a pseudonym of the StudyInstanceUID; empty without one
    Column("patient", Text, ForeignKey("patients.id"), nullable=False),
    Column("added", Text, nullable=False),
    Column("version", BigInteger, nullable=False),  # rises whenever its films or details change
    Column("removed", Boolean, nullable=False),  # only a signed study outlives its images
    Column("signed", Boolean, nullable=False),  # by anyone
    Column("search", Text, nullable=False),
    Column("triage_model", Text, nullable=False),  # empty until the model has seen these films
    Column("triage", Json, nullable=False),
    Column("rank", Double, nullable=False),  # lowest first
    Column("tier", Text, nullable=False, server_default="urgent"),
    Column("prior_only", Boolean, nullable=False, server_default=false()),  # not work: a fetched prior, or a case
    Column("record", Json, nullable=False, server_default="{}"),  # a StudyRecord, with the patient's former details
    Column("settled", Boolean, nullable=False, server_default=false()),  # signed, and no change has reopened it
    Index("studies_by_number", "number", unique=True),
    Index("studies_as_loaded", "removed", "number"),
    Index("studies_by_rank", "removed", "settled", "rank", "number"),
    Index("studies_by_tier", "removed", "settled", "prior_only", "tier", "number"),
    Index("studies_by_source", "source"),
    Index("studies_by_patient", "patient"),
    Index("studies_by_triage", "triage_model", "removed", "number"),
)

# The id of a case of a case set starts with this, so that an event shows it too, also after the set has gone.
CASE_PREFIX = "C-"
CLINICAL = ~studies.c.id.startswith(CASE_PREFIX)

films = Table(
    "films",
    metadata,
    _of_study(primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("held", Boolean, nullable=False),  # false once the file is removed
    *(Column(name, Json, nullable=False) for name in ("name", "header", "notes")),
    Column("fingerprint", Text, nullable=False, server_default=""),  # of its pixels, whatever the tags say
    Column("networked", Boolean, nullable=False, server_default=false()),  # it came from a PACS, or is listed there
    Column("withdrawal", Json, nullable=False, server_default="null"),
    Index("films_by_hash", "sha256"),
    Index("films_by_fingerprint", "fingerprint"),
)

# Objects of a study that Hilum does not hold, by the pseudonyms of their UIDs.
passed_over = Table(
    "passed_over",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("source", "instance")),
    *(Column(name, Text, nullable=False) for name in ("kind", "cause")),
)

viewers = Table(
    "viewers",
    metadata,
    _of_study(primary_key=True),
    Column("reader", Text, primary_key=True),
    Column("until", Double, nullable=False),
)

# `signer` has signed after `reader`, who has not seen that yet.
second_reports = Table(
    "second_reports",
    metadata,
    _of_study(primary_key=True),
    *(Column(name, Text, primary_key=True) for name in ("reader", "signer")),
    Index("second_reports_by_reader", "reader"),
)

# Files that a committed removal has yet to delete, so that any server can finish it.
discarded_films = Table("discarded_films", metadata, Column("sha256", Text, primary_key=True))

# What the worklist needs of each reading. The events remain the record.
readings = Table(
    "readings",
    metadata,
    Column("id", Text, primary_key=True),
    _of_study(),
    Column("reader", Text, nullable=False),
    Column("current", Boolean, nullable=False),  # format 1 began another reading for each model
    Column("revision", BigInteger, nullable=False),
    *(Column(name, Boolean, nullable=False) for name in ("has_result", "has_work", "signed")),
    Column("found", Json, nullable=False),  # the names of the signed findings
    Index("readings_by_study", "study", "reader"),
)

drafts = Table(
    "drafts",
    metadata,
    _of_study(primary_key=True),
    Column("reader", Text, primary_key=True),
    Column("section", Text, primary_key=True, server_default="impression"),
    Column("revision", BigInteger, nullable=False),
    Column("text", Json, nullable=False),
    Column("basis", Json, nullable=False, server_default="null"),  # Hilum's own text, when the typing began
    Column("tab", Text, nullable=False),  # the last writer, and its count of saves
    Column("turn", BigInteger, nullable=False),
)

# A first read that is not yet committed.
ticks = Table(
    "ticks",
    metadata,
    _of_study(primary_key=True),
    *(Column(name, Text, primary_key=True) for name in ("reader", "diagnosis")),
)

# The worklist has shown this reader the model's triage of this study, so a first read of it is not blind.
previews = Table("previews", metadata, _of_study(primary_key=True), Column("reader", Text, primary_key=True))

# Format 1 `studies/` folders that are now in these tables, and only remain to be deleted.
adopted_folders = Table("adopted_folders", metadata, Column("token", Text, primary_key=True))

case_sets = Table(
    "case_sets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("use", Text, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("ready", Boolean, nullable=False),  # false while it is being added or removed
)

cases = Table(
    "cases",
    metadata,
    _of_study(primary_key=True),
    Column("case_set", Text, ForeignKey("case_sets.name"), nullable=False),
    Column("number", BigInteger, nullable=False),  # the one that readers see
    Column("source_row", BigInteger, nullable=False),  # its place among the studies that the set was made from
    Column("patient", BigInteger, nullable=False),  # counted within the set
    Column("split", Text, nullable=False),
    *(Column(name, Json, nullable=False) for name in ("key", "marks", "seen_by")),
    Index("cases_by_set", "case_set", "number", unique=True),
)

# What a reader answered on a case, without the model and with it. The events remain the record.
case_reads = Table(
    "case_reads",
    metadata,
    _of_study(primary_key=True),
    Column("reader", Text, primary_key=True),
    Column("aided", Boolean, primary_key=True),
    Column("findings", Json, nullable=False),
    Column("confidence", BigInteger),
    Column("seconds", Double, nullable=False),
    Column("model", Text, nullable=False),
    Column("flags", Json, nullable=False),  # those that the reader was shown; null without a result
)
