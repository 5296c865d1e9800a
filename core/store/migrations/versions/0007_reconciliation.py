"""What a PACS changes after a study has arrived, and who must be told of it."""

import hmac
import json
import re
import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_BARE = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})  # noqa: RUF001
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def _texts(*names: str, primary_key: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, nullable=False, primary_key=primary_key) for name in names]


def _study() -> sa.Column[str]:
    owner = sa.ForeignKey("studies.id", ondelete="CASCADE")
    return sa.Column("study", sa.Text, owner, nullable=False, primary_key=True)


def _add(table: str, name: str, default: str | None = None) -> None:
    """A text with its default, or else a flag that is off."""
    kind, value = (sa.Boolean(), sa.false()) if default is None else (sa.Text(), default)
    op.add_column(table, sa.Column(name, kind, nullable=False, server_default=value))  # type: ignore[arg-type]


def upgrade() -> None:
    _add("studies", "record", "{}")
    _add("studies", "settled")
    _add("films", "fingerprint", "")
    _add("films", "networked")
    _add("films", "withdrawal", "null")
    _add("outbox", "offered")
    _add("outbox", "task", "")
    op.execute("UPDATE studies SET settled = signed")
    op.execute("UPDATE films SET networked = true WHERE study IN (SELECT study FROM received_studies)")
    op.execute("UPDATE outbox SET offered = true WHERE state = 'done'")
    for name, columns in (("rank", ["rank"]), ("tier", ["prior_only", "tier"])):
        op.drop_index(f"studies_by_{name}", "studies")
        op.create_index(f"studies_by_{name}", "studies", ["removed", "settled", *columns, "number"])
    op.create_index("films_by_fingerprint", "films", ["fingerprint"])
    op.create_index("outbox_by_task", "outbox", ["task"])
    _create_tables()
    _share_patients_across_issuers()
    _widen_searches()


def _create_tables() -> None:
    op.create_table(
        "pacs_checks",
        _study(),
        *_texts("state", "note"),
        sa.Column("attempts", sa.BigInteger, nullable=False),
        sa.Column("due", sa.Double, nullable=False),
    )
    op.create_index("pacs_checks_by_due", "pacs_checks", ["state", "due"])
    op.create_table("passed_over", *_texts("source", "instance", primary_key=True), *_texts("kind", "cause"))
    op.create_table("listed_studies", *_texts("source", primary_key=True), *_texts("state"))
    op.create_table("catch_ups", *_texts("peer", primary_key=True), *_texts("first_day", "last_day"))
    op.create_table(
        "viewers", _study(), *_texts("reader", primary_key=True), sa.Column("until", sa.Double, nullable=False)
    )
    op.create_table("second_reports", _study(), *_texts("reader", "signer", primary_key=True))
    op.create_index("second_reports_by_reader", "second_reports", ["reader"])


def _share_patients_across_issuers() -> None:
    """A patient's pseudonym no longer depends on the issuer of their id, which archives add to some films only."""
    connection = op.get_bind()
    with_issuer = connection.execute(sa.text("SELECT * FROM patients WHERE issuer <> '\"\"'")).mappings().all()
    key = connection.scalar(sa.text("SELECT pseudonym_key FROM log"))

    def pseudonym(*identity: str) -> str:
        text = json.dumps(identity, separators=(",", ":"))
        return f"P-{hmac.new(bytes.fromhex(key), text.encode(), 'sha256').hexdigest()[:16]}"

    for row in with_issuer:
        identifier, issuer, name, born = (
            json.loads(row[each]) for each in ("identifier", "issuer", "name", "birth_date")
        )
        name = " ".join(name.replace("^", " ").split()).casefold()
        if row["id"] != pseudonym(identifier, issuer, name, born):  # a placeholder id, which nobody shares
            continue
        values = {**row, "new": pseudonym(identifier, "", name, born)}
        if not connection.scalar(sa.text("SELECT count(*) FROM patients WHERE id = :new"), values):
            columns = "id, name, identifier, issuer, birth_date"
            insert = f"INSERT INTO patients ({columns}) VALUES (:new, :name, :identifier, :issuer, :birth_date)"
            connection.execute(sa.text(insert), values)
        connection.execute(sa.text("UPDATE studies SET patient = :new WHERE patient = :id"), values)
        connection.execute(sa.text("DELETE FROM patients WHERE id = :id"), values)


def _unaccented(text: str) -> str:
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)).translate(_BARE)


def _widen_searches() -> None:
    """Names are also found without their accents, and dates without their hyphens."""
    connection, changed = op.get_bind(), []
    for study, search in connection.execute(sa.text("SELECT id, search FROM studies")).all():
        text = json.loads(f'"{search}"')
        dates = [each.replace("-", "") for each in re.findall(r"\d{4}-\d\d-\d\d", text)]
        forms = dict.fromkeys([text, _unaccented(text), _unaccented(text.translate(_SPELLED_OUT)), *dates])
        changed.append({"id": study, "search": json.dumps(" ".join(forms))[1:-1]})
    if changed:
        connection.execute(sa.text("UPDATE studies SET search = :search WHERE id = :id"), changed)
