"""The content tree of the SR: TID 1500, in which each group says whether the reader or the model observed it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from core import catalogue
from core.audit.details import Measurement, SignedDiagnosis, SignedFinding, SignedSign
from core.findings import Finding, State
from core.notices import DISCLAIMER
from core.reading.signed_text import addendum_text
from core.reports.identity import derived_uid, event_uid, referenced_images
from core.reports.report import MODEL_CAVEAT, NOT_ASSESSED, Report

SCHEME = "99HILUM"
_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_PERCENT = Code("%", "UCUM", "percent")
_UNITS = {"mm": Code("mm", "UCUM", "millimeter"), "px": Code("{pixels}", "UCUM", "pixels")}
_SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right, "bilateral": codes.SCT.Bilateral}
_STATES = {State.PRESENT: codes.SCT.Present, State.ABSENT: codes.SCT.Absent}
_SEVERITIES = {name.lower(): getattr(codes.SCT, name) for name in ("Small", "Mild", "Moderate", "Large", "Severe")}
_HEADINGS = {
    "Indication": codes.LN.IndicationsForProcedure,
    "Technique": codes.DCM.ProcedureDescription,
    "Comparison": codes.LN.PriorProcedureDescriptions,
    "Findings": codes.DCM.Finding,
    "Impression": codes.DCM.Impression,
    "Recommendation": codes.DCM.Recommendation,
    "Critical result": codes.LN.CommunicationOfCriticalResults,
}
_SCALES = {"detector": "Scale at the detector", "calibrated": "Calibrated scale", "unknown": "Scale of unknown kind"}
Group = sr.MeasurementsAndQualitativeEvaluations


def _one_line(text: str) -> str:
    """At most 64 bytes, without what DICOM's short strings forbid."""
    return re.sub(r"[\x00-\x1f\\]", " ", text).encode()[:64].decode(errors="ignore").strip()


def _own(value: str, meaning: str) -> Code:
    return Code(value, SCHEME, _one_line(meaning))


def _own_word(attribute: str, word: str) -> Code:
    return _own(f"{attribute}.{word.replace(' ', '_')}", word.capitalize())


def _standard(code: catalogue.Code | None) -> Code | None:
    return Code(code.value, code.scheme, _one_line(code.meaning)) if code else None


def _code(row: SignedDiagnosis | SignedSign) -> Code:
    return _standard(row.code) or _own(f"{'sign' if isinstance(row, SignedSign) else 'dx'}.{row.id}", row.name)


def _finding_code(row: SignedFinding) -> Code:
    return _standard(row.code) or _own(f"dx.{row.diagnosis}" if row.diagnosis else f"sign.{row.finding.id}", row.name)


def _state(row: SignedFinding) -> Code:
    """SNOMED's Absent is kept for a denial of the whole sign, since a reader of the code may ignore its side."""
    finding = row.finding
    if row.grade is not None:
        return _own("graded", "Graded")
    if finding.state is State.ABSENT and not finding.rules_out:
        return _own("absent_here", "Absent at this site, or of this kind")
    return _STATES.get(finding.state) or _own(finding.state, finding.state.replace("_", " ").capitalize())


def _attributes(finding: Finding) -> Iterator[sr.QualitativeEvaluation]:
    if finding.severity:
        severity = _SEVERITIES.get(finding.severity) or _own_word("severity", finding.severity)
        yield sr.QualitativeEvaluation(codes.SCT.Severity, severity)
    words = {name: getattr(finding, name) for name in ("age", "change", "kind", "tip")}
    words |= {
        "number": "multiple" if finding.multiple else "",
        "position": "malpositioned" if finding.malpositioned else "",
    }
    for name, word in words.items():
        if word:
            yield sr.QualitativeEvaluation(_own(name, name.capitalize()), _own_word(name, word))


def _text(name: Code, value: str) -> sr.ContentItem:
    lines = re.sub(r"[\x00-\x09\x0b\x0e-\x1f\x7f]", " ", value).replace("\r\n", "\n").replace("\n", "\r\n")
    return sr.TextContentItem(name, lines, _CONTAINS)


def _container(name: Code, items: Sequence[sr.ContentItem]) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(name, is_content_continuous=False, relationship_type=_CONTAINS)
    container.ContentSequence = sr.ContentSequence(items)
    return container


def person_name(reader: str) -> str:
    return f"{_one_line(reader)[:63]}^"


class _Groups:
    """Only a finding that the reader signed as present has a Finding item, since some viewers list those alone."""

    def __init__(self, report: Report) -> None:
        self.report, self.signed = report, report.signed
        self.reader = sr.ObserverContext(
            codes.DCM.Person, sr.PersonObserverIdentifyingAttributes(person_name(report.signature.reader))
        )
        self.model = sr.ObserverContext(
            codes.DCM.Device,
            sr.DeviceObserverIdentifyingAttributes(derived_uid("model", self.signed.model), "Hilum's model"),
        )

    def _group(
        self, key: str, label: str, by_model: bool = False, side: str = "", site: Code | None = None, **parts: object
    ) -> Group:
        who = "Model" if by_model else "Reader"
        group = Group(
            sr.TrackingIdentifier(event_uid(self.report, self.report.signature, who, key), f"{who}: {label}"),
            finding_category=_own("model", "Model estimate, not verified") if by_model else _own("reader", "Signed"),
            finding_sites=[sr.FindingSite(site or codes.SCT.Chest, _SIDES.get(side))] if side or site else None,
            algorithm_id=sr.AlgorithmIdentification(self.signed.model_name, self.signed.model) if by_model else None,
            **parts,  # type: ignore[arg-type]
        )
        group[0].ContentSequence = sr.ContentSequence(
            [*(self.model if by_model else self.reader), *group[0].ContentSequence]
        )
        return group

    def _finding(self, row: SignedFinding, number: int) -> Group:
        finding, code = row.finding, _finding_code(row)
        kind = "SignedDiagnosis" if row.diagnosis else "SignedSign"
        numbers = [] if row.grade is None else [_percent(_own("grade", "Reader's grade"), row.grade)]
        if finding.size_mm:
            numbers.append(sr.Measurement(codes.SCT.LongAxis, finding.size_mm, _UNITS["mm"]))
        return self._group(
            f"{kind}.{row.diagnosis or finding.id}{f'.{number}' if number else ''}",
            row.name,
            side=finding.side,
            site=_standard(row.place_code) or (_own_word("place", finding.place) if finding.place else None),
            finding_type=code if finding.state is State.PRESENT and row.grade is None else None,
            qualitative_evaluations=[sr.QualitativeEvaluation(code, _state(row)), *_attributes(finding)],
            measurements=numbers,
        )

    def findings(self) -> Iterator[Group]:
        if self.signed.normal:
            normal = sr.QualitativeEvaluation(codes.DCM.Normality, codes.SCT.Normal)
            yield self._group("normal", "Normal study", qualitative_evaluations=[normal])
        earlier: Counter[tuple[str, str]] = Counter()
        for row in self.signed.findings:
            yield self._finding(row, earlier[row.diagnosis, row.finding.id])
            earlier[row.diagnosis, row.finding.id] += 1
        yield from map(self._measured, self.signed.measurements)

    def _measured(self, taken: Measurement) -> Group:
        film = next(film.header for film in self.report.films if film.sha256 == taken.film)
        source = [sr.SourceImageForMeasurementGroup(film.class_uid, film.instance_uid)]
        method = _own(taken.scale, _SCALES[taken.scale]) if taken.unit == "mm" else None
        sign = next(
            (each for each in self.signed.signs if each.id == taken.concept and each.setting == "present"), None
        )
        if taken.ratio is None:
            numbers = [sr.Measurement(codes.SCT.Length, round(taken.lengths[0], 1), _UNITS[taken.unit], method=method)]
        else:
            ratio = _own("ctr", "Cardiothoracic ratio")
            numbers = [sr.Measurement(ratio, round(taken.ratio, 2), Code("{ratio}", "UCUM", "ratio"))]
        return self._group(
            f"measurement.{taken.id}",
            taken.text,
            side=sign.side if sign else "",
            finding_type=_code(sign) if sign else None,
            measurements=numbers,
            source_images=source,
        )

    def estimates(self) -> Iterator[Group]:
        flags = self.signed.model_flags
        for row in _estimated(self.report):
            if row.threshold is None:
                state = _own("not_assessed", NOT_ASSESSED)
            elif flag := (flags or {}).get(row.id):
                state = _own(flag, f"Flagged as {flag}")
            else:  # a signature of the first format did not record its flags
                state = _own("estimated", "Estimated") if flags is None else _own("not_flagged", "Not flagged")
            values = [
                (codes.DCM.Probability, row.model),
                (_own("with_signs", "Probability with the reader's signs"), row.current),
                (_own("threshold", "Operating point"), row.threshold),
            ]
            yield self._group(
                row.id,
                row.name,
                by_model=True,
                qualitative_evaluations=[sr.QualitativeEvaluation(_code(row), state)],
                measurements=[_percent(name, value) for name, value in values if value is not None],
            )

    def all(self) -> list[Group]:
        """highdicom requires one."""
        return [*self.findings(), *self.estimates()] or [self._group("text", "See the text of the report")]


def _estimated(report: Report) -> list[SignedDiagnosis]:
    """A diagnosis that the reader did not answer is no part of the report. Old reports stay as they were."""
    return [row for row in report.model_rows if report.signed.marks_only or row.finding is not None]


def _percent(name: Code, value: float) -> sr.Measurement:
    return sr.Measurement(name, round(100 * value, 1), _PERCENT)


def _words(report: Report) -> Iterator[sr.ContentItem]:
    yield _text(codes.DCM.Comment, DISCLAIMER)
    for event in reversed(report.addenda):
        yield _text(codes.DCM.Addendum, f"{event.minute}: {addendum_text(event)}")
    for heading, text in report.sections:
        if text.strip():
            yield _text(_HEADINGS.get(heading) or _own(heading.lower().replace(" ", "_"), heading), text)
    remarks = report.remarks if report.signed.marks_only else report.first_read_remark
    for remark in (*remarks, *([MODEL_CAVEAT, report.model_limits] if report.model_rows else [])):
        yield _text(codes.DCM.Comment, remark)


def measurement_report(report: Report) -> sr.MeasurementReport:
    groups = _Groups(report)
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_person_context=groups.reader), codes.SCT.PlainRadiography, groups.all()
    )
    *context, measurements = content[0].ContentSequence
    images = [
        sr.ImageContentItem(codes.SCT.Source, image.class_uid, image.instance_uid, relationship_type=_CONTAINS)
        for image in referenced_images(report)
    ]
    record = [_text(codes.DCM.Comment, f"{name}: {value}") for name, value in report.provenance]
    # The words come first, because a PACS shows the tree from the top.
    content[0].ContentSequence = sr.ContentSequence(
        [
            *context,
            _container(Code("C0034375", "UMLS", "Qualitative Evaluations"), [*_words(report), *record]),
            measurements,
            _container(codes.DCM.ImageLibrary, [_container(codes.DCM.ImageLibraryGroup, images)]),
        ]
    )
    return content
