"""A model's catalogue and validation figures."""

from core.documents import Document
from core.inference.triage import CRITICAL
from core.model.description import Skill
from core.model.model import Model


class SignInfo(Document):
    id: str
    name: str
    group: str
    definition: str
    synonyms: list[str]
    links: dict[str, int]
    defines: str | None
    parent: str | None
    reader_only: bool
    skill: Skill


class DiagnosisInfo(Document):
    id: str
    name: str
    critical: bool
    skill: Skill


class ModelView(Document):
    name: str
    hash: str
    validation: str
    question: list[str]
    not_looked_for: list[str]
    signs: list[SignInfo]
    diagnoses: list[DiagnosisInfo]


def model_view(model: Model) -> ModelView:
    catalogue, validation = model.catalogue, model.description.validation
    return ModelView(
        name=model.description.name,
        hash=model.hash,
        validation=validation.method,
        question=catalogue.question.split(),
        not_looked_for=list(catalogue.not_looked_for),
        signs=[
            SignInfo(
                **each.model_dump(include=set(SignInfo.model_fields) - {"links"}),
                links=dict(catalogue.links_of(each)),
                skill=validation.concepts[each.id],
            )
            for each in catalogue.concepts
        ],
        diagnoses=[
            DiagnosisInfo(id=d.id, name=d.name, critical=d.urgency >= CRITICAL, skill=validation.diagnoses[d.id])
            for d in catalogue.diagnoses
        ],
    )
