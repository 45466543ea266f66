"""The sample: 256 x 256 single pixels of a frame, from which nearly everything about it is measured.

Its cost is the same at any resolution. Single pixels keep the ranges and the variance of the frame,
which averaging would narrow.

Shape letters, for all the picture stages: H and W the frame's height and width, C its channels, S a
square thumbnail's side, G a colour grid's side. Small pictures are planes of RGB in 0 to 1, as (3, S, S).
"""

from functools import cache

import numpy as np

from watermamba.frames import Floats, Frame
from watermamba.threads import kernel

SIDE = 256
CELLS = 64
"""The sample is averaged in this many cells a side."""
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
"""What red, green and blue each add to lightness."""
LEVEL = 1 / 255
LOCAL = 1 / 16
"""The deviation of the Gaussian that makes a local mean, as a share of the frame."""


def places(length: int, count: int = SIDE) -> np.ndarray:
    """The pixel in the middle of each of `count` equal parts of a row or a column."""
    return (2 * np.arange(count) + 1) * length // (2 * count)


def take(pixels: Frame) -> Floats:
    """The (3, SIDE, SIDE) sample of a (H, W, C) frame."""
    height, width, channels = pixels.shape
    sample = np.empty((3, SIDE, SIDE), np.float32)
    _gather(pixels.reshape(height, -1), places(height), places(width) * channels, int(channels > 1), sample)
    return sample


@kernel
def _gather(rows: Frame, ys: np.ndarray, xs: np.ndarray, step: int, sample: Floats) -> None:
    index, scale = np.uint64, np.float32(1 / np.iinfo(rows.dtype).max)
    picked = np.empty((3, SIDE), np.int32)
    for i in range(SIDE):
        row = rows[ys[i]]
        for j in range(SIDE):
            for c in range(3):
                picked[c, j] = row[index(xs[j] + (2 - c) * step)]
        for c in range(3):
            for j in range(SIDE):
                sample[c, i, j] = np.float32(picked[c, j]) * scale


@kernel
def in_cells(sample: Floats) -> Floats:
    """(6, CELLS, CELLS): each cell's mean red, green, blue and lightness, and the mean square and cube of
    its lightness about that mean."""
    f, side = np.float32, SIDE // CELLS
    cells, sums = np.empty((6, CELLS, CELLS), np.float32), np.empty((6, SIDE), np.float32)
    for i in range(CELLS):
        sums[:] = 0
        for y in range(i * side, (i + 1) * side):
            for x in range(SIDE):
                r, g, b = sample[0, y, x], sample[1, y, x], sample[2, y, x]
                light = LUMA[0] * r + LUMA[1] * g + LUMA[2] * b
                for c, value in enumerate((r, g, b, light, light * light, light * light * light)):
                    sums[c, x] += value
        for c in range(6):
            for j in range(CELLS):
                total = f(0)
                for x in range(side):
                    total += sums[c, j * side + x]
                cells[c, i, j] = total * f(1 / side**2)
        for j in range(CELLS):
            mean = cells[3, i, j]
            cells[4, i, j] = variance = max(cells[4, i, j] - mean * mean, f(0))
            cells[5, i, j] -= mean * (f(3) * variance + mean * mean)
    return cells


@cache
def blurring(given: int, wanted: int, deviation: float, sloped: bool = False) -> Floats:
    """The (wanted, given) matrix that blurs one axis by a Gaussian, its deviation a share of the frame.

    A `sloped` blur fits a line and not a constant, so that a gradient stays straight up to the edge.
    """
    offsets = (np.arange(given) + 0.5) / given - (np.arange(wanted)[:, None] + 0.5) / wanted
    weights = np.exp(-0.5 * (offsets / deviation) ** 2) * (np.abs(offsets) < 4 * deviation)
    weights /= weights.sum(1, keepdims=True)
    if sloped:
        centre = (weights * offsets).sum(1, keepdims=True)
        variance = (weights * (offsets - centre) ** 2).sum(1, keepdims=True)
        weights *= 1 - centre * (offsets - centre) / variance
    return weights.astype(np.float32)


@cache
def resizing(given: int, wanted: int) -> Floats:
    """The (wanted, given) matrix that interpolates one axis linearly between the centres of its cells."""
    at = (np.arange(wanted) + 0.5) * given / wanted - 0.5
    return np.stack([np.interp(at, np.arange(given), row) for row in np.eye(given)], 1).astype(np.float32)


def along_both(matrix: Floats, planes: Floats) -> Floats:
    """Square planes, with a matrix of `blurring` or `resizing` applied to their rows and their columns."""
    return matrix @ planes @ matrix.T
