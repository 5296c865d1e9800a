"""Signing in a tab, and what the SR, the worklist and monitoring then say."""

from io import BytesIO
from itertools import count

import highdicom

from core.audit.events import Filter
from core.monitoring.agreement import agreement_by_cell
from core.monitoring.tally import Count, Tally
from core.reading.clearance import earlier_reports
from core.reports.report import load_report
from core.reports.sr import render_sr

READERS = map("reader{}".format, count())
TOLD = {"who": "Dr Ward", "when": "2024-01-31T10:15Z"}
RULER = {"id": "a", "kind": "ruler", "lines": [[10, 10, 40, 50]], "in_report": True}
RATIO = {"id": "r", "kind": "ratio", "lines": [[0, 9, 60, 9], [0, 20, 100, 20]], "in_report": True}


def sign(tab, **answers):
    with tab.caller.room.database.reading() as connection:
        colleagues = [each.reader for each in earlier_reports(connection, tab.reading["study"], tab.caller.name)]
    tab.do("sign", **tab.signing(after=colleagues, **answers))


def report_of(tab, upto=None):
    return load_report(tab.caller.room.archive, tab.reading["study"], tab.reading["reading"], upto)


def sr_codes(report):
    """For each of the reader's groups: its name, its side, and its values."""
    groups = highdicom.sr.srread(BytesIO(render_sr(report))).content.get_image_measurement_groups()
    return [
        (
            group.tracking_identifier.removeprefix("Reader: "),
            "".join(site.laterality.meaning for site in group.finding_sites if site.laterality),
            *(each.value.meaning for each in group.get_qualitative_evaluations()[2:]),
        )
        for group in groups
        if group.tracking_identifier.startswith("Reader")
    ]


def row_of(tab):
    return next(row["remark"] for row in tab.do("worklist")["rows"] if row["id"] == tab.reading["study"])


def counted(tab, diagnosis):
    """True or false if monitoring counts the diagnosis as found or as absent."""
    tally = Tally.sum(agreement_by_cell(tab.caller.room.log, Filter(reader=tab.caller.name)).values())
    found = tally.total([Count.AGREED_PRESENT, Count.MISSED], diagnosis)
    absent = tally.total([Count.AGREED_ABSENT, Count.FALSE_FLAG], diagnosis)
    return {(1, 0): True, (0, 1): False, (0, 0): None}[found, absent]


def cautions(tab):
    return "\n".join(tab.reading["cautions"])
