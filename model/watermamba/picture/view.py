"""All that is measured of one frame before the network runs."""

from dataclasses import dataclass

from watermamba.frames import Floats, Frame
from watermamba.picture import limit, mask, noise
from watermamba.picture.sample import CELLS, SIDE, in_cells, take


@dataclass(frozen=True)
class View:
    pixels: Frame
    cover: mask.Cover
    sample: Floats
    """With what is not picture painted over."""
    cells: Floats
    noise: noise.Noise
    signal: limit.Signal


def look_at(pixels: Frame, masked: mask.Bytes | None) -> View:
    """The view of a (H, W, C) frame."""
    sample = take(pixels)
    cover = mask.uncover(sample, masked)
    cells, found = in_cells(sample), noise.measure(pixels, cover)
    rows, columns = (min(max(length, CELLS), SIDE) / CELLS for length in pixels.shape[:2])
    return View(pixels, cover, sample, cells, found, limit.measure(cells, found, rows * columns))
