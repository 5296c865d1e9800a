"""What a DICOM header says, and when that rules out an adult human chest radiograph."""

import re

from pydicom import Dataset, uid

from core.imaging.age import age_years, birth_date
from core.imaging.kinds import acquisition_time, is_decubitus, names_the_chest, picture_kind, source_uid
from core.imaging.radiograph import A_CHILD, ADULT_AGE, AN_ANIMAL, Header, Refusal, RefusalCode
from core.imaging.spacing import spacing_mm
from core.imaging.tags import day, items, text

# Digitised and secondary-capture films carry OT or SC, so for those the pixels decide.
RADIOGRAPH_MODALITIES = {"CR", "DX", "DR", "RG", "OT", "SC", ""}
_MODALITY_NAMES = {
    "CT": "a CT image", "MR": "an MR image", "US": "an ultrasound image", "MG": "a mammogram", "XA": "an angiogram",
    "NM": "a nuclear medicine image", "PT": "a PET image", "RF": "a fluoroscopy image",
}  # fmt: skip
_OTHER_BODY_PARTS = re.compile(
    "ABDOMEN|ABDOMENPELVIS|ANKLE|ARM|BREAST|CLAVICLE|COCCYX|[CLST]+SPINE|SPINE|ELBOW|EXTREMITY|FACE|FEMUR|FINGER|"
    "FOOT|FOREARM|HAND|HEAD|HIP|HUMERUS|JAW|KNEE|LEG|NECK|PELVIS|SHOULDER|SKULL|THIGH|TOE|WRIST"
)


def read_header(dataset: Dataset) -> Header:
    born, seen = birth_date(dataset), day(dataset, "StudyDate")
    spacing, spacing_kind = spacing_mm(dataset)
    return Header(
        patient_name=text(dataset, "PatientName"),
        patient_id=text(dataset, "PatientID"),
        birth_date=born.isoformat() if born else "",
        sex=text(dataset, "PatientSex").upper(),
        age_years=age_years(dataset),
        study_date=seen.isoformat() if seen else "",
        study_time=text(dataset, "StudyTime"),
        study_id=text(dataset, "StudyID"),
        accession=text(dataset, "AccessionNumber"),
        study_uid=text(dataset, "StudyInstanceUID"),
        series_uid=text(dataset, "SeriesInstanceUID"),
        instance_uid=text(dataset, "SOPInstanceUID"),
        class_uid=text(dataset, "SOPClassUID"),
        projection=text(dataset, "ViewPosition").upper(),
        spacing_mm=spacing,
        spacing_kind=spacing_kind,
        patient_id_issuer=text(dataset, "IssuerOfPatientID"),
        referring_physician=text(dataset, "ReferringPhysicianName"),
        manufacturer=text(dataset, "Manufacturer"),
        scanner_model=text(dataset, "ManufacturerModelName"),
        station=text(dataset, "StationName"),
        indication=_indication(dataset),
        modality=text(dataset, "Modality").upper(),
        kind=picture_kind(dataset),
        source_uid=source_uid(dataset),
        acquired=acquisition_time(dataset),
        decubitus=is_decubitus(dataset),
    )


def _indication(dataset: Dataset) -> str:
    requests = items(dataset, "RequestAttributesSequence")
    reasons = (
        *(text(each, "ReasonForTheRequestedProcedure") for each in (dataset, *requests)),
        text(dataset, "ReasonForStudy"),
        text(dataset, "AdmittingDiagnosesDescription"),
    )
    return next(filter(None, reasons), "").replace("\\", "; ")


def names_another_part(description: str) -> bool:
    """Whether a text such as "XR left hand" names a body part, and not the chest."""
    # In French, any frontal view is "de face".
    words = [word for word in re.findall("[A-Z]+", description.upper()) if word != "FACE"]
    return not names_the_chest(description) and any(map(_OTHER_BODY_PARTS.fullmatch, words))


def objection(dataset: Dataset) -> Refusal | None:
    modality = text(dataset, "Modality").upper()
    if modality not in RADIOGRAPH_MODALITIES:
        kind = _MODALITY_NAMES.get(modality, "another kind of image")
        return Refusal(RefusalCode.OTHER_MODALITY, f"it is {kind} (Modality {modality[:16]}), not a radiograph")
    species = text(dataset, "PatientSpeciesDescription") + "".join(
        text(item, "CodeMeaning") for item in items(dataset, "PatientSpeciesCodeSequence")
    )
    if (species or text(dataset, "PatientBreedDescription")) and not re.search("human|homo sapiens", species.lower()):
        return Refusal(RefusalCode.ANIMAL, AN_ANIMAL)
    if (age := age_years(dataset)) is not None and age < ADULT_AGE:
        return Refusal(RefusalCode.CHILD, A_CHILD)
    if tag := _marked_for_processing(dataset):
        cause = f"it is the detector's raw image ({tag} says FOR PROCESSING), and the model reads the processed one"
        return Refusal(RefusalCode.FOR_PROCESSING, cause)
    # Last, because a reader may overrule it, and it must not hide what they may not.
    if _OTHER_BODY_PARTS.fullmatch(part := re.sub(r"[\W_]", "", text(dataset, "BodyPartExamined").upper())):
        cause = f"it shows another body part (BodyPartExamined {part}), not a chest"
        return Refusal(RefusalCode.OTHER_BODY_PART, cause)
    return None


def _marked_for_processing(dataset: Dataset) -> str:
    """The tag that says so, if any."""
    if intent := text(dataset, "PresentationIntentType"):
        return "PresentationIntentType" if "PROCESSING" in intent.upper() else ""
    return "SOPClassUID" if uid.UID(text(dataset, "SOPClassUID")).name.endswith("For Processing") else ""
