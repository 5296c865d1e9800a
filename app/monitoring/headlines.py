"""What monitoring says in words: the headline, and the verdicts of the drift test."""

from collections.abc import Mapping

from app.monitoring.figures import in_words, percent
from core.monitoring import drift
from core.monitoring.drift import Drift, Shift
from core.monitoring.ledger import BATCH
from core.monitoring.period import DriftCheck, Overview
from core.monitoring.rates import ENOUGH
from core.monitoring.tally import Count

DRIFT_TEST = (
    f"The latest {', '.join(map(str, drift.WINDOWS[:-1]))} and {drift.WINDOWS[-1]} studies, in order of arrival, are "
    f"held against the first {drift.SHORTEST_BASELINE} to {drift.LONGEST_BASELINE} under the same model: each "
    "diagnosis's scores and their mean by the Mann-Whitney test, and refusals by Fisher's exact test. "
    "The latest month's share of readings that disagree with the model is held against the period's earlier months, "
    "also by Fisher's test. "
    f"If nothing has changed, at most 1 study in {drift.STUDIES_PER_FALSE_WARNING:,} raises a false warning, however "
    "often you look. Drift says that the films or the patients have changed. It does not say that the model is wrong."
)


def _shifts(check: DriftCheck) -> list[Shift]:
    return [shift for each in (check.site, *check.scanners.values()) if each for shift in each.shifts]


def has_warning(check: DriftCheck) -> bool:
    return bool(check.worsening or _shifts(check))


def drift_headline(check: DriftCheck) -> str:
    """It holds no scanner's name, so it is safe as Markdown."""
    whole = check.site or next(iter(check.scanners.values()), Drift(0))
    drifted = sum(bool(each.shifts) for each in check.scanners.values())
    places, warnings = [], []
    if check.site and check.site.shifts:
        places.append("the whole site")
    if drifted:
        places.append("1 scanner" if drifted == 1 else f"{drifted} scanners")
    if places:
        warnings.append(f"Drift: the latest studies differ from the baseline, in {' and in '.join(places)}.")
    if check.worsening:
        warnings.append("Readers disagree with the model more often than in earlier months.")
    if warnings:
        return "⚠ " + " ".join(warnings)
    if whole.too_few:
        return f"Too few studies to tell whether there is drift: {whole.studies} of the {drift.FEWEST_STUDIES} needed."
    return "No drift from the site's baseline was found."


def summary(overview: Overview) -> str:
    whole = overview.whole
    counts = (
        f"Studies: {whole.get(Count.STUDIES):,}, of which the model refused {whole.get(Count.REFUSED):,}. "
        f"Signed readings: {whole.get(Count.SIGNED):,}, of which "
        f"{whole.get(Count.SIGNED) - whole.get(Count.WITH_RESULT):,} had no model result and "
        f"{whole.get(Count.OVERRULED_REFUSALS):,} overruled a refusal."
    )
    agreement = whole.agreement(overview.selection.diagnosis)
    verdict = (
        f"Too few readings to tell how well the model agrees: {ENOUGH} with a decided finding are needed."
        if agreement.too_few
        else f"Agreement: {in_words(agreement)} decided findings."
    )
    sentences = [counts, verdict]
    if overview.withheld:
        sentences.append(f"Left out, because you have yet to read them blind: {overview.withheld:,} of the studies.")
    if len(overview.by_model) > 1:
        sentences.append(f"The drift verdict is that of the latest model, {overview.drift.model[:12]}.")
    if overview.uncounted > BATCH:
        sentences.append(f"Still counting: the latest {overview.uncounted:,} events are not in these figures.")
    return " ".join(sentences)


def _shift_row(place: str, shift: Shift, names: Mapping[str, str]) -> list[str]:
    what = {
        "scores": f"Median score: {names[shift.subject]}",
        "refusals": "Refused studies",
        "disagreement": "Readings with a false flag or a miss",
    }[shift.kind]
    return [
        place,
        "⚠ Drift",
        what,
        percent(shift.baseline),
        f"{percent(shift.latest)} in {shift.among:,}",
        f"{shift.p:.0e}",
    ]


DRIFT_COLUMNS = ["Where", "Verdict", "What changed", "Baseline", "Latest", "p"]


def drift_rows(check: DriftCheck, names: Mapping[str, str]) -> list[list[str]]:
    rows = [_shift_row("Signed readings", check.worsening, names)] if check.worsening else []
    places = [("Whole site", check.site)] if check.site else []
    for place, each in [*places, *check.scanners.items()]:
        quiet = (
            f"Too few to tell: {each.studies} of {drift.FEWEST_STUDIES} studies" if each.too_few else "No drift found"
        )
        rows += [_shift_row(place, shift, names) for shift in each.shifts] or [[place, quiet, "", "", "", ""]]
    return rows


def scope(overview: Overview, names: Mapping[str, str]) -> str:
    chosen = overview.selection
    model = f"Model {chosen.model[:12]}" if chosen.model else "All models"
    parts = [f"{chosen.since} to {chosen.until} (UTC)", model, chosen.scanner or "All scanners"]
    return ". ".join([*parts, names[chosen.diagnosis]]) + "."


def baseline(check: DriftCheck) -> str:
    begun = f"the first studies after {check.since[:16].replace('T', ' ')} UTC" if check.since else "its first studies"
    return f"The baseline of model {check.model[:12]} is {begun}." if check.model else ""
