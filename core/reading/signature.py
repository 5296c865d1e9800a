"""What a signature records."""

from core.audit.details import Signature, SignedDiagnosis, SignedSign
from core.inference.outcome import infer
from core.model.model import Model
from core.reading.state import Reading


def _in_words(identifier: str) -> str:
    return identifier.replace("_", " ").capitalize()


def describe_reading(model: Model, reading: Reading) -> Signature:
    """What the reader said under an earlier model is included, also where this one has no such sign or diagnosis."""
    catalogue, skills = model.catalogue, model.description.validation.diagnoses
    diagnoses = {each.id: each.name for each in catalogue.diagnoses}
    diagnoses |= {name: _in_words(name) for name in reading.findings if name not in diagnoses}
    signs = {each.id: each.name for each in catalogue.concepts}
    signs |= {name: _in_words(name) for name in reading.edits if name not in signs}
    return Signature(
        images=[film.sha256 for film in reading.films if not film.refusal],
        shown=reading.hashes,
        model_name=model.description.name,
        not_looked_for=list(catalogue.not_looked_for),
        model_flags={**infer(model, reading.model_concepts, {}).flags},
        inferred=reading.inferred,
        diagnoses=[
            SignedDiagnosis(
                id=each,
                name=name,
                finding=reading.findings.get(each),
                model=reading.model_diagnoses.get(each),
                current=reading.diagnoses.get(each),
                threshold=skills[each].threshold if each in skills and skills[each].assessed else None,
            )
            for each, name in diagnoses.items()
        ],
        signs=[
            SignedSign(id=each, name=name, setting=edit.setting, value=edit.value, side=edit.side)
            for each, name in signs.items()
            if (edit := reading.edits.get(each))
        ],
    )
