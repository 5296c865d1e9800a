"""The film area, as a reader uses it, and films to use it on."""

import re

import numpy as np
from PIL import Image

from tests.support.films import chest, write

_DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
_GREY = "(c, [x, y]) => c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data[0]"
_BRIGHT_CENTRE = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let [x, y, count] = [0, 0, 0];
    for (let at = 0; at < data.length / 4; at++) {
        if (data[4 * at] > 250) [x, y, count] = [x + at % canvas.width, y + Math.floor(at / canvas.width), count + 1];
    }
    return [x / count, y / count, Math.sqrt(count)];
}"""


def large_chest(path, side=3000, seed=0, **tags):
    """A chest with a detector's noise, so that no compression can flatter its size."""
    smooth = np.asarray(Image.fromarray(chest().astype(np.float32)).resize((side, side), Image.Resampling.BILINEAR))
    noise = np.random.default_rng(seed).integers(-24, 25, smooth.shape, dtype=np.int16)
    return write(path, (smooth + noise).clip(0, 4095).astype(np.uint16), **tags)


def target(path, side=400, **tags):
    """A grey ramp with one white square, a tenth as wide as the film and up and to the left of its centre."""
    pixels = np.tile(np.linspace(0, 3000, side).astype(np.uint16), (side, 1))
    pixels[side * 35 // 100 : side * 45 // 100, side * 35 // 100 : side * 45 // 100] = 4095
    return write(path, pixels, **tags)


class FilmOnScreen:
    def __init__(self, page, selector="#films figure:visible", number=0):
        self.page, self.figure = page, page(selector).nth(number)
        self.canvas = self.figure.locator("canvas")
        self.labels = self.figure.locator("[data-part=value]")

    def whole(self):
        self.figure.locator("canvas[data-painted=full]").wait_for()
        return self

    def _drawn(self):
        self.page.tab.evaluate(_DRAWN)
        return self.canvas

    def grey(self, x=0.5, y=0.5):
        return self._drawn().evaluate(_GREY, [x, y])

    def square(self):
        """Where the target's white square is on the canvas, and its side."""
        return self._drawn().evaluate(_BRIGHT_CENTRE)

    def zoom(self):
        return float(re.search(r"\u00d7([\d.]+)", self._drawn().get_attribute("aria-label"))[1])

    def side(self):
        """Of a square film that is not zoomed."""
        box = self._drawn().bounding_box()
        return min(box["width"], box["height"])

    def point_at(self, x, y):
        """In pixels from the canvas's centre."""
        box = self.canvas.bounding_box()
        self.page.tab.mouse.move(box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y, steps=2)

    def drag(self, start, end, button="left"):
        self.point_at(*start)
        self.page.tab.mouse.down(button=button)
        self.point_at(*end)
        self.page.tab.mouse.up(button=button)
