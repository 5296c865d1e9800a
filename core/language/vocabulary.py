"""All that a reader can say under one catalogue, and what each finding implies."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from weakref import WeakKeyDictionary

from core.catalogue import Catalogue, Concept
from core.errors import HilumError
from core.findings import Finding, State, consolidated
from core.inference.triage import CRITICAL
from core.language.report_wording import Definition, Kind, SignDescription, reader_signs, report_wording
from core.language.sign_phrases import SignPhrases
from core.model.model import Model

MODERATE = 2  # its place on a scale
ABOVE_CARINA = re.compile(r"(\d{1,2}(?:\.\d)?) cm above the carina")
_LINES = "line_or_tube"
_of_models: WeakKeyDictionary[Model, "Vocabulary"] = WeakKeyDictionary()


def _with_reader_signs(catalogue: Catalogue) -> Catalogue:
    """A diagnosis that no sign restates becomes a sign of its own, so that it too can be a finding."""
    restated = {sign.defines or sign.rule.entailed_by for sign in catalogue.concepts}
    added = [
        Concept(id=each.id, name=each.name, group="Diagnoses", defines=each.id, reader_only=True)
        for each in catalogue.diagnoses
        if each.id not in restated
    ]
    added += reader_signs() if catalogue.domain == "chest" else ()
    signs = {sign.id: sign for sign in catalogue.concepts}
    for sign in added:
        own_id = f"{sign.id}_diagnosis" if sign.defines and sign.id in signs else sign.id
        signs.setdefault(own_id, sign.model_copy(update={"id": own_id}))
    fields = {name: getattr(catalogue, name) for name in Catalogue.model_fields}
    return Catalogue.model_construct(None, **fields | {"concepts": tuple(signs.values())})


class Vocabulary:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        whole, wording = _with_reader_signs(catalogue), report_wording()
        self.phrases = SignPhrases(whole)
        self.signs = {sign.id: sign for sign in whole.concepts}
        self.order = {name: place for place, name in enumerate(self.signs)}
        self.diagnoses = {each.id: each for each in catalogue.diagnoses}
        self.restates = {s.id: name for s in whole.concepts if (name := s.defines or s.rule.entailed_by)}
        self.sign_of = {diagnosis: sign for sign, diagnosis in reversed(self.restates.items())}
        own = self.phrases.own_ids
        self._own_ids = self.sign_of | own
        self._descriptions = {own[name]: each for name, each in wording.signs.items() if name in own}
        self._kinds = {own[name]: kinds for name, kinds in wording.kinds.items() if name in own}
        self.definitions = {
            name: each.means.model_copy(update={"of": tuple(own[sign] for sign in each.means.of if sign in own)})
            for name, each in self._descriptions.items()
            if each.means and each.means.of[0] in own
        }
        self.opposites = [(own[one], own[other]) for one, other in wording.opposites if one in own and other in own]
        self.alarms = {own[name]: re.compile(words, re.I) for name, words in wording.alarms.items() if name in own}
        self.implied = lru_cache(maxsize=4096)(self._implied)

    @staticmethod
    def of(model: Model) -> "Vocabulary":
        if model not in _of_models:
            _of_models[model] = Vocabulary(model.catalogue)
        return _of_models[model]

    def own_id(self, name: str) -> str:
        """This catalogue's id for a sign that another catalogue named, or for the sign that restates a diagnosis."""
        return self._own_ids.get(name, name)

    def sign(self, name: str) -> Concept:
        """A sign that only an earlier model had is known by its id alone."""
        return self.signs.get(name) or Concept(id=name, name=name.replace("_", " ").capitalize())

    def description(self, sign: str) -> SignDescription:
        return self._descriptions.get(sign) or SignDescription()

    def places(self, sign: str) -> Sequence[str]:
        return report_wording().regions.get(self.description(sign).region, ())

    def scale(self, sign: str) -> Sequence[str]:
        return report_wording().scales.get(self.description(sign).scale, ())

    def ages(self, sign: str) -> Sequence[str]:
        """An old pneumothorax is history, but an old fracture is still there."""
        return ("acute", "chronic", "old") if self.phrases.wording(sign).lasting else ("acute", "chronic")

    def kinds(self, sign: str) -> dict[str, Kind]:
        return self._kinds.get(sign, {})

    def has_tip(self, sign: str) -> bool:
        return sign == self.own_id(_LINES)

    def name(self, sign: str) -> str:
        """A sign that restates a diagnosis goes by that diagnosis's name."""
        return self.diagnoses[self.restates[sign]].name if sign in self.restates else self.sign(sign).name

    def checked(self, finding: Finding) -> Finding:
        """In its plainest form. Refuses a word that the sign cannot have, so that no free text enters the log."""
        if finding.id not in self.signs:
            raise HilumError(f"There is no concept '{finding.id}'. `hilum model` lists them.")
        finding = self.plainest(finding)
        tips = [finding.tip] if ABOVE_CARINA.fullmatch(finding.tip) else list(report_wording().tips)
        allowed = {
            "place": self.places(finding.id),
            "severity": self.scale(finding.id),
            "age": self.ages(finding.id),
            "kind": self.kinds(finding.id),
            "tip": tips if self.has_tip(finding.id) else (),
        }
        for name, words in allowed.items():
            if (value := getattr(finding, name)) and value not in words:
                raise HilumError(f"{self.name(finding.id)} cannot have that {name}.")
        return finding

    def plainest(self, finding: Finding) -> Finding:
        """One way to say each thing: "basal opacity" is an opacity at a base, and what has resolved is absent."""
        if finding.change == "resolved":
            finding = finding.but(state=State.ABSENT)
        side = finding.side if self.description(finding.id).sided else ""
        if not finding.seen:
            resolved = "resolved" if finding.change == "resolved" else ""
            kind = finding.kind if resolved else ""
            kept = {"side": "" if side == "bilateral" else side, "change": resolved, "kind": kind}
            return Finding(id=finding.id, state=finding.state, source=finding.source).but(**kept)
        if definition := self.definitions.get(finding.id):
            finding = finding.but(id=definition.of[0])
            if not self._fits(finding, definition):
                stated = definition.model_dump(exclude={"of"}, exclude_defaults=True)
                finding = finding.but(**stated | ({"place": definition.place[0]} if definition.place else {}))
        description = self.description(sign := self._sign_by_size(finding))
        return finding.but(
            id=sign,
            side=side,
            place=finding.place or description.at,
            multiple=finding.multiple and bool(description.several),
            malpositioned=self.has_tip(finding.id) and (finding.malpositioned or self._has_wrong_tip(finding)),
            likelihood=finding.likelihood if finding.state is State.POSSIBLE else None,
        )

    def _sign_by_size(self, finding: Finding) -> str:
        """A 4 cm nodule is a mass, and a 2 cm mass is a nodule."""
        parent = self.phrases.parents.get(finding.id, finding.id)
        for grade in self.phrases.grades(parent):
            if limit := self.phrases.wording(grade).over_mm:
                if finding.size_mm:
                    return grade if finding.size_mm > limit else parent
                if finding.severity.startswith("small"):
                    return parent
        return finding.id

    def _has_wrong_tip(self, finding: Finding) -> bool:
        kind = self.kinds(finding.id).get(finding.kind) or Kind()
        distance = ABOVE_CARINA.fullmatch(finding.tip)
        return 10 * float(distance[1]) < kind.least_mm if distance else finding.tip in kind.wrong

    def _level(self, finding: Finding) -> int | None:
        scale = self.scale(finding.id)
        return scale.index(finding.severity) if finding.severity in scale else None

    def _fits(self, finding: Finding, definition: Definition) -> bool:
        return (
            finding.id in definition.of
            and (not definition.place or finding.place in definition.place)
            and (not definition.severity or (self._level(finding) or 0) >= MODERATE)
            and definition.age in ("", finding.age)
            and (finding.multiple or not definition.multiple)
        )

    def _grades(self, finding: Finding) -> Iterator[tuple[str, bool]]:
        """Each grade of which the finding's size or severity says whether it is reached."""
        for grade in self.phrases.grades(finding.id):
            limit, definition = self.phrases.wording(grade).over_mm, self.definitions.get(grade)
            if limit and finding.size_mm:
                yield grade, finding.size_mm > limit
            elif definition and definition.severity and self._level(finding) not in (None, MODERATE - 1):
                yield grade, self._fits(finding, definition)

    def _implied(self, finding: Finding) -> tuple[Finding, ...]:
        """The finding, and the same under each other sign that it is too: a 4 cm nodule is a mass."""
        if not finding.seen:
            return (finding,)
        signs = [finding.id, *filter(None, [self.phrases.parents.get(finding.id)])]
        signs += [grade for grade, reached in self._grades(finding) if reached]
        signs += [name for name, definition in self.definitions.items() if self._fits(finding, definition)]
        return tuple(finding.but(id=name) for name in dict.fromkeys(signs))

    def with_implied(self, findings: Iterable[Finding]) -> list[Finding]:
        return list(dict.fromkeys(each for finding in findings for each in self.implied(finding)))

    def grades_not_reached(self, findings: Sequence[Finding]) -> list[str]:
        """The grades that every finding of their sign falls short of, as when each effusion is small."""
        seen = [each for each in self.with_implied(findings) if each.seen]
        return [
            grade
            for grade, parent in self.phrases.parents.items()
            if (own := [each for each in seen if each.id == parent])
            and all(each.state is State.PRESENT and (grade, False) in self._grades(each) for each in own)
            and all(each.id != grade for each in seen)
        ]

    def about(self, finding: Finding, sign: str) -> bool:
        return any(each.id == sign for each in self.implied(finding))

    def denies(self, denial: Finding, finding: Finding) -> bool:
        return denial.state is State.ABSENT and any(map(denial.denies, self.implied(finding)))

    def findings(self, statements: Sequence[Finding]) -> list[Finding]:
        """The list, in the catalogue's order. Typed words stand above a denial that was clicked before them."""
        typed = [each for each in statements if each.typed and each.seen]
        standing = [each for each in statements if each.typed or not any(self.denies(each, seen) for seen in typed)]
        return sorted(consolidated(standing), key=lambda each: (self.order.get(each.id, len(self.order)), each.side))

    def urgency(self, finding: Finding) -> float:
        if finding.malpositioned:
            return 1
        return max(
            max(
                self.sign(each.id).urgency,
                self.description(each.id).urgency,
                self.diagnoses[self.restates[each.id]].urgency if each.id in self.restates else 0,
            )
            for each in self.implied(finding)
        )

    def is_critical(self, finding: Finding) -> bool:
        """Whether someone must be told of it."""
        return finding.seen and self.urgency(finding) >= CRITICAL

    def answers(self, findings: Sequence[Finding]) -> dict[str, bool]:
        """By diagnosis: whether it is present. One that is only possible, or is denied on one side, has no answer."""
        answers = {}
        whole = self.with_implied(findings)
        for sign, diagnosis in self.restates.items():
            own = [each for each in whole if each.id == sign]
            if any(each.state is State.PRESENT for each in own):
                answers[diagnosis] = True
            elif is_ruled_out(own):
                answers[diagnosis] = False
        return answers


def is_ruled_out(of_one_sign: Sequence[Finding]) -> bool:
    if any(each.state is not State.ABSENT for each in of_one_sign):
        return False
    sides = {each.side for each in of_one_sign if not each.kind}
    return any(each.rules_out for each in of_one_sign) or sides >= {"left", "right"}
