"""What the details of all events share."""

from pydantic import BaseModel, ConfigDict

from core.documents import Document

Values = dict[str, float]
Flags = dict[str, str]


class Checkpoint(Document):
    log: str
    count: int
    head: str


class Detail(BaseModel):
    """Only the fields that were given are stored."""

    model_config = ConfigDict(frozen=True)


class Images(Detail):
    images: list[str] = []


class Step(Images):
    """Any event of a reading."""

    model: str = ""
