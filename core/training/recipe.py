"""Everything that decides a training run. docs/training.md describes each field."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from core.catalogue import Fraction
from core.documents import Document
from core.model.encoders import Library
from core.model.sgt import Architecture
from core.model.text_encoder import DEFAULT_TEXT_ENCODER

Layout = Literal[
    "openi_compact", "nih_compact", "openi", "nih", "mimic", "chexpert", "image_folder", "cub", "manifest"
]  # fmt: skip


class Source(Document):
    name: str
    layout: Layout
    path: Path
    more: tuple[Path, ...] = ()  # further folders of the same source and layout
    small: tuple[Path, ...] = ()  # the same, with pictures that are only good for `concepts.small`
    weight: PositiveFloat = 1.0
    cross_validated: Fraction = 0.0  # of a later source's train split, which then trains the graphs too
    reads: Path | None = None  # radiologists' later labels, boxes and outlines for its pictures
    encoding: str = "utf-8"  # of a manifest that has no byte-order mark
    peer_predictions: Path | None = None


class EncoderSettings(Document):
    library: Library = "transformers"
    name: str = "facebook/dinov2-small"
    size: PositiveInt | None = None
    grey_scale: Literal["equalise", "standardise", "encoder"] = "encoder"
    crop_borders: bool = False
    blocks: PositiveInt | None = None
    trained_blocks: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _check_library(self) -> Self:
        if self.library == "open_clip" and (self.blocks or self.trained_blocks or self.size):
            raise ValueError("open_clip encoders are used whole and frozen: remove blocks, trained_blocks and size")
        return self


class SmallPictures(Document):
    """These join every step."""

    size: PositiveInt
    batch: Annotated[int, Field(ge=2)]
    kept_patches: Annotated[float, Field(gt=0, le=1)] = 1.0
    read_weight: PositiveFloat = 1.0  # of a small picture that has later reads


class ConceptStage(Document):
    supervision: Literal["ground_truth", "label_free", "mixed"] = "mixed"
    steps: PositiveInt = 1000
    batch: Annotated[int, Field(ge=2)] = 32
    head_rate: PositiveFloat = 1e-3
    encoder_rate: PositiveFloat = 2e-5  # of the last block
    rate_decay: Annotated[float, Field(gt=0, le=1)] = 1.0  # each earlier block's rate, over the next one's
    embedding_rate: Annotated[float, Field(ge=0)] = 0.0
    warm_up: PositiveInt = 40
    averaging: Annotated[float, Field(gt=0, le=1)] = 1.0  # each step's share in the moving average that a run keeps
    prior_weight: Annotated[float, Field(ge=0)] = 0.1
    lateral_weight: Fraction = 0.35
    healthy_weight: Fraction = 0.55
    boxed_weight: PositiveFloat = 1.6
    one_label_weight: Fraction = 1.0  # of a study with only one known diagnosis
    box_centring: Annotated[float, Field(ge=0)] = 0.0  # how hard evidence is spread over a box, most at its centre
    coded_places: bool = False  # whether the side and level in a study's codes narrow a sign's region
    later_val_trains: bool = False  # whether the val splits of all sources but the first are trained on
    # These apply to fine-tuning only.
    size: PositiveInt | None = None
    kept_patches: Annotated[float, Field(gt=0, le=1)] = 1.0
    early_size: PositiveInt | None = None
    early_steps: int = 0
    whole_steps: NonNegativeInt = 0  # the last steps keep every patch, as reading does
    mirrored: Fraction = 0.0  # the share of films that swap left and right
    synthetic_nodules: dict[str, Fraction] = {}
    coarsened: Fraction = 0.0  # the share of films that lose resolution
    small: SmallPictures | None = None

    def kept_at(self, step: int) -> float:
        return 1.0 if step >= self.steps - self.whole_steps else self.kept_patches


class AnatomyStage(Document):
    steps: PositiveInt = 2000
    copies: PositiveInt = 12  # varied ones of each film


class GraphStage(Document):
    steps: PositiveInt = 600
    batch: PositiveInt = 64
    corrected_batch: NonNegativeInt = 48
    rate: PositiveFloat = 3e-3
    missed_share: Fraction = 0.25  # of corrected studies, in which the model is made to have seen nothing
    correction_weight: float = 0.5
    locality_weight: float = 0.1
    push_shrinkage: float = 2e-3  # higher makes every correction count alike
    link_shrinkage: float = 2e-4  # higher makes all links of one kind count alike
    graph_shrinkage: float = 0.01  # higher leaves the attention more to the links, and less to the context
    balance_weight: float = 0.05
    sparsity_weight: float = 1e-4  # lambda of eq. 7
    l1_ratio: Fraction = 0.5  # phi of eq. 6


class FlagTargets(Document):
    """On validation studies."""

    likely_right: Fraction = 0.55
    likely_normals: Fraction = 0.03  # the share of normal studies with a "likely" flag
    flagged_normals: Fraction = 0.16  # and with any flag


class Recipe(Document):
    name: str
    licence: str = "Not stated"
    seed: int = 0
    catalogue: Path
    data: Path = Path()
    sources: tuple[Source, ...] = Field(min_length=1)
    folds: PositiveInt = 1
    start_from: Path | None = None  # a bundle whose encoder and concept head are trained further
    encoder: EncoderSettings = EncoderSettings()
    text_encoder: str = DEFAULT_TEXT_ENCODER
    concepts: ConceptStage = ConceptStage()
    architecture: Architecture = Architecture()
    graph: GraphStage = GraphStage()
    flags: FlagTargets = FlagTargets()
    shortcuts: dict[
        str, str
    ] = {}  # by diagnosis, a label of later reads that can give it away. Validation reports both
    outside: Path | None = None  # pictures of other hospitals, children and other things, for the gate
    anatomy: Path | None = None  # frontals with masks of the lungs and the heart
    anatomy_head: AnatomyStage = AnatomyStage()
    gate_pictures: Annotated[int, Field(ge=20)] = 1500

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if len({source.name for source in self.sources}) < len(self.sources):
            raise ValueError("two sources have the same name")
        return self


def load_recipe(path: Path, data: Path | None = None) -> Recipe:
    """Paths in a recipe are relative to its file; `data` replaces its data folder."""
    recipe = Recipe.read(path)
    paths = {
        "catalogue": path.parent / recipe.catalogue,
        "data": data or path.parent / recipe.data,
        "start_from": recipe.start_from and path.parent / recipe.start_from,
    }
    return recipe.model_copy(update=paths)
