"""`hilum predict` and `hilum model`."""

import json
import sys
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.progress import Progress
from rich.table import Table
from typer import Argument, Exit, Option

from app.cli.options import AsJson, ModelDir, messages, out, printable, tell
from core.errors import HilumError
from core.folders import SHIPPED_MODEL, replacing
from core.notices import DISCLAIMER
from core.spreadsheet import BYTE_ORDER_MARK, csv_line

if TYPE_CHECKING:
    from core.inference.edits import Edits
    from core.model.description import Description, Skill
    from core.model.model import Model


def _edits(model: "Model", hint: str, assignments: list[str]) -> "Edits":
    from core.inference.edits import Setting, overruled_by, with_edit
    from core.language.hint_edits import with_hint
    from core.language.hints import HintReader

    understood = HintReader(model.catalogue, model.description.similar_words).read(hint)
    for item in understood:
        outcome = (
            "sets nothing" if item.present is None else f"sets {item.concept} {'present' if item.present else 'absent'}"
        )
        tell(f'Hint "{item.clause}" {outcome} ({item.why}).')
    hinted = with_hint(model, {}, understood)
    given: Edits = {}
    for assignment in assignments:
        concept, _, state = (part.strip().lower() for part in assignment.partition("="))
        if state not in ("present", "absent"):
            raise HilumError(f"--set takes CONCEPT=present or CONCEPT=absent, not '{assignment}'.")
        given = with_edit(model, given, concept, Setting(state))
        hinted = overruled_by(model, hinted, concept, state == "present")
    return hinted | given


def _show(record: dict[str, Any], description: "Description") -> None:
    if record["status"] != "ok":
        out.print(printable(f"Refused {record['files'][0]}: {record['reason']}."), soft_wrap=True)
        return
    out.print(
        printable("\n".join([*(f"{name} ({view})" for name, view in record["views"].items()), *record["notes"]])),
        soft_wrap=True,
    )
    table = Table("Diagnosis", "Probability", "Flag", caption=DISCLAIMER)
    for diagnosis in sorted(description.catalogue.diagnoses, key=lambda d: -record["diagnoses"][d.id]):
        skill, flag = description.validation.diagnoses[diagnosis.id], record["flags"].get(diagnosis.id)
        remarks = [flag or "", "" if skill.assessed else "not assessed by the model"]
        # The record is that of the model alone, and says nothing of a corrected result.
        if not record["origins"] and (seen := skill.records.get(flag)):
            remarks.append(f"{seen.right} of {seen.flagged} such flags were true in validation")
        probability = f"{record['diagnoses'][diagnosis.id]:.1%}" if skill.assessed or flag else ""
        table.add_row(diagnosis.name, probability, ", ".join(filter(None, remarks)))
    out.print(table)
    if record["ctr"]:
        out.print(f"Cardiothoracic ratio {record['ctr']:.2f}")
    prompts = [f"{p.name}? {p.prompt}" for p in description.catalogue.patterns if p.id in record["patterns"]]
    for line in (*(f"Contradiction: {text}" for text in record["conflicts"]), *prompts):
        out.print(printable(line), soft_wrap=True)


def predict(
    paths: Annotated[list[Path], Argument(help="DICOM, PNG or JPEG files, folders or zips.")],
    as_json: AsJson = False,
    csv: Annotated[Path | None, Option(dir_okay=False, help="Write a table to this file.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="CONCEPT=present|absent", help="Beats --hint.")
    ] = None,
    hint: Annotated[str, Option(help="Free text that sets concepts.")] = "",
    effects: Annotated[bool, Option("--effects", help="With --json, add the result of toggling each concept.")] = False,
    model: ModelDir = SHIPPED_MODEL,
) -> None:
    """Predict from files. A what-if tool: it writes no audit events."""
    from core.imaging.files import find_files
    from core.imaging.studies import group_files
    from core.inference.what_if import predict_study, problem_record, table_columns, table_row
    from core.model.model import Model

    if effects and not as_json:
        raise HilumError("--effects needs --json.")
    loaded = Model(model)
    description = loaded.description
    edits = _edits(loaded, hint, assignments or [])
    groups, problems = group_files(find_files(paths))
    counts = {"ok": 0, "refused": 0, "skipped": 0}
    bar = Progress(
        console=messages, transient=True, redirect_stdout=sys.stdout.isatty(), disable=not messages.is_terminal
    )
    with bar, replacing(csv) if csv else nullcontext() as table:
        if table:
            table.write((BYTE_ORDER_MARK + csv_line(table_columns(loaded))).encode())
        studies = (predict_study(loaded, files, edits, effects) for files in bar.track(groups, description="Studies"))
        for record in chain(chain.from_iterable(studies), map(problem_record, problems)):
            counts[record["status"]] += 1
            if record["status"] == "skipped":
                tell(f"Skipped {record['files'][0]}: {record['reason']}.")
                continue
            if table:
                cells = ["" if cell is None else cell for cell in table_row(loaded, record)]
                table.write(csv_line(cells).encode(errors="replace"))
            if as_json:
                print(json.dumps(record), flush=True)
            elif not table or record["status"] != "ok":
                _show(record, description)
    if not counts["ok"] + counts["refused"]:
        raise HilumError("No image was found.")
    raise Exit(1 if counts["refused"] else 0)


def _skill_cells(skill: "Skill") -> list[str]:
    measured = f"{skill.auroc:.2f} ({skill.interval[0]:.2f} to {skill.interval[1]:.2f})" if skill.interval else ""
    return [measured, str(skill.positives), "yes" if skill.assessed else "no"]


def model(as_json: AsJson = False, model: ModelDir = SHIPPED_MODEL) -> None:
    """Describe a model: its concepts, links and validation figures."""
    from core.model.bundle import bundle_hash, read_description

    description = read_description(model)
    catalogue, validation = description.catalogue, description.validation
    if as_json:
        summary = {
            "name": description.name,
            "hash": bundle_hash(model),
            "licence": description.licence,
            "validation": validation.method,
            "concepts": [
                {**c.model_dump(), "links": catalogue.links_of(c), **validation.concepts[c.id].model_dump()}
                for c in catalogue.concepts
            ],
            "diagnoses": [{**d.model_dump(), **validation.diagnoses[d.id].model_dump()} for d in catalogue.diagnoses],
            "links": [
                {"concept": c.id, "diagnosis": d, "sign": sign}
                for c in catalogue.concepts
                for d, sign in catalogue.links_of(c).items()
            ],
        }
        print(json.dumps(summary))
        return
    out.print(
        f"{description.name} {bundle_hash(model)[:12]}. {DISCLAIMER}\n"
        f"Licence: {description.licence}\nValidation: {validation.method}"
    )
    for title, skills in (("Diagnosis", validation.diagnoses), ("Concept", validation.concepts)):
        table = Table(title, "AUROC (95% interval)", "Positives", "Assessed")
        for name, skill in skills.items():
            table.add_row(name, *_skill_cells(skill))
        out.print(table)
