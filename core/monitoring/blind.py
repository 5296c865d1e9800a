"""Keep monitoring from showing a reader what the model made of a study that they may still read blind."""

from collections.abc import Mapping

import sqlalchemy as sa

from core.audit.log import AuditLog
from core.monitoring.ledger import Key, StudyResult
from core.monitoring.rates import ENOUGH
from core.monitoring.tally import Count, Tally
from core.reading.settings import load_settings
from core.store.monitoring_tables import study_results
from core.store.schema import previews, readings, studies
from core.studies.worklist import note_previews

_NEWEST = 1000  # an older study cannot be picked out from among these


def _unseen(connection: sa.Connection, reader: str) -> list[StudyResult]:
    previewed = sa.exists().where(previews.c.study == studies.c.id, previews.c.reader == reader)
    shown = sa.exists().where(
        readings.c.study == studies.c.id, readings.c.reader == reader, readings.c.has_result | readings.c.signed
    )
    query = sa.select(study_results).join(studies, studies.c.id == study_results.c.study)
    query = query.where(studies.c.removed == sa.false(), ~previewed, ~shown).order_by(studies.c.number.desc())
    return [StudyResult(*row) for row in connection.execute(query.limit(_NEWEST))]


def keep_blind(log: AuditLog, reader: str, cells: Mapping[Key, Tally]) -> tuple[dict[Key, Tally], int]:
    """The cells as this reader may see them, and how many studies were taken out of them.

    It is as on the worklist. With Read first on, the studies that they have yet to read are left out. With it off they
    see all, and a study in a cell so small that it could be picked out no longer counts as unseen.
    """
    with log.database.reading() as connection:
        reads_first, unseen = load_settings(connection, reader).read_first, _unseen(connection, reader)
    counted = [result for result in unseen if result.key in cells]
    visible = dict(cells)
    if reads_first:
        for result in counted:
            visible[result.key] = Tally(+Tally.sum([visible[result.key], result.tally(-1)]).counts)
        return visible, len({result.study for result in counted})
    if exposed := [result.study for result in counted if cells[result.key].get(Count.STUDIES) < ENOUGH]:
        with log.database.writing() as connection:
            note_previews(connection, reader, exposed)
    return visible, 0
