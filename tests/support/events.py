"""Small events, for tests of the log itself."""

from core.audit.details import Change, Correction


def edit_detail(before):
    change = Change(setting="present", side="", before=before, after=1.0)
    return Correction(
        changes={"pleural_fluid": change},
        diagnoses_before={},
        diagnoses_after={},
        concept="pleural_fluid",
        before=before,
        after=1.0,
    )
