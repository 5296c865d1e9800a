"""The drafted report, on the shipped catalogue."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.audit.details import PredictedFilm
from core.catalogue import Catalogue
from core.errors import HilumError
from core.folders import ASSETS
from core.imaging.radiograph import Header, SpacingKind
from core.inference.edits import Edit, Setting
from core.reading.drafting import redrafted
from core.reading.findings import critical_findings, undecided_rest
from core.reading.measurements import Drawing, measure
from core.reading.sentences import Sentences, report_wording
from core.reading.state import Reading

CATALOGUE = Catalogue.read(ASSETS / "catalogue.yaml")
HALF_MM = Header(spacing_mm=(0.5, 0.5))
UNSURE = Edit(setting=Setting.CANNOT_ASSESS, value=0.1)


def said(value, side=""):
    return Edit(setting={0: Setting.ABSENT, 1: Setting.PRESENT}.get(value, Setting.GRADED), value=value, side=side)


def drawn(*lines, header=HALF_MM, **rest):
    kind = "ratio" if lines[1:] else "ruler"
    return measure(Drawing(id="a", film="f", kind=kind, lines=lines, **{"in_report": True} | rest), header)


def reading(present=(), absent=(), measured=(), normal=False, **edits):
    return Reading(
        "R",
        "S",
        "ann",
        films=[PredictedFilm(sha256="f", view="frontal", refusal="", chest=True)],
        edits=edits,
        findings=dict.fromkeys(present, True) | dict.fromkeys(absent, False),
        measurements=dict(enumerate(measured)),
        normal=normal,
    )


def report(of):
    sentences = Sentences(CATALOGUE, of)
    return sentences.findings(), sentences.impression()


def test_heart_failure_with_a_measured_nodule():
    measured = [
        drawn((0, 0, 30, 40), concept="nodule_or_mass"),
        drawn((0, 0, 174, 0), (0, 9, 300, 9)),
        drawn((0, 0, 99, 0), in_report=False),
    ]
    signs = {
        "pleural_fluid": said(1, "left"),
        "large_fluid_level": said(1, "right"),
        "nodule_or_mass": said(1, "right"),
    }
    signs |= {"vascular_congestion": said(0.7), "surgical_clips": said(1), "pleural_line": said(0), "kyphosis": UNSURE}
    assert report(reading(["effusion", "cardiomegaly", "edema"], ["pneumonia", "pneumothorax"], measured, **signs)) == (
        [
            "There is pulmonary edema.",
            "There is a nodule or mass on the right, measuring 25.0 mm.",
            "There is probably vascular congestion.",
            "No pneumonia.",
            "There is pleural fluid on the left.",
            "There is pleural fluid above the dome of the diaphragm on the right.",
            "No pneumothorax.",
            "There is cardiomegaly.",
            "Kyphosis cannot be assessed.",
            "There are surgical clips or sutures.",
            "The cardiothoracic ratio is 0.58.",
        ],
        [
            "Pulmonary edema.",
            "Bilateral pleural effusion.",
            "Nodule or mass on the right, measuring 25.0 mm.",
            "Cardiomegaly.",
        ],
    )


def test_negatives_share_sentences_and_only_a_normal_is_called_normal():
    assert report(reading(absent=CATALOGUE.diagnosis_ids)) == (
        [
            "No atelectasis, consolidation, pulmonary edema, emphysema, scarring or pneumonia.",
            "No lung nodule or mass.",
            "No pleural effusion, pleural thickening or pneumothorax.",
            "No cardiomegaly.",
            "No fracture.",
            "No hiatal or diaphragmatic hernia.",
        ],
        ["No pneumothorax, pulmonary edema or pneumonia."],
    )
    assert report(reading(normal=True))[1] == ["Normal chest radiograph."]
    assert report(reading(normal=True, scoliosis=said(1))) == (["There is scoliosis."], ["Scoliosis."])


def test_the_wording_names_only_what_the_catalogue_has():
    wording = report_wording()
    assert {*wording.signs, *wording.plural} <= set(CATALOGUE.concept_ids)
    assert set(wording.diagnoses) <= set(CATALOGUE.diagnosis_ids)
    assert set(wording.regions) <= set(CATALOGUE.groups)


@pytest.mark.parametrize(
    ("of", "critical"),
    [
        (reading(["pneumothorax"], pleural_line=said(1)), ["Pneumothorax"]),
        (
            reading(pleural_line=said(0.6), free_air=said(1)),
            ["Pleural line or pleural air", "Free air under the diaphragm"],
        ),
        (reading(["effusion"], ["pneumothorax"], free_air=said(0), deep_sulcus=UNSURE), []),
    ],
)
def test_what_someone_must_be_told_of(of, critical):
    assert critical_findings(CATALOGUE, of) == critical


def test_the_rest_leaves_out_whatever_the_reader_has_spoken_for():
    of = reading(["edema"], large_mass=said(1), pleural_line=UNSURE, pleural_fluid=said(0), basal_opacity=said(1))
    assert set(CATALOGUE.diagnosis_ids) - set(undecided_rest(CATALOGUE, of)) == {"edema", "lung_lesion", "pneumothorax"}


EDITS = st.just(UNSURE) | st.builds(said, st.sampled_from([0, 0.2, 0.8, 1]), st.sampled_from(["", "left"]))
READINGS = st.builds(
    lambda findings, edits: replace(reading(**edits), findings=findings),
    st.dictionaries(st.sampled_from(CATALOGUE.diagnosis_ids), st.booleans(), max_size=4),
    st.dictionaries(st.sampled_from(CATALOGUE.concept_ids), EDITS, max_size=4),
)


@settings(max_examples=60)
@given(READINGS)
def test_the_models_output_changes_no_word(of):
    sure = dict.fromkeys(CATALOGUE.concept_ids, 0.99), dict.fromkeys(CATALOGUE.diagnosis_ids, 0.99)
    loud = replace(of, model_concepts=sure[0], inferred=sure[0], model_diagnoses=sure[1], diagnoses=sure[1])
    assert report(loud) == report(of)
    assert bool(report(of)[0]) == bool(of.edits or of.findings)


@settings(max_examples=60)
@given(READINGS, READINGS, st.data())
def test_a_redraft_follows_the_reading_and_keeps_every_typed_word(first, second, data):
    before, after = report(first)[0], report(second)[0]
    own = [f"Typed {number}." for number in range(len(before))]
    shapes = st.sampled_from(["{0}\n{1}", "{1}\n{0}", "{0} {1}", "{1} {0}"])
    text = "\n".join(data.draw(shapes).format(*pair) for pair in zip(before, own, strict=True))
    merged = redrafted(text, "\n".join(before), "\n".join(after))
    assert sorted(merged.replace(". ", ".\n").splitlines()) == sorted(after + own)


def test_a_sentence_that_the_reader_changed_or_deleted_stays_so():
    basis, drafted = "Left effusion.\nNo edema.", "Pneumothorax.\nNo edema."
    assert redrafted("Small Left effusion.", basis, drafted) == "Small Left effusion.\nPneumothorax."
    assert redrafted("Left effusion.\nNo edema.\nSee CT.", basis, drafted) == "Pneumothorax.\nNo edema.\nSee CT."


@pytest.mark.parametrize(
    ("lines", "header", "text"),
    [
        ([(0, 0, 30, 40)], Header(), "50 px"),
        ([(0, 0, 30, 20)], Header(spacing_mm=(0.2, 0.1), spacing_kind=SpacingKind.DETECTOR), "5.0 mm at the detector"),
        ([(0, 0, 300, 0), (160, 50, 10, 80)], Header(), "CTR 0.50"),
    ],
)
def test_a_measurement_is_in_the_films_own_scale(lines, header, text):
    assert drawn(*lines, header=header).text == text


@pytest.mark.parametrize("lines", [[(5, 5, 6, 5)], [(0, 0, 300, 0), (0, 0, 1, 90)], [(0, 0, 300, 0), (0, 0, 20, 0)]])
def test_a_slip_is_no_measurement(lines):
    with pytest.raises(HilumError, match="too short"):
        drawn(*lines)
