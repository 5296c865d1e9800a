"""What the page must know to draw and measure a film's pixels."""

from core.documents import Document
from core.imaging.display import Picture
from core.imaging.radiograph import Header, SpacingKind


class PictureView(Document):
    width: int  # of the film
    height: int
    columns: int  # of this picture of it
    rows: int
    step: int
    full: bool  # two bytes to a value; a first picture has one
    darkest: float
    brightest: float
    spacing: tuple[float, float] | None  # mm between the film's rows, and between its columns
    spacing_kind: SpacingKind
    projection: str


def picture_view(picture: Picture, header: Header) -> PictureView:
    (height, width), (rows, columns) = picture.film_shape, picture.values.shape
    return PictureView(
        width=width,
        height=height,
        columns=columns,
        rows=rows,
        step=picture.step,
        full=picture.is_full,
        darkest=picture.darkest,
        brightest=picture.brightest,
        spacing=header.spacing_mm,
        spacing_kind=header.spacing_kind,
        projection=header.projection[:16],
    )
