"""What a reader's word on some signs says about the others: exact logic, and pushes along the catalogue's relations.

Every step here rises with each corrected value, whatever the weights, so no toggle can go the wrong way.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softshrink

from core.catalogue import Catalogue
from core.model.places import LEVELS, SIDES

# A defining sign that is set decides all but this share of its diagnosis.
_LEFT_TO_THE_MODEL = 0.02
_NEGLIGIBLE_PUSH = 0.1  # in logits; a sign that is pushed less keeps the model's value
_CAP = 12.0  # in logits, on the sum of the pushes that one sign takes
_TINY = 1e-6
_EVERY_ZONE = 0.02  # added to the model's shares, so that a reader can name a zone in which it saw nothing
# Log weights for (present, absent) x (defining, other) targets, on the three `_grounds`.
_START = torch.tensor([[[0.35, 0.3, 0.2], [0.15, 0.15, 0.1]], [[0.4, 0.1, 0.2], [0.3, 0.1, 0.2]]]).log()


def link_signs(catalogue: Catalogue, inherited: bool = False) -> Tensor:
    """(diagnoses, concepts), holding 1, -1 or 0. An inherited link has no weight: it acts through the parent."""
    signs = torch.zeros(len(catalogue.diagnoses), len(catalogue.concepts))
    for concept, diagnosis, sign in catalogue.links(inherited):
        signs[diagnosis, concept] = sign
    return signs


class Corrections(NamedTuple):
    """What a reader has said of each sign. The first two are (..., signs)."""

    values: Tensor  # NaN where the reader said nothing
    firm: Tensor  # False for "cannot assess", which withholds the model's value and claims nothing
    zones: Tensor  # (..., signs, zones): where a present sign was said to be, or all False

    @classmethod
    def of(cls, values: Tensor) -> "Corrections":
        nowhere = torch.zeros(*values.shape, len(SIDES) * len(LEVELS), dtype=torch.bool)
        return cls(values, ~values.isnan(), nowhere)

    @classmethod
    def none(cls, like: Tensor) -> "Corrections":
        return cls.of(torch.full_like(like, torch.nan))

    @classmethod
    def cat(cls, batches: "list[Corrections]") -> "Corrections":
        return cls(*map(torch.cat, zip(*batches, strict=True)))

    def take(self, rows: Tensor | slice | None) -> "Corrections":
        return Corrections(*(part[rows] for part in self))

    def also(self, chosen: Tensor, value: Tensor | float) -> "Corrections":
        """One row for each row of the mask `chosen`, in which those signs are set to `value` too."""
        values = torch.where(chosen, value, self.values)
        return Corrections(values, self.firm | chosen, self.zones & (values == 1)[..., None])

    def only(self, chosen: Tensor) -> "Corrections":
        """One row for each row of the mask `chosen`, in which only those signs keep their correction."""
        return Corrections(self.values.where(chosen, torch.nan), self.firm & chosen, self.zones & chosen[..., None])

    def placed(self, places: Tensor) -> Tensor:
        """The model's shares by zone, kept to the reader's zones where there are any. Two sides count alike."""
        by_side = ((places + _EVERY_ZONE) * self.zones).unflatten(-1, (len(SIDES), len(LEVELS)))
        stated = normalize(normalize(by_side, p=1, dim=-1).flatten(-2), p=1, dim=-1)
        return stated.where(self.zones.any(-1, keepdim=True), places)


class Logic(nn.Module):
    """Grades, their parents, and the signs that restate a diagnosis."""

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        ids, concepts = catalogue.concept_ids, catalogue.concepts
        defining = [[concept.defines == name for concept in concepts] for name in catalogue.diagnosis_ids]
        self.parents = nn.Buffer(torch.tensor([ids.index(c.parent or c.id) for c in concepts]), persistent=False)
        self.defining = nn.Buffer(torch.tensor(defining).float(), persistent=False)

    def least(self, corrections: Corrections) -> Tensor:
        """Each sign is at least what the reader said of it, or of one of its grades."""
        said = corrections.values.nan_to_num() * corrections.firm
        return said.scatter_reduce(-1, self.parents.expand_as(said), said, "amax")

    def graded(self, values: Tensor) -> Tensor:
        """No grade is likelier than its parent."""
        return values.minimum(values[..., self.parents])

    def settle(self, values: Tensor, corrections: Corrections) -> Tensor:
        said = ~corrections.values.isnan()
        values = torch.where(said, corrections.values.nan_to_num(), values.maximum(self.least(corrections)))
        return torch.where(said, values, self.graded(values))

    def decided(self, corrections: Corrections) -> Tensor:
        """(..., diagnoses, signs): the share of a diagnosis that its restating sign decides, once set or implied."""
        said = corrections.firm | (self.least(corrections) == 1)
        return (1 - _LEFT_TO_THE_MODEL) * self.defining * said[..., None, :]

    def pin(self, diagnoses: Tensor, corrections: Corrections) -> Tensor:
        said = (corrections.values.nan_to_num() * corrections.firm) @ self.defining.T
        firm, least = corrections.firm.float() @ self.defining.T > 0, self.least(corrections) @ self.defining.T
        pinned, implied = (value.lerp(diagnoses, _LEFT_TO_THE_MODEL) for value in (said, least))
        return torch.where(firm, pinned, diagnoses.maximum(implied))


def relations(catalogue: Catalogue) -> Tensor:
    """(concepts, concepts): the direction in which setting one sign may move another, or 0.

    Two signs are related by the diagnoses that both are linked to. A sign drags its parent or grades along, so a
    relation is dropped if any diagnosis of the two families would then move against a link. A sign that restates a
    diagnosis follows only that diagnosis's signs: pleural fluid supports edema, but does not enlarge the heart. A link
    that adapting found relates no signs, because no push was fitted for it.
    """
    signs, logic = link_signs(catalogue), Logic(catalogue)
    parents, defining = logic.parents, logic.defining
    family = (parents[:, None] == parents).float()
    raises, lowers = ((signs * direction > 0).float() @ family for direction in (1, -1))
    alike, opposed = raises.T @ raises + lowers.T @ lowers > 0, raises.T @ lowers + lowers.T @ raises > 0
    learned = torch.tensor([[name in c.learned_links for c in catalogue.concepts] for name in catalogue.diagnosis_ids])
    stated = signs.abs() * ~learned
    shares_a_diagnosis = stated.T @ torch.where(defining.any(0), defining, stated) > 0
    predicted = torch.tensor([concept.is_learned for concept in catalogue.concepts])
    return (alike.float() - opposed.float()) * shares_a_diagnosis * predicted * (1 - torch.eye(len(parents)))


class Pushers(NamedTuple):
    """The corrected signs that push others, one row each."""

    study: Tensor
    concept: Tensor
    present: Tensor  # whether the correction lies above the model's value
    share: Tensor  # of the way from the model's value to 1, or to 0


class Pushes(nn.Module):
    """How far one correction moves each related sign."""

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        count = len(catalogue.concepts)
        self.relations = nn.Buffer(relations(catalogue), persistent=False)
        self.kinds = nn.Buffer(torch.tensor([int(not c.defines) for c in catalogue.concepts]), persistent=False)
        self.shared = nn.Parameter(_START.clone())
        # Log factors for present and absent. Training shrinks them to zero, so that rare signs follow `shared`.
        self.by_source = nn.Parameter(torch.zeros(2, count))
        self.by_target = nn.Parameter(torch.zeros(2, count))
        self.by_pair = nn.Parameter(torch.zeros(2, count, count))

    def pushers(self, model_values: Tensor, corrections: Corrections, least: Tensor) -> Pushers:
        stated = torch.where(corrections.firm, corrections.values.nan_to_num(), model_values.maximum(least))
        study, concept = ((stated != model_values) & self.relations.any(1)).nonzero().T
        before, after = model_values[study, concept], stated[study, concept]
        present = after > before
        return Pushers(study, concept, present, (after - before).abs() / torch.where(present, 1 - before, before))

    def forward(self, model_values: Tensor, pushers: Pushers) -> Tensor:
        """(pushers, concepts), in logits."""
        absent, source = (~pushers.present).long(), pushers.concept
        values = model_values[pushers.study]
        own = values.gather(1, source[:, None])
        own = torch.where(pushers.present[:, None], own, 1 - own)
        direction = self.relations[source] * (1 - 2 * absent[:, None])
        grounds = _grounds(own, torch.where(direction > 0, values, 1 - values))
        size = (self.shared[absent][:, self.kinds].exp() * grounds).sum(-1)
        factor = self.by_source[absent, source, None] + self.by_target[absent] + self.by_pair[absent, source]
        return direction * pushers.share[:, None] * size * factor.exp()


def _grounds(source: Tensor, target: Tensor) -> Tensor:
    """From the model's belief in the correction, and in what follows from it.

    A correction counts for more the more it surprises the model, and most where the model missed both.
    """
    surprise, doubt = -(source + 1e-3).clamp(max=1).log(), 1 - source
    missed = -(surprise / 3).tanh() * (target + 1e-4).clamp(max=1).log()
    return torch.stack(torch.broadcast_tensors(surprise, missed, doubt), -1)


def pushed(model_values: Tensor, studies: Tensor, pushes: Tensor) -> Tensor:
    """Signs of one diagnosis come together, so a second one adds less than the first: pushes add as squares."""
    up, down = (
        (torch.zeros_like(model_values).index_add(0, studies, part.relu().square()) + _TINY).sqrt()
        for part in (pushes, -pushes)
    )
    total = softshrink(_CAP * ((up - down) / _CAP).tanh(), _NEGLIGIBLE_PUSH)
    moved = model_values * total.exp() / (1 + model_values * total.expm1())
    return torch.where(total == 0, model_values, moved.clamp(_TINY, 1 - _TINY))
