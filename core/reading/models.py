"""A copy of each model that readers have used, so that their readings still show and replay after an upgrade."""

import shutil
from functools import lru_cache
from pathlib import Path

from core.errors import HilumError
from core.folders import make_private_folder, replacing
from core.model.bundle import bundle_files
from core.model.model import Model
from core.store.backup import MODELS
from core.store.films import SHA256, file_hash


def keep_model(model: Model, data_folder: Path) -> Path:
    """Gives the folder of the copy."""
    kept = make_private_folder(data_folder / MODELS) / model.hash
    try:
        for source in bundle_files(model.folder):
            copy = kept / source.relative_to(model.folder)
            if not copy.exists() or file_hash(copy) != file_hash(source):
                with source.open("rb") as original, replacing(make_private_folder(copy.parent) / copy.name) as file:
                    shutil.copyfileobj(original, file)
    except OSError as error:
        raise HilumError(f"The model could not be copied to {kept}: {error.strerror}.") from error
    return kept


def kept_model(data_folder: Path, wanted_hash: str) -> Model | None:
    """None unless a whole and unchanged copy is there."""
    try:
        model = Model(data_folder / MODELS / wanted_hash) if SHA256.fullmatch(wanted_hash) else None
    except (HilumError, OSError):
        return None
    return model if model and model.hash == wanted_hash else None


class Models:
    """The model that makes new predictions, and those that made earlier ones."""

    def __init__(self, served: Model, data_folder: Path) -> None:
        self.served = served
        self._kept = lru_cache(maxsize=4)(lambda wanted_hash: kept_model(data_folder, wanted_hash))

    def find(self, wanted_hash: str) -> Model | None:
        return self.served if wanted_hash == self.served.hash else self._kept(wanted_hash)
