"""`hilum adapt` and `hilum switch-model`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.table import Table
from typer import Argument, Option

from app.cli.audit import opened_archive
from app.cli.cases import CasesOption, Encoding, chosen_cases, served_model, site_for
from app.cli.options import Database, DataDir, SiteModelDir, out
from core.errors import HilumError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from core.cases.case import Case
    from core.training.adaptation import Proposal
    from core.training.adaptation.judgement import Scores


def _cells(scores: "Scores") -> list[str]:
    shares = [f"{share.part:,} of {share.whole:,}" for share in (scores.findings_flagged, scores.normals_flagged)]
    return [f"{scores.log_loss:.3f}", "too few cases" if math.isnan(scores.auroc) else f"{scores.auroc:.3f}", *shares]


def _show_learned(proposal: "Proposal", cases: "Sequence[Case]") -> None:
    """What became of each taught sign, and the links that someone should review."""
    catalogue, skills = proposal.adapted.description.catalogue, dict(proposal.lessons)
    for sign in (each for each in catalogue.concepts if each.taught):
        if (skill := skills.get(sign.id)) and skill.interval:
            verdict = "The model now sees it" if skill.assessed else "That does not pass, so it stays as it was"
            figures = f"AUROC {skill.auroc:.2f} ({skill.interval[0]:.2f} to {skill.interval[1]:.2f})"
            out.print(
                f"{sign.name}: {figures} on other patients, from {skill.positives:,} examples. {verdict}.",
                soft_wrap=True,
            )
        elif sign.reader_only:
            examples = sum(case.signs.get(sign.id, 0) >= 0.5 for case in cases)
            out.print(f"{sign.name}: too few labels to learn it, with {examples:,} examples.", soft_wrap=True)
    signs, diagnoses = ({each.id: each.name for each in part} for part in (catalogue.concepts, catalogue.diagnoses))
    if proposal.adapted.links:
        print("Links that the catalogue lacks. They are associations in these studies, so review them:")
    for link in proposal.adapted.links:
        out.print(
            f"  {signs[link.sign]} {'raises' if link.way > 0 else 'lowers'}: {diagnoses[link.diagnosis]}",
            soft_wrap=True,
        )


def _show(proposal: "Proposal") -> None:
    judgement, signs = proposal.judgement, proposal.adapted.refitted_signs
    print(f"Fitted on {proposal.fitted:,} studies, and judged on the {judgement.studies:,} of the latest patients.")
    print(f"Signs with enough labels to refit: {', '.join(signs) or 'none'}.")
    print(f"The attention over the signs is {'refitted' if proposal.adapted.refitted_reasoning else 'kept as it is'}.")
    table = Table("Model", "Log loss", "Macro AUROC", "Findings flagged", "Normals flagged")
    table.add_row("Present", *_cells(judgement.present))
    table.add_row("Adapted", *_cells(judgement.adapted))
    out.print(table)
    print("The log loss falls by {:.3f} to {:.3f} (95% interval).".format(*judgement.gain))


def adapt(
    output: Annotated[Path, Option(help="A new folder for the bundle.")] = Path("adapted-model"),
    cases: CasesOption = None,
    encoding: Encoding = "utf-8",
    data_dir: DataDir = None,
    database: Database = None,
    model: SiteModelDir = None,
    latest: Annotated[int, Option(min=100, help="Use at most this many studies, the latest.")] = 2000,
    fewer_flags: Annotated[
        bool,
        Option("--fewer-flags", help="Flag few of this site's normal studies, even if fewer findings are flagged."),
    ] = False,
) -> None:
    """Fit this site's own model on signed readings or cases. Writes it only if it is better, and does not switch."""
    from core.access.accounts import os_user
    from core.audit.details import Action, Adaptation
    from core.audit.events import Entry
    from core.cases.sources import signed_cases
    from core.model.bundle import bundle_hash
    from core.training.adaptation import check_enough, propose, to_fit
    from core.training.adaptation.site_studies import encode_studies

    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise HilumError(f"{output} is not empty. Choose a new folder with --output.")
    with site_for(cases, data_dir, database) as archive:
        present = served_model(archive, model)
        if cases:
            studies = to_fit(chosen_cases(archive, cases, present.catalogue, encoding))[-latest:]
        elif archive:
            studies = signed_cases(archive, latest)
        check_enough(studies)
        proposal = propose(present, encode_studies(present, studies), fewer_flags)
        _show(proposal)
        _show_learned(proposal, studies)
        if not (objection := proposal.objection):
            proposal.save(present, output)
        made = Adaptation(
            parent=present.hash,
            model="" if objection else bundle_hash(output),
            fitted=proposal.fitted,
            judged=proposal.judgement.studies,
            links=[f"{link.sign}:{link.diagnosis}" for link in proposal.adapted.links],
            signs=[lesson.sign for lesson in proposal.lessons if lesson.passed],
        )
        if archive:
            archive.log.append(Entry(os_user(), Action.ADAPT, detail=made))
    if objection:
        raise HilumError(f"The adapted model is not recommended, and was not written: {objection}.")
    print(f"Recommended. Wrote {made.model[:12]} to {output}. To use it, give that folder to `hilum switch-model`.")


def switch_model(
    bundle: Annotated[Path | None, Argument(help="The bundle to use from now on.")] = None,
    undo: Annotated[bool, Option("--undo", help="Go back to the model before the last switch.")] = False,
    shipped: Annotated[bool, Option("--shipped", help="Use the model that ships with each release.")] = False,
    data_dir: DataDir = None,
    database: Database = None,
) -> None:
    """Choose the model that `serve` uses for this data folder. The step is logged."""
    from core.access.accounts import os_user
    from core.model.model import Model
    from core.reading import site_model
    from core.reading.models import keep_model

    if bool(bundle) + undo + shipped != 1:
        raise HilumError("Give one of a bundle, --undo and --shipped.")
    wanted = site_model.SHIPPED if shipped else None
    with opened_archive(data_dir, database) as archive:
        if bundle:
            model = Model(bundle)
            _ = model.encoder  # a bundle that cannot be loaded whole must not stop the next start
            keep_model(model, archive.folder)
            wanted = model.hash
        switch = site_model.switch_model(archive.log, os_user(), archive.folder, wanted)
    now, before = (each[:12] or "the shipped model" for each in (switch.model, switch.replaced))
    if now == before:
        print(f"This site already uses {now}.")
    else:
        print(f"Switched from {before} to {now}. Restart each server to use it.")
