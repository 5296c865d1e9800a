"""Real chests, wrapped as DICOM in whatever form a test needs."""

import csv
import subprocess
from functools import cache

import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from app.server.site import packaged_chest
from tests.support.needs import program, shared


@cache
def chest():
    """The packaged PA chest as 12-bit values that span their range, bone bright, 520 x 490."""
    small = np.asarray(Image.fromarray(packaged_chest().read().brightness()).resize((490, 520), Image.Resampling.BOX))
    values = np.rint((small - small.min()) / np.ptp(small) * 4095).astype(np.uint16)
    values.flags.writeable = False
    return values


def dataset(pixels=None, **tags):
    """A tag given as None is left out."""
    pixels = chest() if pixels is None else pixels
    bits, colour = 8 * pixels.itemsize, pixels.ndim == 3
    defaults = {
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": uid.ComputedRadiographyImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": uid.generate_uid(),
        "Modality": "CR",
        "PatientName": "Testname^Sample",
        "PatientID": "PID-4711",
        "StudyDate": "20240131",
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "SamplesPerPixel": 3 if colour else 1,
        "PlanarConfiguration": 0 if colour else None,
        "PhotometricInterpretation": "RGB" if colour else "MONOCHROME2",
        "BitsAllocated": bits,
        "BitsStored": min(bits, 12),
        "HighBit": tags.get("BitsStored", min(bits, 12)) - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "PixelData": pixels.tobytes(),
    }
    result = Dataset()
    result.update({name: value for name, value in (defaults | tags).items() if value is not None})
    result.file_meta = FileMetaDataset()
    result.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return result


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(path, enforce_file_format=True)
    return path


def write(path, pixels=None, **tags):
    return save(path, dataset(pixels, **tags))


def convert(path, command):
    """Rewrite a file with a dcmtk command, such as "dcmcjpeg +eb"."""
    name, *options = command.split()
    subprocess.run([program(name), *options, path, path], check=True, capture_output=True)
    return path


def openi_pair(number=0):
    """The frontal and lateral JPEG of a two-view Open-i test study."""
    folder = shared("openi")
    with (folder / "studies.csv").open() as studies, (folder / "images.csv").open() as images:
        views = {row["study"]: {} for row in csv.DictReader(studies) if row["split"] == "test"}
        for row in csv.DictReader(images):
            views.get(row["study"], {})[row["view"]] = folder / "images" / row["file"]
    pair = [pair for pair in views.values() if len(pair) == 2][number]
    return pair["frontal"], pair["lateral"]


def write_pair(folder, number=0, **tags):
    """An Open-i pair as one DICOM study with no ViewPosition."""
    tags = {"StudyInstanceUID": uid.generate_uid(), **tags}
    pictures = zip(("frontal.dcm", "lateral.dcm"), openi_pair(number), strict=True)
    return [write(folder / name, np.asarray(Image.open(source).convert("L")), **tags) for name, source in pictures]
