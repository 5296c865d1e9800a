"""A trained model on disk: `model.json`, `weights.safetensors` and `encoder/`. No pickle."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from core.errors import HilumError
from core.model.abnormality import Abnormality
from core.model.bottleneck import ConceptHead, ViewFusion
from core.model.description import FORMAT, Description
from core.model.gate import Gate
from core.model.graphs import GraphText
from core.model.migration import missing_from_format_1
from core.model.reasoner import Reasoner

DESCRIPTION, WEIGHTS, ENCODER = "model.json", "weights.safetensors", "encoder"
# The model is never certain: 0 and 1 are the reader's.
_LEAST = 1e-6


class Network(nn.Module):
    """Every trained part but the encoder."""

    def __init__(
        self, head: ConceptHead, fusion: ViewFusion, reasoner: Reasoner, abnormality: Abnormality, gate: Gate | None
    ) -> None:
        super().__init__()
        self.head, self.fusion, self.reasoner, self.gate = head, fusion, reasoner, gate
        self.abnormality = abnormality

    def concept_values(self, frontal: Tensor, lateral: Tensor) -> Tensor:
        """From the head's mean logits for each view."""
        return self.reasoner.logic.graded(self.fusion(frontal, lateral).sigmoid().clamp(_LEAST, 1 - _LEAST))


def check_writable(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or (any(folder.iterdir()) and not (folder / DESCRIPTION).exists())):
        raise HilumError(f"{folder} exists and is not a model bundle. Choose an empty or new folder.")


def save_bundle(
    folder: Path, description: Description, save_encoder: Callable[[Path], object], network: Network
) -> None:
    """Write beside the folder first, so that a failure leaves an earlier bundle whole."""
    check_writable(folder)
    partial = folder.resolve().with_name(f"{folder.resolve().name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    save_encoder(partial / ENCODER)
    save_file({name: value.cpu().contiguous() for name, value in network.state_dict().items()}, partial / WEIGHTS)
    (partial / DESCRIPTION).write_bytes(description.model_dump_json(indent=1).encode() + b"\n")
    folder.mkdir(exist_ok=True)
    shutil.rmtree(folder / ENCODER, ignore_errors=True)
    for name in (ENCODER, WEIGHTS, DESCRIPTION):
        (partial / name).replace(folder / name)
    partial.rmdir()


def read_description(folder: Path) -> Description:
    try:
        version = json.loads((folder / DESCRIPTION).read_bytes())["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise HilumError(f"{folder} is not a model bundle: it has no readable {DESCRIPTION}.") from error
    if version not in range(1, FORMAT + 1):
        raise HilumError(f"{folder} has bundle format {version}, and this Hilum reads up to {FORMAT}. Upgrade Hilum.")
    return Description.read(folder / DESCRIPTION)


def read_network(folder: Path, description: Description) -> Network:
    catalogue = description.catalogue
    try:
        weights = load_file(folder / WEIGHTS)
        summary_width, patch_width = weights["head.whole.weight"].shape[1], weights["head.patch.weight"].shape[1]
        text = GraphText(*(weights[f"reasoner.graphs.{part}_text"] for part in ("concept", "answer", "question")))
        network = Network(
            ConceptHead(summary_width, patch_width, len(catalogue.concepts)),
            ViewFusion(len(catalogue.concepts)),
            Reasoner(catalogue, text, description.architecture),
            Abnormality(len(catalogue.concepts)),
            Gate(weights["gate.centres"].shape[1]) if catalogue.domain == "chest" else None,
        )
        neutral = missing_from_format_1(network.state_dict()) if description.format == 1 else {}
        network.load_state_dict(neutral | weights)
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise HilumError(f"{folder / WEIGHTS} is missing, damaged or does not fit {DESCRIPTION}.") from error
    return network.requires_grad_(False).eval()


def bundle_files(folder: Path) -> list[Path]:
    encoder_files = sorted(path for path in (folder / ENCODER).glob("*") if path.suffix in (".json", ".safetensors"))
    return [folder / DESCRIPTION, folder / WEIGHTS, *encoder_files]


def bundle_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in bundle_files(folder):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
