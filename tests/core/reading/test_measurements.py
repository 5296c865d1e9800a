import pytest

from core.errors import HilumError
from core.imaging.radiograph import Header, SpacingKind
from core.reading.measurements import Drawing, measure


def drawn(lines, header):
    return measure(Drawing(id="a", film="f", kind="ratio" if lines[1:] else "ruler", lines=lines), header)


@pytest.mark.parametrize(
    ("lines", "header", "text"),
    [
        ([(0, 0, 30, 40)], Header(), "50 px"),
        ([(0, 0, 30, 20)], Header(spacing_mm=(0.2, 0.1), spacing_kind=SpacingKind.DETECTOR), "5.0 mm at the detector"),
        ([(0, 0, 300, 0), (160, 50, 10, 80)], Header(), "CTR 0.50"),
    ],
)
def test_a_measurement_is_in_the_films_own_scale(lines, header, text):
    assert drawn(lines, header).text == text


@pytest.mark.parametrize("lines", [[(5, 5, 6, 5)], [(0, 0, 300, 0), (0, 0, 1, 90)], [(0, 0, 300, 0), (0, 0, 20, 0)]])
def test_a_slip_is_no_measurement(lines):
    with pytest.raises(HilumError, match="too short"):
        drawn(lines, Header(spacing_mm=(0.5, 0.5)))
