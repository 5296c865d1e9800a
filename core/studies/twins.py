"""Studies that share a picture, as when a PACS moves or splits one and gives its films new UIDs."""

import sqlalchemy as sa

from core.store.schema import films
from core.studies.study import StoredStudy, load_studies

_MOST = 10  # a test pattern can be sent every morning


def twins_of(connection: sa.Connection, study: StoredStudy) -> list[StoredStudy]:
    """Other studies that show one of this one's films, those that share most first.

    Only films from the network count. Files are often copies that were anonymised on purpose.
    """
    own = {film.fingerprint for film in study.held if film.networked and film.fingerprint}
    shown = films.c.held & films.c.networked & (sa.cast(films.c.withdrawal, sa.Text) == "null")
    query = sa.select(films.c.study).where(films.c.fingerprint.in_(own), films.c.study != study.id, shown)
    ids = connection.scalars(query.distinct().limit(_MOST)).all() if own else []
    found = load_studies(connection, ids).values() if ids else ()
    return sorted(found, key=lambda other: (len(own - {film.fingerprint for film in other.held}), other.added))
