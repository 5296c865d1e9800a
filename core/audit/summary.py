"""An event in one line, for people."""

from collections import Counter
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
    before = "" if change.before is None else f"{change.before:.2f} → "
    return f"{name}: {before}{change.after:.2f} ({words})."


def _verdict(verdict: details.Verdict, names: Mapping[str, str]) -> str:
    finding = f"{names.get(verdict.diagnosis, verdict.diagnosis)}: {verdict.after or 'withdrawn'}."
    if verdict.probability is None:
        return f"{finding} The model gave no result."
    source = "With the reader's signs it stood at" if verdict.current is None else "The model said"
    return f"{finding} {source} {_percent(verdict.probability)}."


def _verdicts(step: details.Verdicts, names: Mapping[str, str]) -> str:
    counts = Counter(finding or "withdrawn" for finding in step.findings.values())
    changed = f"Findings: {', '.join(f'{count} {state}' for state, count in counts.items()) or 'none changed'}."
    overruled = f" The model had flagged: {_listed(step.overrules, names)}." if step.overrules else ""
    return "Normal. " * step.normal + changed + overruled


def _listed(ids: list[str], names: Mapping[str, str]) -> str:
    return "; ".join(names.get(each, each) for each in ids)


def _model(hash: str) -> str:
    return f"model {hash[:12]}" if hash else "the shipped model"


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
            films = "; ".join(
                film.refusal or f"{film.view}{' (refusal overruled)' * bool(film.overruled)}" for film in detail.films
            )
            return f"{films}. Model {detail.model[:12]}.{_largest_move(detail, diagnoses)}"
        case details.Verdict():
            return _verdict(detail, diagnoses)
        case details.Verdicts():
            return _verdicts(detail, diagnoses)
        case details.Measuring():
            return detail.measurement.text if detail.measurement else "Deleted a measurement."
        case details.PriorView():
            return f"Opened as a prior of {detail.current}."
        case details.Exchange():
            return f"{detail.purpose}, {detail.peer}: {detail.failure or f'{detail.count:,}'}"
        case details.Removal() if detail.erased:
            return ", ".join(filter(None, [_plain(detail), f"erased the text of {len(detail.erased):,} of the events"]))
        case details.StepBack():
            return f"The database has lost events: the data folder had seen event {detail.reached.count:,}."
        case details.Restoration() if detail.damage:
            return f"Accepted damage: {' '.join(detail.damage)}"
        case details.LogView() | details.LogExport() if "patient" in detail.filtered:
            return f"Searched for a patient, and found {', '.join(detail.found) or 'no study'}."
        case details.Reveal():
            return f"Read the text of event {detail.event}."
        case details.Adaptation():
            made = f"Made {_model(detail.model)}" if detail.model else "Recommended no model"
            return f"{made}, from {_model(detail.parent)}. Fitted on {detail.fitted:,}, judged on {detail.judged:,}."
        case details.ModelSwitch():
            return f"{'Back to' if detail.undo else 'To'} {_model(detail.model)}, from {_model(detail.replaced)}."
        case details.Images() if record["action"] == details.Action.FETCH_AHEAD:
            return "Fetched the films ahead, without showing them."
        case details.Signature():
            found = "; ".join(row.name for row in detail.diagnoses if row.finding)
            words = "Normal." if detail.normal else f"Present: {found or 'nothing marked'}."
            return words + " Without a model result." * (not detail.has_result)
        case details.FirstRead():
            return f"Found: {_listed(detail.findings, diagnoses) or 'nothing ticked'}."
    return _plain(detail)
