"""Reports read as hints, against the data set's own codes."""

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence

from core.cases.case import Case
from core.catalogue import Catalogue
from core.language.hints import MAX_HINT_CHARACTERS, HintReader, settings_from
from core.model.model import Model

Figures = dict[str, dict[str, float]]
_COLUMNS = 72
LAYOUTS: dict[str, Callable[[str], str]] = {
    "as written": lambda report: report,
    "wrapped": lambda report: textwrap.fill(report, _COLUMNS),
    "capitals, wrapped": lambda report: textwrap.fill(report.upper(), _COLUMNS),
}


def hint_accuracy(model: Model, cases: Sequence[Case]) -> Figures | None:
    """None if no case has a coded report that names a sign."""
    reader = HintReader(model.catalogue, model.description.similar_words)
    return score_reader(lambda text: settings_from(reader.read(text)), model.catalogue, cases)


def score_reader(
    read: Callable[[str], Mapping[str, bool]], catalogue: Catalogue, cases: Sequence[Case]
) -> Figures | None:
    """Judges the signs that define a diagnosis, since the codes record those most fully.

    A mention is a report that holds such a sign's name or synonym, found by plain search so that every reader has
    the same ones. What a reader sets without a mention ("normal heart size") is counted apart.
    """
    defining = [(c.id, c.defines or c.rule.entailed_by, _search_for([c.name, *c.synonyms])) for c in catalogue.concepts]
    coded = [case for case in cases if case.report and case.codes is not None]
    figures = {}
    for layout, lay_out in LAYOUTS.items():
        mentioned: list[bool | None] = []  # whether each was set rightly
        others: list[bool | None] = []
        present: list[bool | None] = []  # most mentions are denials, which are easier
        for case in coded:
            settings = read(lay_out(case.report)[:MAX_HINT_CHARACTERS])
            for concept, diagnosis, wording in defining:
                if diagnosis in case.diagnoses:
                    right = settings[concept] == bool(case.diagnoses[diagnosis]) if concept in settings else None
                    if not wording.search(case.report):
                        others.append(right)
                        continue
                    mentioned.append(right)
                    present += [right] * case.diagnoses[diagnosis]
        if not mentioned:
            return None
        figures[layout] = {
            "mentions": len(mentioned),
            "understood": 1 - mentioned.count(None) / len(mentioned),
            "set_wrongly": mentioned.count(False) / len(mentioned),
            "coded_present": len(present),
            "present_found": present.count(True) / max(1, len(present)),
            "other_settings": len(others) - others.count(None),
            "other_set_wrongly": others.count(False) / max(1, len(others) - others.count(None)),
        }
    return figures


def _search_for(phrases: Sequence[str]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, phrases))})(?:e?s)?\b", re.IGNORECASE)
