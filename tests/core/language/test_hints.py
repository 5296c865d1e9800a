import pytest

from core.catalogue import Catalogue, Concept, Diagnosis, Pattern
from core.errors import HilumError
from core.folders import ASSETS
from core.language.hints import MAX_HINT_CHARACTERS, HintReader, Understood, settings_from

CATALOGUE = Catalogue.read(ASSETS / "catalogue.yaml")
READER = HintReader(CATALOGUE, {})
SIGNS = {
    "fluid": "pleural_fluid", "large": "large_fluid_level", "air": "pleural_line", "heart": "enlarged_heart",
    "marked": "markedly_enlarged_heart", "airspace": "airspace_opacity", "pneumonia": "infective_pattern",
    "atelectasis": "atelectatic_opacity", "scar": "scar_lines", "nodule": "nodule_or_mass", "mass": "large_mass",
    "nodules": "multiple_nodules", "basal": "basal_opacity", "tube": "line_or_tube", "edema": "edema_pattern",
    "congestion": "vascular_congestion", "fracture": "cortical_break", "wide": "wide_mediastinum",
    "hilum": "hilar_enlargement", "tortuous": "tortuous_aorta", "calcified": "aortic_calcification",
    "infiltrate": "ill_defined_infiltrate", "mid": "mid_zone_opacity", "upper": "upper_zone_opacity",
    "perihilar": "perihilar_opacity", "retrocardiac": "retrocardiac_opacity", "patchy": "patchy_opacity",
}  # fmt: skip
CLEAR = (
    "-airspace -pneumonia -infiltrate -atelectasis -edema -nodule -basal -mid -upper -perihilar -retrocardiac -patchy"
)


def values(short):
    """`+fluid -air` as settings."""
    return {SIGNS.get(word[1:], word[1:]): word[0] == "+" for word in short.split()}


def settings(hint, reader=READER):
    return settings_from(reader.read(hint))


def marked(item):
    return [item.clause[start:end] for start, end in item.unknown]


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        ("small pneumothorax after chest tube removal", "+air"),
        ("pneumothorax is not under tension", ""),
        ("pneumothorax not seen on the earlier film", ""),
        ("cardiomegaly with clear lungs", f"+heart {CLEAR}"),
        ("effusion not increased", ""),
        ("effusion not drained", ""),
        ("nearly resolved pneumothorax", "+air"),
        ("no effusion, mild cardiomegaly, RLL atelectasis/scarring", "-fluid +heart -marked"),
        ("atelectasis not pneumonia", "+atelectasis -pneumonia"),
        ("no ptx small effusion", "-air +fluid -large"),
        ("no pneumothorax and bilateral effusions", "-air +fluid"),
        ("no apical pneumothorax", ""),
        ("skin fold mimicking pneumothorax", ""),
        ("nipple shadow rather than nodule", ""),
        ("remove effusion", ""),
        ("false positive nodule", "-nodule"),
        ("The pneumothorax\nis no longer seen.", "-air"),
        ("THERE IS NO VISIBLE\nPNEUMOTHORAX.", "-air"),
        ("Pneumothorax: N", "-air"),
        ("Pneumothorax: no Effusion: yes", "-air +fluid"),
        ("INDICATION: Pneumonia. FINDINGS: Lungs are clear.", CLEAR),
        ("moderate cardiomegaly with small effusion", "+heart +marked +fluid -large"),
        ("bilateral effusions with nodule", "+fluid +nodule"),
        ("2 cm mass", "+nodule -mass"),
        ("right effusion and collapse", "+fluid +atelectasis"),
        ("efusion and cardiomegaly", "+heart"),
        ("no pneumothorax, large left effusion", "-air +fluid +large"),
    ],
)
def test_hints_that_are_easy_to_misread(hint, expected):
    assert settings(hint) == values(expected)


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        ("EFFUSIONS.", "+fluid"),
        ("The heart is not enlarged", "-heart"),
        ("No pneumothorax", "-air"),
        ("Pneumothorax is not seen", "-air"),
        ("There isn’t a pneumothorax", "-air"),
        ("this is not a pneumothorax", "-air"),
        ("Pneumothorax, now resolved", "-air"),
        ("The previously seen effusion has resolved", "-fluid"),
        ("Pneumothorax has been ruled out", "-air"),
        ("Pneumothorax has not resolved", "+air"),
        ("Effusion -ve", "-fluid"),
        ("Pneumothorax-free", "-air"),
        ("No nodules bilaterally", "-nodule"),
        ("pneumothorax, no tension", "+air"),
        ("small left effusion, atelectasis, both resolved", "-atelectasis"),
        ("No change in the effusion", "+fluid"),
        ("Effusion, unchanged from prior", "+fluid"),
        ("Non-calcified nodule", "+nodule"),
        ("old rib fracture", "+fracture"),
        ("Consolidation which may represent pneumonia", "+airspace"),
        ("consolidation without air bronchograms", "+airspace"),
        ("The aorta is tortuous and calcified", "+tortuous +calcified"),
        # Lists
        ("cardiomegaly, effusion, atelectasis", "+heart +fluid +atelectasis"),
        ("No consolidation, effusion, or pneumothorax", "-airspace -fluid -air"),
        ("No consolidation; effusion; or pneumothorax", "-airspace -fluid -air"),
        ("No edema, effusion, nodule or mass", "-edema -fluid -nodule"),
        ("neither effusion nor pneumothorax", "-fluid -air"),
        ("No effusion, pneumothorax, consolidation", "-fluid"),
        ("Consolidation, effusion and pneumothorax are absent", "-airspace -fluid -air"),
        ("Lungs are clear of consolidation, effusion or pneumothorax", "-airspace -fluid -air"),
        ("No effusion/pneumothorax", "-fluid -air"),
        ("Cardiomegaly without effusion", "+heart -fluid"),
        ("cardiomegaly no effusion", "+heart -fluid"),
        ("No pneumothorax but an effusion", "-air +fluid"),
        ("No pneumothorax, small effusion", "-air +fluid -large"),
        ("Small effusion, no pneumothorax", "-air +fluid -large"),
        ("Effusion present and pneumothorax absent", "-air +fluid"),
        ("No effusion, cardiomegaly", "-fluid"),
        ("No consolidation, large pneumothorax", "-airspace"),
        ("No pneumothorax, patchy atelectasis or consolidation", "-air"),
        ("Stable heart size, enlarged hilum", "+hilum"),
        ("enlarged heart small effusion", "+heart +fluid -large"),
        # Lines, forms and headings
        ("No consolidation,\neffusion or\npneumothorax", "-airspace -fluid -air"),
        ("No pleural\neffusion", "-fluid"),
        ("effusion\nno pneumothorax", "+fluid -air"),
        ("No pneumothorax\nCardiomegaly", "-air +heart"),
        ("no pneumothorax\ncardiomegaly", "-air"),
        ("- effusion\n- no pneumothorax\n- cardiomegaly", "+fluid -air +heart"),
        ("1. Cardiomegaly 2. No effusion", "+heart -fluid"),
        ("pneumothorax: none", "-air"),
        ("Pneumothorax? No.", "-air"),
        ("pneumothorax - no\neffusion - yes", "-air +fluid"),
        ("PNEUMOTHORAX: N\r\nEFFUSION: Y", "-air +fluid"),
        ("Pneumothorax:\nEffusion: Y", "+fluid"),
        ("Heart: enlarged. Pleura: no effusion or pneumothorax", "+heart -fluid -air"),
        ("HISTORY\nPneumonia. Edema.\nIMPRESSION\nEffusion.", "+fluid"),
        # Size
        ("Large effusion", "+fluid +large"),
        ("No large effusion", "-large"),
        ("The heart is mildly enlarged", "+heart -marked"),
        ("markedly improved cardiomegaly", "+heart"),
        ("small to moderate effusion", "+fluid"),
        ("Small left effusion. Large right effusion.", "+fluid +large"),
        ("Small left effusion. Right effusion.", "+fluid"),
        ("bilateral effusions, small on the left", "+fluid"),
        ("pneumothorax, large, with effusion", "+air +fluid"),
        ("pneumothorax (large) and effusion", "+air +fluid"),
        ("effusion, large, and pneumothorax", "+air +fluid +large"),
        ("Pneumothorax. Large, with effusion.", "+air"),
        ("cardiomegaly, large right and small left effusions", "+heart +fluid +large"),
        ("Nodule of 1.5 cm", "+nodule -mass"),
        ("30 mm mass", "+nodule -mass"),
        ("2 x 4 cm nodule", "+nodule +mass"),
        ("nodule 4 cm above the hilum", "+nodule"),
        ("mass, increased 1 cm", "+nodule"),
        ("two 5 mm nodules", "+nodule +nodules -mass"),
        # Shorthand and normal statements
        ("RLL opacity", "+basal"),
        ("LLL collapse", "+atelectasis +lobar_collapse"),
        ("no lobar collapse", "-lobar_collapse"),
        ("no acute fracture", "-acute_fracture"),
        ("s/p median sternotomy", "+sternotomy"),
        ("Subcutaneous emphysema", "+subcutaneous_emphysema"),
        ("cavitating mass", "+nodule +mass +cavitation"),
        ("ETT", "+tube"),
        ("NG tube", "+tube"),
        ("right IJ line, tip in the SVC", "+tube"),
        ("heart failure", "+congestion"),
        ("normal heart size", "-heart"),
        ("lungs are clear", CLEAR),
        ("Heart and mediastinum are normal in size and contour", "-heart -wide"),
        ("chest x-ray shows a normal heart", "-heart"),
        ("normal pulmonary vessels", "-congestion"),
        ("lung bases clear", "-basal"),
        ("Cardiomegaly, otherwise normal", "+heart"),
        ("Lungs are clear. Left basal atelectasis.", "+atelectasis"),
    ],
)
def test_what_a_hint_sets(hint, expected):
    assert settings(hint) == values(expected)


SETS_NOTHING = {
    "uncertain": [
        "Possible pneumothorax", "Pneumothorax?", "?pneumothorax", "Is there an effusion", "Rule out pneumothorax",
        "r/o ptx, effusion", "Effusion cannot be excluded", "Pneumothorax is not ruled out", "Pneumothorax unlikely",
        "Atelectasis vs. pneumonia", "Atelectasis or pneumonia", "Atelectasis, scarring or pneumonia",
        "Correlate clinically for pneumonia", "neither effusion nor pneumothorax can be excluded", "poss. effusion",
        "opacity may be due to pneumonia", "Pneumonia. Or atelectasis.", "call if pneumothorax",
    ],
    "not this film": [
        "History of pneumothorax", "Mother had emphysema", "Prior pneumonia", "Pneumonia 3 years ago",
        "History:\npneumonia", "effusion not present on prior", "effusion absent from the prior study",
        "old pneumothorax", "nodule on CT", "history of rib fracture",
    ],
    "leaves the rest open": [
        "No left effusion", "No displaced fracture", "No small effusion", "no new effusion", "no chest tube",
        "no tension pneumothorax",
        "no effusion or pneumothorax on the left", "no left effusion or pneumothorax", "right lung clear",
        "Right: no effusion. No pneumothorax.", "no pneumothorax except at the apex", "heart size top normal",
        "No effusion. Except on the left.", "no consolidation with air bronchograms",
    ],
    "something else": ["Pericardial effusion", "breast mass", "ankle edema", "degenerative change of the shoulder"],
    "two readings": [
        "Effusion. No effusion.", "large effusion. no effusion", "no, effusion", "effusion large pneumothorax small",
        "effusion left\npneumothorax", "pneumothorax no effusion yes", "pneumothorax no\neffusion", "Pneumothorax: Y/N",
        "Pneumothorax: N/A", "Pneumothorax:", "effusion with atelectasis has resolved", "effusion is not absent",
        "pneumothorax resolved effusion", "heart is not normal", "Pneumothorax. It has resolved.",
        "Negative for:\n- effusion\n- pneumothorax", "No evidence of\nEffusion\nPneumothorax",
        "effusion, now resolved\npneumothorax", "pneumothorax, large\neffusion", "pneumothorax? no\neffusion",
        "effusion small\nresolved pneumothorax",
        "cardiomegaly and large, left effusion",
        "Negative findings: effusion", "pneumothorax not due to fracture", "No pneumothorax. Possible pneumothorax.",
    ],
    "unknown words and marks": [
        "effusion without pneumothorax has vanished", "pneumothorax, no way", "denying effusion and pneumothorax",
        "effusion drained", "[ ] effusion", "-effusion", "effusion (-)", "+ effusion\n- pneumothorax", "effusion 0%",
        "Rejected findings: effusion. Edema.", "kein Pneumothorax", "non-pneumothorax", "pneumothorax 0.9",
    ],
}  # fmt: skip


@pytest.mark.parametrize("hint", [hint for hints in SETS_NOTHING.values() for hint in hints])
def test_a_doubtful_hint_sets_nothing_and_says_so(hint):
    understood = READER.read(hint)
    assert understood
    assert settings_from(understood) == {}


@pytest.mark.parametrize(
    ("hint", "suggested", "why", "unknown"),
    [
        ("efusion and cardiomegaly", "+fluid", "has words that were not understood", ["efusion"]),
        ("no pnuemothorax", "-air", "has words that were not understood", ["pnuemothorax"]),
        ("Effusion.\n  Wobbly pneumothorax", "+air", "has words that were not understood", ["Wobbly"]),
        ("thyroid nodule", "+nodule", "has words that were not understood", ["thyroid"]),
        ("possible pneumonia", "+pneumonia", "uncertain", []),
        ("skin fold mimicking pneumothorax", "-air", "uncertain", []),
        ("no apical pneumothorax", "-air", "denies only one kind or side", []),
        ("pneumothorax is not under tension", "+air", "can be read in more than one way", []),
        ("heart failure", "+heart +edema", "one of the signs of this condition", []),
    ],
)
def test_what_is_not_set_is_suggested(hint, suggested, why, unknown):
    offered = [item for item in READER.read(hint) if item.present is None]
    assert {item.concept: item.suggested for item in offered} == values(suggested)
    assert [(item.why, marked(item)) for item in offered] == [(why, unknown)] * len(offered)


def test_a_sign_that_is_set_is_not_offered_as_absent():
    assert [(item.present, item.suggested) for item in READER.read("left effusion, no right effusion")] == [
        (True, None),
        (None, None),
    ]


@pytest.mark.parametrize(
    ("hint", "sides"),
    [
        ("small left effusion", {"fluid": "left"}),
        ("effusion on the right, pneumothorax on the left", {"fluid": "right", "air": "left"}),
        ("left effusion\nright pneumothorax", {"fluid": "left", "air": "right"}),
        ("RLL opacity and cardiomegaly", {"basal": "right", "heart": ""}),
        ("effusion on the right\nleft pneumothorax", {"fluid": "right", "air": "left"}),
        ("bibasilar atelectasis", {"atelectasis": "bilateral"}),
        ("effusions, R>L", {"fluid": "bilateral"}),
        ("Large right effusion. Small left effusion.", {"fluid": "bilateral", "large": "right"}),
    ],
)
def test_the_side_is_kept(hint, sides):
    found = {item.concept: item.side for item in READER.read(hint) if item.present}
    assert found == {SIGNS[name]: side for name, side in sides.items()}


def test_nothing_is_dropped_in_silence():
    assert READER.read("") == []
    assert READER.read("...") == [Understood("...")]
    assert READER.read("Nice weather") == [Understood("Nice weather", unknown=((0, 4), (5, 12)))]
    effusion, other = READER.read("effusion and bronchiectasis")
    assert (effusion.present, other.concept, marked(other)) == (True, None, ["bronchiectasis"])


def test_a_similar_word_only_suggests():
    (item,) = HintReader(CATALOGUE, {"tortile": "tortuous"}).read("tortile aorta")
    assert (item.concept, item.present, item.suggested, marked(item)) == ("tortuous_aorta", None, True, ["tortile"])


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        ("2 cm mass", "+nodule -mass"),
        ("small effusion", "+fluid -large"),
        ("LLL collapse", "+atelectasis"),
        ("no lobar collapse", ""),
        ("subcutaneous emphysema", ""),
    ],
)
def test_a_catalogue_without_parents_or_reader_only_signs(hint, expected):
    concepts = tuple(c.model_copy(update={"parent": None}) for c in CATALOGUE.concepts if not c.reader_only)
    format_1 = Catalogue(diagnoses=CATALOGUE.diagnoses, concepts=concepts, regions=CATALOGUE.regions)
    assert settings(hint, HintReader(format_1, {})) == values(expected)


def test_a_sentence_without_end_only_suggests():
    assert [(item.present, item.suggested) for item in READER.read("effusion, " * 500)] == [(None, True)]


def test_a_long_hint_is_refused():
    with pytest.raises(HilumError, match="5,001 characters, and the limit is 5,000"):
        READER.read("x" * (MAX_HINT_CHARACTERS + 1))


def test_each_name_and_synonym_sets_its_own_sign():
    phrases = [(concept.id, phrase) for concept in CATALOGUE.concepts for phrase in (concept.name, *concept.synonyms)]
    assert [phrase for concept, phrase in phrases if settings(phrase).get(concept) is not True] == []


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        ("no Westermark sign or red wings", {"oligemia": False, "red_wing": False}),
        ("absent breast shadow", {"mastectomy": True}),
        ("the heart is enlarged", {"big": True}),
        ("normal heart size, lungs are clear", {"big": False}),
        ("no pneumothorax", {}),
        ("red wing, no Fleischner syndrome", {"red_wing": True}),
    ],
)
def test_a_catalogue_of_ones_own(hint, expected):
    concepts = (
        Concept(id="oligemia", name="Regional oligemia", synonyms=("Westermark sign",)),
        Concept(id="red_wing", name="Red wing"),
        Concept(id="mastectomy", name="Absent breast shadow"),
        Concept(id="big", name="Cardiomegaly"),
    )
    pattern = Pattern(id="p", name="Fleischner syndrome", prompt="", needs=(("oligemia",),))
    catalogue = Catalogue(diagnoses=(Diagnosis(id="any", name="Any"),), concepts=concepts, patterns=(pattern,))
    assert settings(hint, HintReader(catalogue, {})) == expected
