"""Where on a film each sign's evidence lies: over its patches, and over the six zones of that patient's lungs."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from core.catalogue import Catalogue
from core.model.anatomy import Anatomy
from core.model.framing import Crop

SIDES, LEVELS = ("right", "left"), ("upper", "middle", "lower")  # the patient's right is the picture's left
ZONES = tuple(f"{side}_{level}" for side in SIDES for level in LEVELS)
# The catalogue's positions and regions are those of a film whose lungs lie here.
TYPICAL = Anatomy(Crop(0.125, 0.11, 0.875, 0.8), 0.5)
ZONE_CENTRES = torch.tensor([(x, y) for x in (0.29, 0.71) for y in (0.22, 0.45, 0.68)])
_AIR = 0.2  # patches darker than this rank that reach the film's edge lie outside the patient


class Layout(NamedTuple):
    """How the patient lies on one film's patches."""

    body: Tensor  # (grid, grid), False for the air beside the patient
    thorax: Tensor  # the same, for the rib cage
    anatomy: Anatomy | None


def body_of(pixels: Tensor, grid: int) -> Tensor:
    """All patches but the dark ones with nothing brighter between them and the left or right edge."""
    shades = nn.functional.adaptive_avg_pool2d(pixels[:1], grid).flatten()
    dark = (shades.argsort().argsort() < _AIR * (len(shades) - 1)).view(grid, grid).int()
    return ~(dark.cumprod(1) | dark.flip(1).cumprod(1).flip(1)).bool()


def _centres(grid: int) -> Tensor:
    return (torch.arange(grid) + 0.5) / grid


def zone_weights(anatomy: Anatomy | None, grid: int) -> Tensor:
    """(zones, grid, grid): the share of each patch that lies in each zone. The outer zones reach the film's edges."""
    lungs, midline, *_ = anatomy or TYPICAL
    centres, third = _centres(grid), (lungs.bottom - lungs.top) / 3

    def before(line: float) -> Tensor:
        return ((line - centres) * grid + 0.5).clamp(0, 1)

    right, upper, not_lower = before(midline), before(lungs.top + third), before(lungs.top + 2 * third)
    sides, levels = torch.stack([right, 1 - right]), torch.stack([upper, not_lower - upper, 1 - not_lower])
    return (levels[None, :, :, None] * sides[:, None, None, :]).flatten(0, 1)


class Regions:
    """Keeps each sign's evidence on a frontal film to the anatomy in which it can lie."""

    def __init__(self, catalogue: Catalogue) -> None:
        anywhere = (-1.0, -1.0, 2.0, 2.0)
        self.bounds = torch.tensor([catalogue.regions.get(each.region or "", anywhere) for each in catalogue.concepts])
        self.focal = torch.tensor([each.focal for each in catalogue.concepts])[:, None, None]
        self.for_chests = catalogue.domain == "chest"

    def _in_region(self, anatomy: Anatomy | None, grid: int) -> Tensor:
        lungs, typical = (anatomy or TYPICAL).lungs, TYPICAL.lungs
        x = typical.left + (_centres(grid) - lungs.left) * (typical.right - typical.left) / (lungs.right - lungs.left)
        y = typical.top + (_centres(grid) - lungs.top) * (typical.bottom - typical.top) / (lungs.bottom - lungs.top)
        left, top, right, bottom = self.bounds.T[..., None, None]
        return (left <= x) & (x <= right) & (top <= y[:, None]) & (y[:, None] <= bottom)

    def allowed(self, layout: Layout) -> Tensor:
        """(signs, grid, grid). A limit that would leave a sign no patch at all is ignored."""
        grid = len(layout.body)
        limits = [self._in_region(layout.anatomy, grid), layout.thorax | ~self.focal]
        allowed = torch.ones(len(self.bounds), grid, grid, dtype=torch.bool)
        for limit in [*limits, layout.body] if self.for_chests else limits:
            narrowed = allowed & limit
            allowed = narrowed.where(narrowed.any(dim=(1, 2), keepdim=True), allowed)
        return allowed

    def patch_shares(self, scores: Tensor, layout: Layout) -> Tensor:
        """From the head's patch scores to each patch's share of the sign. Both are (signs, grid, grid)."""
        return scores.masked_fill(~self.allowed(layout), -torch.inf).flatten(1).softmax(1).view_as(scores)

    def zone_shares(self, scores: Tensor, layout: Layout) -> Tensor:
        """(signs, zones). A sign that is not focal is spread evenly."""
        weights = zone_weights(layout.anatomy, len(layout.body))
        shares = self.patch_shares(scores, layout).flatten(1) @ weights.flatten(1).T
        return shares.where(self.focal[:, 0], 1 / len(ZONES))
