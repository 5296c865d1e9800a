"""Patients, studies, films, readings, drafts, settings and logins. The events are not touched."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _columns(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _key(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, primary_key=True)


def _study(primary_key: bool = True) -> sa.Column[str]:
    owner = sa.ForeignKey("studies.id", ondelete="CASCADE")
    return sa.Column("study", sa.Text, owner, nullable=False, primary_key=primary_key)


def upgrade() -> None:
    op.create_table(
        "logins", _key("cookie"), *_columns(sa.Text, "name", "account"), *_columns(sa.Double, "last_active")
    )
    op.create_table("login_attempts", _key("attempt"), _key("source"), *_columns(sa.Double, "time"))
    op.create_table("settings", _key("reader"), *_columns(sa.Text, "chosen"))
    op.create_table("patients", _key("id"), *_columns(sa.Text, "name", "identifier", "issuer", "birth_date"))
    op.create_table(
        "studies",
        _key("id"),
        sa.Column("patient", sa.Text, sa.ForeignKey("patients.id"), nullable=False),
        *_columns(sa.BigInteger, "number", "version"),
        *_columns(sa.Boolean, "removed", "signed"),
        *_columns(sa.Double, "rank"),
        *_columns(sa.Text, "source", "added", "search", "triage_model", "triage"),
    )
    op.create_index("studies_by_number", "studies", ["number"], unique=True)
    op.create_index("studies_as_loaded", "studies", ["removed", "number"])
    op.create_index("studies_by_rank", "studies", ["removed", "signed", "rank", "number"])
    op.create_index("studies_by_source", "studies", ["source"])
    op.create_index("studies_by_patient", "studies", ["patient"])
    op.create_index("studies_by_triage", "studies", ["triage_model", "removed", "number"])
    op.create_table(
        "films",
        _study(),
        _key("sha256"),
        *_columns(sa.BigInteger, "position"),
        *_columns(sa.Boolean, "held"),
        *_columns(sa.Text, "name", "header", "notes"),
    )
    op.create_index("films_by_hash", "films", ["sha256"])
    op.create_table("discarded_films", _key("sha256"))
    op.create_table(
        "readings",
        _key("id"),
        _study(primary_key=False),
        *_columns(sa.Text, "reader", "found"),
        *_columns(sa.BigInteger, "revision"),
        *_columns(sa.Boolean, "current", "has_result", "has_work", "signed"),
    )
    op.create_index("readings_by_study", "readings", ["study", "reader"])
    op.create_table(
        "drafts",
        _study(),
        _key("reader"),
        *_columns(sa.BigInteger, "revision", "turn"),
        *_columns(sa.Text, "text", "tab"),
    )
    op.create_table("previews", _study(), _key("reader"))
    op.create_table("adopted_folders", _key("token"))
