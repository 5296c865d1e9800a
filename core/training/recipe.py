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
    # The share of each sign's true cases that the source's labels catch; 1 for signs that are not named.
    recall: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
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


class SmallSteps(Document):
    size: PositiveInt
    batch: Annotated[int, Field(ge=2)]
    every: Annotated[int, Field(ge=2)]


class ConceptStage(Document):
    supervision: Literal["ground_truth", "label_free", "mixed"] = "mixed"
    steps: PositiveInt = 1000
    batch: Annotated[int, Field(ge=2)] = 32
    head_rate: PositiveFloat = 1e-3
    encoder_rate: PositiveFloat = 2e-5
    prior_weight: Annotated[float, Field(ge=0)] = 0.1
    teacher_weight: Annotated[float, Field(ge=0)] = 0.3
    shared: bool = False  # whether the round is trained once for all folds, on the studies that none holds out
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
    twins: NonNegativeInt = 0  # films of each batch that come again, coarser and nudged, and must read alike
    small: SmallSteps | None = None  # steps on the sources' small pictures

    @model_validator(mode="after")
    def _check_twins(self) -> Self:
        if self.twins > self.batch:
            raise ValueError("`twins` cannot be more than `batch`")
        return self

    def is_small(self, step: int) -> bool:
        return self.small is not None and (self.steps - step) % self.small.every == 0

    def kept_at(self, step: int) -> float:
        return 1.0 if step >= self.steps - self.whole_steps else self.kept_patches


class GraphStage(Document):
    steps: PositiveInt = 600
    batch: PositiveInt = 64
    corrected_batch: NonNegativeInt = 48
    rate: PositiveFloat = 3e-3
    missed_share: Fraction = 0.25  # of corrected studies, in which the model is made to have seen nothing
    correction_weight: float = 0.5
    locality_weight: float = 0.1
    attention_weight: float = 0.3
    push_shrinkage: float = 2e-3  # higher makes every correction count alike
    gain_shrinkage: float = 0.05  # higher leaves corrections less to the graphs
    link_shrinkage: float = 2e-4  # higher keeps the links near their start, and leaves more to the graphs
    graph_shrinkage: float = 0.0  # higher keeps the graphs quiet on diagnoses with few positives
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
    teacher: Path | None = None  # a bundle whose reading of each training picture is a soft label
    encoder: EncoderSettings = EncoderSettings()
    text_encoder: str = DEFAULT_TEXT_ENCODER
    concepts: ConceptStage = ConceptStage()
    refinement: ConceptStage | None = None  # a second round, which starts from the first one's weights
    refinement_share: Fraction = 0.5  # of the second round in the weights that a fold keeps
    architecture: Architecture = Architecture()
    graph: GraphStage = GraphStage()
    flags: FlagTargets = FlagTargets()
    outside: Path | None = None  # pictures of other hospitals, children and other things, for the gate
    gate_pictures: Annotated[int, Field(ge=20)] = 1500

    @property
    def inherits(self) -> bool:
        """Whether it learns from an earlier bundle. Even a teacher passes on some of what it memorised."""
        return bool(self.start_from or self.teacher)

    @property
    def rounds(self) -> list[Self]:
        """The recipe of each round of the concept stage."""
        changes = {"concepts": self.refinement, "seed": self.seed + 1}
        return [self, self.model_copy(update=changes)] if self.refinement else [self]

    @model_validator(mode="after")
    def _check_rounds(self) -> Self:
        if self.refinement and self.refinement.supervision != self.concepts.supervision:
            raise ValueError("`refinement` must have the same supervision as `concepts`")
        if self.rounds[-1].concepts.shared:
            raise ValueError("the last round cannot be `shared`: add a `refinement` that trains each fold")
        return self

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
        "teacher": recipe.teacher and path.parent / recipe.teacher,
    }
    return recipe.model_copy(update=paths)
