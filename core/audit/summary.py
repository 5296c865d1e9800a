"""An event in one line, for people."""

from collections import Counter
from collections.abc import Mapping

from core.audit import details
from core.audit.details.old import OldMark, OldMarks, OldMeasuring
from core.audit.events import Record, parse
from core.errors import Damaged
from core.findings import Finding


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


def _finding(finding: Finding, signs: Mapping[str, str]) -> str:
    words = {name: name if value is True else str(value) for name, value in finding.attributes.items()}
    words |= {"size_mm": f"{finding.size_mm:g} mm"} if finding.size_mm else {}
    return f"{signs.get(finding.id, finding.id)} ({', '.join([finding.state.replace('_', ' '), *words.values()])})"


def _correction(step: details.Correction, signs: Mapping[str, str]) -> str:
    """The model's corrections, and then whatever those do not show of the findings."""
    parts = [_change(signs.get(name, name), change) for name, change in step.changes.items()]
    for verb, findings in (("Added", step.added or ()), ("Withdrew", step.removed)):
        unshown = [each for each in findings if each.id not in step.changes or each.attributes.keys() - {"side"}]
        if unshown:
            parts.append(f"{verb}: {'; '.join(_finding(each, signs) for each in unshown)}.")
    parts += [each.text if each else "Deleted a measurement." for each in step.measured.values()]
    return " ".join([*parts, *(["Declared critical."] if step.declared_critical else [])]) or "Nothing set."


def _decision(step: details.Decision | OldMark, names: Mapping[str, str]) -> str:
    answer = f"{names.get(step.diagnosis, step.diagnosis)}: {step.after or 'withdrawn'}."
    if step.probability is None:
        return f"{answer} The model gave no result."
    source = "With the reader's signs it stood at" if step.current is None else "The model said"
    return f"{answer} {source} {_percent(step.probability)}."


def _sweep(step: details.Sweep | OldMarks, names: Mapping[str, str]) -> str:
    counts = Counter(answer or "withdrawn" for answer in step.findings.values())
    changed = f"Findings: {', '.join(f'{count} {state}' for state, count in counts.items()) or 'none changed'}."
    overruled = f" The model had flagged: {_listed(step.overrules, names)}." if step.overrules else ""
    return ("Normal. " if step.normal else "") + changed + overruled


def _conclusion(signed: details.Conclusion) -> str:
    return "Normal." if signed.normal else f"Present: {'; '.join(signed.found) or 'nothing marked'}."


def _listed(ids: list[str], names: Mapping[str, str]) -> str:
    return "; ".join(names.get(each, each) for each in ids)


def _model(hash: str) -> str:
    return f"model {hash[:12]}" if hash else "the shipped model"


def _taught(sign: details.TaughtSign, names: Mapping[str, str]) -> str:
    links = [f"{'raises' if way > 0 else 'lowers'} {names.get(name, name)}" for name, way in sign.links.items()]
    return f"{sign.name}, version {sign.version}: {'withdrawn' if sign.withdrawn else '; '.join(links) or 'no link'}."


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
            return _correction(detail, signs) + _largest_move(detail, diagnoses)
        case details.Prediction():
            films = "; ".join(
                film.refusal or f"{film.view}{' (refusal overruled)' * bool(film.overruled)}" for film in detail.films
            )
            return f"{films}. Model {detail.model[:12]}.{_largest_move(detail, diagnoses)}"
        case details.Decision() | OldMark():
            return _decision(detail, diagnoses)
        case details.Sweep() | OldMarks():
            return _sweep(detail, diagnoses)
        case details.Measuring() | OldMeasuring():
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
            return _conclusion(detail) + ("" if detail.has_result else " Without a model result.")
        case details.Addendum() if detail.amended:
            return f"Amends the findings. {_conclusion(detail.amended)}"
        case details.FirstRead() | details.CaseAnswer():
            sure = f" Confidence {detail.confidence} of 5." if detail.confidence else ""
            return f"Found: {_listed(detail.findings, diagnoses) or 'nothing ticked'}.{sure}"
        case details.TaughtSign():
            return _taught(detail, diagnoses)
        case details.CaseSetChange():
            return f"{detail.name}: {detail.cases:,} cases, for {detail.use}."
    return _plain(detail)
