"""Why the model says what it says: the attention that made each diagnosis, in numbers and in a sentence."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor

from core.documents import Document
from core.inference.edits import Edits, Setting, Side, Values
from core.inference.evidence import glow_of, sees
from core.inference.outcome import SEEN, reason
from core.inference.place_words import place_words, side_of
from core.inference.triage import CRITICAL
from core.model.corrections import Corrections
from core.model.model import Model, expected_change
from core.model.places import ZONES

_WORTH_DRAWING = 0.02  # of a diagnosis's attention
_WORTH_NAMING = 0.15
_NAMED = 3  # signs in a sentence
_NOTICEABLE = 0.01  # a change of a sign or a diagnosis
_PATHS = 4
_SUGGESTIONS, _CANDIDATES = 3, 12


class Reason(Document):
    """One edge of the graph."""

    sign: str
    share: float
    lowers: bool


class Grounds(Document):
    """What one diagnosis rests on."""

    reasons: list[Reason]  # the largest share first
    nodes: list[str]  # the signs for the graph, in the order in which they deserve room
    sentence: str
    brightness: float
    glow: Values  # how much of each sign's map shows where the diagnosis is
    zones: Values  # its share in each lung zone; empty if it rests on no sign with a place


class CorrectionPath(Document):
    """The signs that one edit moves, measured on its own against the unedited model."""

    sign: str
    followed: Values


class Explanation(Document):
    grounds: dict[str, Grounds]  # by diagnosis
    present: list[str]  # the signs that the model, the reader or an inference holds may be there
    places: dict[str, str]  # by sign, in words, where the model sees it or the reader has placed it
    sides: dict[str, Side]  # by sign, where the model sees it
    paths: list[CorrectionPath]
    check_next: list[str]


def percent(probability: float) -> str:
    return "under 1%" if probability < 0.005 else "over 99%" if probability >= 0.995 else f"{probability:.0%}"


class Explainer:
    """One study, under one set of edits."""

    def __init__(self, model: Model, model_signs: Values, edits: Edits) -> None:
        self.model, self.model_signs, self.edits, self.ids = model, model_signs, edits, model.catalogue.concept_ids
        self.context, self.reasoning = reason(model, model_signs, edits)
        (self.shares,) = model.reasoner.shares(self.context, self.reasoning)
        self.values: list[float] = self.reasoning.signs.values[0].tolist()
        self.diagnoses: list[float] = self.reasoning.diagnoses[0].tolist()
        self._places: list[list[float]] = self.reasoning.signs.places[0].tolist()
        self._placed_by_reader: list[bool] = self.reasoning.corrections.zones[0].any(-1).tolist()
        self._every_sign = torch.arange(len(self.ids))

    def attention(self) -> dict[str, Values]:
        """Each diagnosis's share for every sign that has one."""
        return {
            diagnosis: {self.ids[sign]: round(abs(share), 6) for sign, share in enumerate(row) if share}
            for diagnosis, row in zip(self.model.catalogue.diagnosis_ids, self.shares.tolist(), strict=True)
        }

    def by_zone(self) -> dict[str, Values]:
        """Each focal sign's value in each lung zone."""
        rows = self.reasoning.signs.by_zone()[0].double().round(decimals=6).tolist()
        concepts = zip(self.model.catalogue.concepts, rows, strict=True)
        return {concept.id: dict(zip(ZONES, row, strict=True)) for concept, row in concepts if concept.focal}

    def _model_sees(self, sign: int) -> bool:
        return sees(self.model, self.ids[sign], self.model_signs[self.ids[sign]])

    def _is_there(self, sign: int) -> bool:
        """Whether the model, the reader or an inference from the reader's word holds that the sign may be present."""
        edit = self.edits.get(self.ids[sign])
        if self.values[sign] < SEEN or (edit and edit.setting is Setting.CANNOT_ASSESS):
            return False
        return self._model_sees(sign) or self.values[sign] > self.model_signs[self.ids[sign]] + _NOTICEABLE

    def _zone_shares(self, sign: int) -> list[float]:
        """Empty where nobody has seen the sign anywhere in particular."""
        is_placed = self._placed_by_reader[sign] or (self._model_sees(sign) and self._is_there(sign))
        return self._places[sign] if is_placed and self._is_focal(sign) else []

    def _is_focal(self, sign: int) -> bool:
        return self.model.catalogue.concepts[sign].focal

    def _model_side(self, sign: int) -> Side:
        return side_of(self.context.signs.places[0, sign].tolist())

    def _place(self, sign: int) -> str:
        """A reader who names only a side has said nothing of the level."""
        shares = self._zone_shares(sign)
        with_level = not self._placed_by_reader[sign] or bool(self.edits[self.ids[sign]].places)
        return place_words(shares, with_level) if shares else ""

    def _has_map(self, sign: int) -> bool:
        """The model's map is no evidence for a sign that the reader has put on the other side."""
        moved = self._placed_by_reader[sign] and side_of(self._zone_shares(sign)) != self._model_side(sign)
        return self._model_sees(sign) and self._is_there(sign) and not moved

    def _named(self, signs: Sequence[int]) -> str:
        names = [self.model.catalogue.concepts[sign].name for sign in signs]
        return "; ".join(", ".join(filter(None, pair)) for pair in zip(names, map(self._place, signs), strict=True))

    def _sentence(self, edges: dict[int, float], main: list[int], without: float) -> str:
        against = [sign for sign, share in edges.items() if -share >= _WORTH_NAMING and self._is_there(sign)]
        top = max(edges, key=edges.__getitem__)
        if main:
            sentence = f"{self._named(main)}. Without {'them' if len(main) > 1 else 'it'}: {percent(without)}."
        elif self.values[top] == 0:
            sentence = f"You ruled out: {self._named([top])}."
        else:
            sentence = f"No sign of it stands out. It rests most on: {self._named([top])}."
        return f"{sentence} Against it: {self._named(against)}." if against else sentence

    def _zones(self, edges: dict[int, float]) -> Values:
        placed = [(share, self._zone_shares(sign)) for sign, share in edges.items() if share > 0]
        sums = [sum(share * zones[zone] for share, zones in placed if zones) for zone in range(len(ZONES))]
        return {zone: round(part / sum(sums), 3) for zone, part in zip(ZONES, sums, strict=True)} if any(sums) else {}

    def _edges(self, diagnoses: list[int]) -> list[dict[int, float]]:
        """For each diagnosis, the shares that are worth drawing, by sign. The largest comes first, and always is."""
        shares = self.shares[diagnoses]
        signs = shares.abs().topk(min(len(self.ids), round(1 / _WORTH_DRAWING))).indices
        return [
            {sign: share for sign, share in zip(*row, strict=True) if abs(share) >= _WORTH_DRAWING or sign == row[0][0]}
            for row in zip(signs.tolist(), shares.gather(1, signs).tolist(), strict=True)
        ]

    def _main_signs(self, edges: dict[int, float]) -> list[int]:
        there = [sign for sign, share in edges.items() if share > 0 and self._is_there(sign)]
        return [sign for sign in there if edges[sign] >= _WORTH_NAMING][:_NAMED]

    def _nodes(self, diagnosis: int, edges: dict[int, float]) -> list[str]:
        """The largest share, the corrections that bear on it, and the other shares.

        A denied sign has no share, but stays if the model saw it, so that a second click can give it back.
        """
        edited = [index for name in self.edits if (index := self.model.catalogue.concept_indices.get(name)) is not None]
        links = self.model.reasoner.links[diagnosis]
        corrected = [sign for sign in edited if links[sign] and (self.values[sign] or self._model_sees(sign))]
        return [self.ids[sign] for sign in dict.fromkeys([next(iter(edges)), *corrected, *edges])]

    def _what_ifs(self, *batches: Corrections) -> list[tuple[Tensor, Tensor]]:
        """The signs and the diagnoses under each batch. One pass costs hardly more for many rows than for one."""
        reasoning, sizes = (
            self.model.reasoner(self.context, Corrections.cat(list(batches))),
            [len(b.values) for b in batches],
        )
        return list(zip(reasoning.signs.values.split(sizes), reasoning.diagnoses.split(sizes), strict=True))

    def _without(self, main: Sequence[list[int]]) -> Corrections:
        """A row for each list, in which its signs are denied."""
        denied = torch.zeros(len(main), len(self.ids), dtype=torch.bool)
        denied[[row for row, signs in enumerate(main) for _ in signs], [sign for signs in main for sign in signs]] = (
            True
        )
        return self.reasoning.corrections.also(denied, 0.0)

    def _grounds(self, column: int, edges: dict[int, float], main: list[int], without: float) -> Grounds:
        return Grounds(
            reasons=[
                Reason(sign=self.ids[sign], share=round(abs(share), 4), lowers=share < 0)
                for sign, share in edges.items()
            ],
            nodes=self._nodes(column, edges),
            brightness=glow_of(self.diagnoses[column]),
            sentence=self._sentence(edges, main, without),
            glow={self.ids[sign]: round(s, 3) for sign, s in edges.items() if s > 0 and self._has_map(sign)},
            zones=self._zones(edges),
        )

    def _paths(self, edited: Tensor, signs_after: Tensor) -> list[CorrectionPath]:
        """Of the edits that move other signs most. `signs_after` has a row for each edit alone."""
        changes = (signs_after - self.context.signs.values) * self.reasoning.corrections.values[0].isnan()
        return [
            CorrectionPath(
                sign=self.ids[edited[row]],
                followed={self.ids[sign]: round(float(changes[row, sign]), 4) for sign in _largest(changes[row])},
            )
            for row in _largest(changes.abs().amax(1))
        ]

    def _critical_signs(self) -> list[int]:
        """The signs that settle the flagged critical findings, most urgent first."""
        catalogue, skills = self.model.catalogue, self.model.description.validation.diagnoses
        flagged = [
            diagnosis
            for diagnosis, probability in zip(catalogue.diagnoses, self.diagnoses, strict=True)
            if diagnosis.urgency >= CRITICAL and skills[diagnosis.id].flag(probability)
        ]
        return [
            sign
            for diagnosis in sorted(flagged, key=lambda each: -each.urgency)
            for sign, concept in enumerate(catalogue.concepts)
            if concept.settles(diagnosis.id)
        ]

    def _is_open(self) -> Tensor:
        (values,) = self.reasoning.signs.values
        return self.reasoning.corrections.values[0].isnan() & (values > 0) & (values < 1)

    def _worth_asking(self) -> Tensor:
        """The likeliest candidates for `_check_next`, since trying every sign would slow a click."""
        (values,) = self.reasoning.signs.values
        promise = values * (1 - values) * self.model.reasoner.links.any(0) * self._is_open()
        return promise.topk(min(_CANDIDATES, len(promise))).indices

    def _check_next(self, candidates: Tensor, effects: Tensor) -> list[str]:
        """The signs whose answer is expected to move the diagnoses most."""
        worth = expected_change(self.reasoning.signs.values[0, candidates], self.reasoning.diagnoses[0], effects)
        ranked = dict.fromkeys([*self._critical_signs(), *candidates[worth.argsort(descending=True)].tolist()])
        is_open = self._is_open().tolist()
        return [self.ids[sign] for sign in ranked if is_open[sign]][:_SUGGESTIONS]

    def grounds(self, diagnoses: Collection[str]) -> dict[str, Grounds]:
        return self.explanation(diagnoses).grounds

    def explanation(self, diagnoses: Collection[str]) -> Explanation:
        corrections, candidates = self.reasoning.corrections, self._worth_asking()
        columns = {name: self.model.catalogue.diagnosis_index(name) for name in diagnoses}
        edges = self._edges(list(columns.values()))
        main, edited = list(map(self._main_signs, edges)), self._every_sign[~corrections.values[0].isnan()]
        asked = candidates[:, None] == self._every_sign
        (_, without), (alone, _), (_, if_present), (_, if_absent) = self._what_ifs(
            self._without(main),
            corrections.only(edited[:, None] == self._every_sign),
            corrections.also(asked, 1.0),
            corrections.also(asked, 0.0),
        )
        rows = zip(columns.items(), edges, main, without.tolist(), strict=True)
        there = [sign for sign, value in enumerate(self.values) if value >= SEEN and self._is_there(sign)]
        focal = list(filter(self._is_focal, there))
        return Explanation(
            grounds={
                name: self._grounds(column, drawn, named, after[column]) for (name, column), drawn, named, after in rows
            },
            present=[self.ids[sign] for sign in there],
            places={self.ids[sign]: place for sign in focal if (place := self._place(sign))},
            sides={self.ids[sign]: self._model_side(sign) for sign in focal if self._model_sees(sign)},
            paths=self._paths(edited, alone),
            check_next=self._check_next(candidates, torch.stack([if_present, if_absent], dim=1)),
        )


def _largest(changes: Tensor) -> list[int]:
    sizes, places = changes.abs().topk(min(_PATHS, len(changes)))
    return places[sizes >= _NOTICEABLE].tolist()
