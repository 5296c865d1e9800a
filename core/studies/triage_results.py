"""Leave what the model made of each arriving study where monitoring will count it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from core.store.monitoring_tables import untallied_results
from core.store.schema import events, films, studies

UNKNOWN_SCANNER = "Unknown scanner"


class Arrival(NamedTuple):
    """When a study came, from which scanner, and how to know it if it comes again."""

    added: str
    scanner: str = UNKNOWN_SCANNER
    origin: str = ""  # the pseudonym of its UID, or the hash of a loose picture


def _scanner(header: Mapping[str, str]) -> str:
    make = " ".join(filter(None, [header.get("manufacturer"), header.get("scanner_model")]))
    name = ", ".join(filter(None, [make, header.get("station")]))
    return "".join(filter(str.isprintable, name))[:100] or UNKNOWN_SCANNER


def arrivals(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Arrival]:
    """By study id. A study's scanner is that of its first film. A study that was removed unsigned is left out."""
    query = sa.select(*studies.c["id", "added", "source"], films.c.header, films.c.sha256).join(films)
    rows = connection.execute(query.where(studies.c.id.in_(set(ids))).order_by(films.c.position.desc()))
    return {row.id: Arrival(row.added, _scanner(row.header), row.source or row.sha256) for row in rows}


def _highest(connection: sa.Connection, column: sa.Column[int]) -> int:
    return connection.scalar(sa.select(sa.func.max(column))) or 0


def note_triage(
    connection: sa.Connection, study: str, model: str, scores: Mapping[str, float], flagged: Iterable[str]
) -> None:
    """Record a study as it arrives. Readers open the sickest first, so the log's order would look like drift."""
    if connection.scalar(sa.select(studies.c.prior_only).where(studies.c.id == study)):
        return
    result = {
        "number": _highest(connection, untallied_results.c.number) + 1,
        "seq": _highest(connection, events.c.seq),
        "study": study,
        "model": model,
        "scores": dict(scores),
        "flagged": sorted(flagged),
    }
    connection.execute(untallied_results.insert(), result | arrivals(connection, [study])[study]._asdict())
