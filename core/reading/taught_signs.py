"""The signs that a site has added. Its `teach_sign` events are the only record, and apply to any bundle."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal

import sqlalchemy as sa

from core.audit.details import Action, TaughtSign
from core.audit.events import Entry, Filter
from core.audit.log import AuditLog
from core.catalogue import Catalogue, Concept, identifier
from core.errors import HilumError, Stale
from core.language.new_signs import check_readable, implied_by_name
from core.language.vocabulary import Vocabulary
from core.model import bundle
from core.model.description import FORMAT
from core.model.model import Model
from core.reading.models import keep_model, kept_model
from core.store.schema import events
from core.studies.archive import Archive

MOST_SIGNS = 200
_GROUP = "Taught at this site"
LAST_TEACHING = sa.select(sa.func.max(events.c.seq)).where(events.c.action == Action.TEACH_SIGN.value)
_CHANGED = "Someone has just changed the taught signs, so nothing was saved. Look at them, and try again."


def teachings(log: AuditLog) -> Iterator[tuple[int, TaughtSign]]:
    """Every version of every sign, with its event's number."""
    for event in log.events(Filter(action=Action.TEACH_SIGN)):
        if isinstance(event.detail, TaughtSign):
            yield event.seq, event.detail


def taught_signs(log: AuditLog) -> dict[str, TaughtSign]:
    """The last version of each, by id."""
    return {sign.id: sign for _, sign in teachings(log)}


def _opposed(sign: TaughtSign, concepts: Iterable[Concept]) -> set[str]:
    """The diagnoses that the sign's parent, or another of its grades, moves the other way."""
    kin = [each for each in concepts if sign.parent and sign.parent in (each.id, each.parent) and each.id != sign.id]
    return {name for name, way in sign.links.items() if any(each.links.get(name) == -way for each in kin)}


def _as_concept(sign: TaughtSign, concepts: Mapping[str, Concept], diagnoses: Collection[str]) -> Concept:
    """As far as it fits this bundle, which may not be the one that it was taught under, and may have learned it."""
    new = Concept(id=sign.id, name=sign.name, group=_GROUP, focal=True, reader_only=True, taught=True)
    own, parent = concepts.get(sign.id, new), concepts.get(sign.parent or "")
    learned = {name: own.links[name] for name in own.learned_links if name not in sign.links and not parent}
    fitting = set(diagnoses) - _opposed(sign, concepts.values())
    return own.model_copy(
        update={
            "name": sign.name,
            "definition": sign.definition,
            "links": {name: way for name, way in sign.links.items() if name in fitting} | learned,
            "learned_links": tuple(learned),
            "parent": parent.id if parent and not parent.parent else None,
        }
    )


def _site_concepts(catalogue: Catalogue, taught: Mapping[str, TaughtSign]) -> tuple[Concept, ...]:
    """A sign that a later bundle was trained with takes the place of a taught one with its id."""
    withdrawn = {name for name, sign in taught.items() if sign.withdrawn}
    concepts = {each.id: each for each in catalogue.concepts if not (each.taught and each.id in withdrawn)}
    for name, sign in taught.items():
        if name not in withdrawn and (name not in concepts or concepts[name].taught):
            concepts[name] = _as_concept(sign, concepts, catalogue.diagnosis_ids)
    return tuple(concepts.values())


def with_taught_signs(archive: Archive, base: Model) -> Model:
    """The bundle with the site's signs, kept in the data folder. Nothing is fitted, so all servers get one hash."""
    concepts = _site_concepts(base.catalogue, taught_signs(archive.log))
    if concepts == base.catalogue.concepts or base.description.format < FORMAT:
        return base
    description, network = bundle.with_concepts(base.description, base.network, concepts)
    parts = description.model_copy(update={"parent": base.hash}), network, base.folder
    if kept := kept_model(archive.folder, bundle.hash_beside_encoder(*parts)):  # so a start needs no free space
        return kept
    with archive.scratch.folder() as scratch:
        bundle.save_beside_encoder(scratch / "bundle", *parts)
        return Model(keep_model(Model(scratch / "bundle"), archive.folder))


def _log_version(archive: Archive, user: str, sign: TaughtSign, last_seen: int | None) -> None:
    with archive.database.writing() as connection:
        if connection.scalar(LAST_TEACHING) != last_seen:
            raise Stale(_CHANGED)
        archive.log.append_in(connection, Entry(user, Action.TEACH_SIGN, detail=sign))


def _checked(base: Model, others: Mapping[str, TaughtSign], sign: TaughtSign) -> TaughtSign:
    """With the parent that its name implies."""
    catalogue = base.catalogue
    if base.description.format < FORMAT:
        raise HilumError("This site's model is of an earlier format, and cannot take a new sign.")
    if sum(not each.withdrawn for each in others.values()) >= MOST_SIGNS:
        raise HilumError(f"A site can teach {MOST_SIGNS} signs at most. Withdraw one first.")
    for diagnosis in sign.links:
        catalogue.diagnosis_index(diagnosis)
    without = _site_concepts(catalogue, {**others, sign.id: sign.model_copy(update={"withdrawn": True})})
    vocabulary = Vocabulary(catalogue.with_concepts(without))
    sign = sign.model_copy(update={"parent": implied_by_name(vocabulary, sign.name)})
    if opposed := _opposed(sign, without):
        implied, diagnosis = vocabulary.sign(sign.parent or "").name, vocabulary.diagnoses[min(opposed)].name
        raise HilumError(f"Its name implies “{implied}”, which moves “{diagnosis}” the other way.")
    changed = catalogue.with_concepts(_site_concepts(catalogue, {**others, sign.id: sign}))
    check_readable(changed, changed.concepts[changed.concept_index(sign.id)])
    return sign


def teach_sign(
    archive: Archive,
    base: Model,
    user: str,
    name: str,
    definition: str,
    links: Mapping[str, Literal[1, -1]],
    replaces: tuple[str, int] | None = None,
) -> TaughtSign:
    """Log a new sign, or the next version of the one whose id and version are in `replaces`."""
    ((last_seen,),) = archive.database.fetch(LAST_TEACHING)
    taught = taught_signs(archive.log)
    sign_id = replaces[0] if replaces else identifier(name)
    earlier = taught.pop(sign_id, None)
    version = earlier.version if earlier else 0
    asked = {"name": name[:1].upper() + name[1:], "definition": definition, "links": dict(links)}
    if earlier and not earlier.withdrawn:
        if earlier.model_dump(include=set(asked)) == asked:  # a double click
            return earlier
        if not replaces:
            raise HilumError(f"This site has already taught {earlier.name}. Choose it in the list to change it.")
    if replaces and (earlier is None or replaces[1] != version):
        raise Stale(_CHANGED)
    sign = _checked(base, taught, TaughtSign.model_validate(asked | {"id": sign_id, "version": version + 1}))
    keep_model(base, archive.folder)  # readings that are open with it must still find it
    _log_version(archive, user, sign, last_seen)
    return sign


def withdraw_sign(archive: Archive, user: str, sign_id: str) -> None:
    """Findings of it stay in the readings that have them."""
    ((last_seen,),) = archive.database.fetch(LAST_TEACHING)
    if (sign := taught_signs(archive.log).get(sign_id)) is None:
        raise HilumError("This site has taught no such sign.")
    if not sign.withdrawn:
        _log_version(archive, user, sign.model_copy(update={"version": sign.version + 1, "withdrawn": True}), last_seen)
