"""A trained model on disk: `model.json`, `weights.safetensors` and `encoder/`. No pickle."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from core.catalogue import Concept
from core.errors import HilumError
from core.folders import replacing_folder
from core.model import old_bundles
from core.model.abnormality import Abnormality
from core.model.anatomy import AnatomyHead
from core.model.bottleneck import ConceptHead, ViewFusion
from core.model.carrying import carried_weights
from core.model.description import FORMAT, Description
from core.model.gate import Gate
from core.model.graphs import GraphText
from core.model.network import Network
from core.model.reasoner import Reasoner

DESCRIPTION, WEIGHTS, ENCODER = "model.json", "weights.safetensors", "encoder"


def check_writable(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or (any(folder.iterdir()) and not (folder / DESCRIPTION).exists())):
        raise HilumError(f"{folder} exists and is not a model bundle. Choose an empty or new folder.")


def _contents(description: Description, network: Network) -> dict[str, bytes]:
    """The files beside the encoder, in the order in which they are hashed."""
    weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    return {DESCRIPTION: description.model_dump_json(indent=1).encode() + b"\n", WEIGHTS: save(weights)}


def save_bundle(
    folder: Path, description: Description, save_encoder: Callable[[Path], object], network: Network
) -> None:
    """Write beside the folder first, so that a failure leaves an earlier bundle whole."""
    check_writable(folder)
    with replacing_folder(folder, last=DESCRIPTION) as written:
        save_encoder(written / ENCODER)
        for name, content in _contents(description, network).items():
            (written / name).write_bytes(content)


def read_description(folder: Path) -> Description:
    try:
        version = json.loads((folder / DESCRIPTION).read_bytes())["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise HilumError(f"{folder} is not a model bundle: it has no readable {DESCRIPTION}.") from error
    if version not in range(1, FORMAT + 1):
        raise HilumError(f"{folder} has bundle format {version}, and this Hilum reads up to {FORMAT}. Upgrade Hilum.")
    return Description.read(folder / DESCRIPTION)


def _untrained_network(description: Description, weights: dict[str, Tensor]) -> Network:
    """One with the sizes of these weights, and room for every sign of the catalogue."""
    catalogue, signs = description.catalogue, len(description.catalogue.concepts)
    summary_width, patch_width = weights["head.whole.weight"].shape[1], weights["head.patch.weight"].shape[1]
    text = GraphText(*(weights[f"reasoner.graphs.{part}_text"] for part in ("concept", "answer", "question")))
    text = text._replace(concepts=text.concepts.new_zeros(signs, text.concepts.shape[1]))
    reasoner = Reasoner if description.format == FORMAT else old_bundles.LinkReasoner
    return Network(
        catalogue,
        ConceptHead(summary_width, patch_width, signs),
        AnatomyHead(patch_width) if "anatomy.norm.weight" in weights else None,
        Gate(weights["gate.centres"].shape[1]) if catalogue.domain == "chest" else None,
        ViewFusion(catalogue),
        reasoner(catalogue, text, description.architecture),
        Abnormality(signs),
    )


def _network(description: Description, weights: dict[str, Tensor], trained_for: Sequence[Concept]) -> Network:
    network = _untrained_network(description, weights)
    fresh = network.state_dict()
    if description.format < FORMAT:
        weights = old_bundles.upgraded_weights(weights, fresh, description.format)
    elif trained_for != description.catalogue.concepts:
        weights = carried_weights(weights, trained_for, fresh, description)
    network.load_state_dict(weights)
    return network.requires_grad_(False).eval()


def read_network(folder: Path, description: Description) -> Network:
    """Signs that only readers set may have been appended to the catalogue by hand."""
    concepts = description.catalogue.concepts
    try:
        weights = load_file(folder / WEIGHTS)
        trained = len(weights["head.whole.bias"])
        appended = all(each.reader_only for each in concepts[trained:]) and trained < len(concepts)
        return _network(description, weights, concepts[:trained] if appended else concepts)
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise HilumError(f"{folder / WEIGHTS} is missing, damaged or does not fit {DESCRIPTION}.") from error


def with_concepts(
    description: Description, network: Network, concepts: Iterable[Concept]
) -> tuple[Description, Network]:
    """A copy of the model, with these signs and links in place of its own. Nothing is trained."""
    if description.format < FORMAT:
        raise HilumError(f"The model {description.name} is of an earlier format, whose signs and links are fixed.")
    changed = description.with_catalogue(description.catalogue.with_concepts(concepts))
    return changed, _network(changed, network.state_dict(), description.catalogue.concepts)


def save_beside_encoder(folder: Path, description: Description, network: Network, encoder_of: Path) -> None:
    """Save a bundle that has the encoder of the one in `encoder_of`."""
    save_bundle(
        folder, description, partial(shutil.copytree, encoder_of / ENCODER, copy_function=shutil.copyfile), network
    )


def bundle_files(folder: Path) -> list[Path]:
    encoder_files = sorted(path for path in (folder / ENCODER).glob("*") if path.suffix in (".json", ".safetensors"))
    return [folder / DESCRIPTION, folder / WEIGHTS, *encoder_files]


def _hash(contents: Iterable[bytes], files: Iterable[Path]) -> str:
    digest = hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents))
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def bundle_hash(folder: Path) -> str:
    return _hash([], bundle_files(folder))


def hash_beside_encoder(description: Description, network: Network, encoder_of: Path) -> str:
    """That of the bundle which `save_beside_encoder` would write."""
    contents = _contents(description, network)
    return _hash(contents.values(), bundle_files(encoder_of)[len(contents) :])
