from contextlib import closing

import pytest

from core.audit.details import Action
from core.audit.events import Entry
from core.audit.log import AuditLog
from core.store.database import Database
from tests.support.events import edit_detail


@pytest.fixture
def log(database):
    """Six edits, the third with a reason."""
    with closing(AuditLog(Database(database).migrate())) as opened:
        for number in range(1, 7):
            detail = edit_detail(number / 10)
            private = {"reason": "=HYPERLINK(1); +2 für Müller"} if number == 3 else {}
            opened.append(Entry(f"reader{number % 2}", Action.EDIT, "S-1", "R-1", detail, private, "pleural_fluid"))
        yield opened
