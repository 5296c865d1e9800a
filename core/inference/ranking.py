"""The order in which a reader meets the diagnoses, and which flags rest on the same opacity."""

from core.inference.edits import Values
from core.inference.explain import Grounds
from core.model.description import Flag
from core.model.model import Model

_SAME_PLACE = 0.5  # the share of their zones that two diagnoses have in common


def ranked(model: Model, diagnoses: Values) -> list[str]:
    """Likely flags, then possible ones by how much they matter, then the rest, and last those that show no number."""
    skills = model.description.validation.diagnoses

    def prominence(name: str) -> tuple[int, float]:
        skill, probability = skills[name], diagnoses[name]
        if flag := skill.flag(probability):
            worth = model.catalogue.diagnoses[model.catalogue.diagnosis_index(name)].worth
            return 3 if flag is Flag.LIKELY else 2, probability * worth
        return (1, probability) if skill.assessed else (0, 0)

    return sorted(model.catalogue.diagnosis_ids, key=prominence, reverse=True)


def _overlap(one: Grounds, other: Grounds) -> float:
    return sum(min(share, other.zones.get(zone, 0)) for zone, share in one.zones.items())


def same_opacity(model: Model, flagged: list[str], grounds: dict[str, Grounds]) -> dict[str, list[str]]:
    """By the first of each group, the later flags that lie in the same zones. `flagged` is in order."""
    opacities = {diagnosis.id for diagnosis in model.catalogue.diagnoses if diagnosis.opacity}
    groups: dict[str, list[str]] = {}
    for name in (name for name in flagged if name in opacities):
        leader = next((first for first in groups if _overlap(grounds[first], grounds[name]) >= _SAME_PLACE), None)
        if leader:
            groups[leader].append(name)
        else:
            groups[name] = []
    return {leader: others for leader, others in groups.items() if others}
