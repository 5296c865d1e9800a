"""An event in one line, for people."""

from collections.abc import Mapping

from core.audit import details
from core.audit.events import Record, parse
from core.errors import Damaged


def _percent(probability: float) -> str:
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


def _largest_move(result: details.Result, names: Mapping[str, str]) -> str:
    before, after = result.diagnoses_before, result.diagnoses_after
    move, name = max(((abs(after[name] - before[name]), name) for name in after if name in before), default=(0, ""))
    return f" {names.get(name, name)} {_percent(before[name])} → {_percent(after[name])}." if move >= 0.005 else ""


def _change(name: str, change: details.Change) -> str:
    words = ", ".join(filter(None, [change.setting.replace("_", " "), change.side]))
    return f"{name}: {change.before:.2f} → {change.after:.2f} ({words})."


def _plain(detail: details.Detail) -> str:
    fields = detail.model_dump()
    words = [fields.get(name) for name in ("reason", "format", "user", "role", "why")]
    words += [name.replace("_", " ") for name in ("identified", "model_hidden") if fields.get(name)]
    if count := len(fields.get("images", ())):
        words.append(f"{count} image{'s' * (count > 1)}")
    return ", ".join(filter(None, words))


def summarise(record: Record, signs: Mapping[str, str], diagnoses: Mapping[str, str]) -> str:
    """The mappings give names for ids. An id that they lack is shown as it is."""
    try:
        detail = parse(record).detail
    except Damaged as error:
        return str(error)
    match detail:
        case details.Correction():
            changes = " ".join(_change(signs.get(name, name), change) for name, change in detail.changes.items())
            return (changes or "Nothing set.") + _largest_move(detail, diagnoses)
        case details.Prediction():
            films = "; ".join(film.refusal or film.view or "" for film in detail.films)
            return f"{films}. Model {detail.model[:12]}.{_largest_move(detail, diagnoses)}"
        case details.Verdict():
            source = "With the reader's signs it stood at" if detail.current is None else "The model said"
            name = diagnoses.get(detail.diagnosis, detail.diagnosis)
            return f"{name}: {detail.after or 'withdrawn'}. {source} {_percent(detail.probability)}."
        case details.Signature():
            return f"Present: {'; '.join(row.name for row in detail.diagnoses if row.finding) or 'nothing marked'}."
        case details.FirstRead():
            return f"Found: {'; '.join(diagnoses.get(name, name) for name in detail.findings) or 'nothing ticked'}."
    return _plain(detail)
