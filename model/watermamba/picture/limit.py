"""Lifts each place no further than its signal allows, whichever network asked for the lift.

A pixel is its local mean plus its detail. The local mean holds no noise, and gets the whole correction.
The gain on the detail is limited, for lightness and for colour apart, by how far that detail stands out
from the frame's noise and banding.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from watermamba.frames import Floats
from watermamba.picture import redness
from watermamba.picture.correction import Correction
from watermamba.picture.moderation import ease, restrain
from watermamba.picture.noise import Noise
from watermamba.picture.sample import CELLS, LEVEL, LOCAL, LUMA, SIDE, along_both, blurring, resizing
from watermamba.threads import kernel

GRID = 32
"""The side of the grid that is painted."""
REACH = 1 / 32
"""How far a thing's signal counts from it, as a share of the frame."""
FREE = 1.4
"""The gain that a place gets with no signal at all."""
UNSEEN = 1.5 * LEVEL
"""It gets up to three times that, as long as the noise stays under this."""
EARNED = 5.0
"""The gain that it earns for each time that its signal's variance holds the noise's."""
LOUDEST = 40 * LEVEL
"""The most that the noise may be magnified to, before it is reduced."""
SKEWED, SPECKS = 0.7, 3 * LEVEL
"""Specks that stand out by more than so many deviations of the detail may gain only about this much more."""
SNOWED = 0.65
"""The gain on the very brightest of them."""
GLARE = 0.2
"""That starts where they are this much brighter than the water, and holds in full at twice as much."""
BANDS = 1.35
"""A codec's errors in smooth places are about this many times those of plain rounding."""
COLOUR_BANDING = 1.5
"""Codecs round colour about this much more coarsely than lightness."""


@dataclass(frozen=True)
class Signal:
    """What a frame shows about each of GRID x GRID places."""

    means: Floats
    """(3, GRID, GRID): the local mean."""
    pivot: Floats
    """(GRID, GRID): its lightness."""
    red_guard: tuple[float, ...]
    tint: Floats
    """(3, GRID, GRID): how much each channel of the detail moves with its lightness."""
    allowed: Floats
    """(2, GRID, GRID): the most gain on the detail's lightness, and on the rest of its colour."""


def measure(cells: Floats, noise: Noise, height: int, width: int) -> Signal:
    """From the cells of a frame of that size."""
    local = blurring(CELLS, CELLS, LOCAL, sloped=True)
    detail = cells[:4] - along_both(local, cells[:4])
    detail -= along_both(local, detail)  # What is left of a lamp's or a lens's smooth fall-off.
    moments = along_both(blurring(CELLS, GRID, REACH), np.concatenate([_products(detail), cells[4:]]))
    means = along_both(blurring(CELLS, GRID, LOCAL, sloped=True), cells[:3])
    pivot = (LUMA @ means.reshape(3, -1)).reshape(GRID, GRID)
    red_guard = tuple(map(float, redness.guard(*means.mean((1, 2)))))
    return Signal(means, pivot, red_guard, *_weigh(moments, means, pivot, _floors(noise, height, width)))


def _floors(noise: Noise, height: int, width: int) -> tuple[float, float, float, float]:
    """The variances that noise and banding give by themselves: to a pixel's lightness, within a cell, to a
    cell's lightness, and to its colour.

    Noise that a codec has smeared is stronger than its grain shows, and a cell averages less of it away.
    """
    smear, banding = noise.grain / noise.fine, (BANDS * noise.banding) ** 2
    averaged = min(height, SIDE) * min(width, SIDE) / CELLS**2
    averaged = max(min(averaged, height * width / CELLS**2 / (2 * smear**2 - 1)), 1)
    return (
        noise.grain**2 + banding,
        noise.grain**2 * smear + banding,
        noise.grain**2 / averaged + banding,
        noise.colour**2 / averaged + COLOUR_BANDING**2 * banding,
    )


@kernel
def _products(detail: Floats) -> Floats:
    """Each channel's detail times that of lightness, and the mean square of the three."""
    products = np.empty((4, CELLS, CELLS), np.float32)
    for y in range(CELLS):
        for x in range(CELLS):
            r, g, b, lightness = detail[0, y, x], detail[1, y, x], detail[2, y, x], detail[3, y, x]
            mean_square = (r * r + g * g + b * b) * np.float32(1 / 3)
            for c, value in enumerate((r * lightness, g * lightness, b * lightness, mean_square)):
                products[c, y, x] = value
    return products


@kernel
def _weigh(moments: Floats, means: Floats, pivot: Floats, floors: Any) -> tuple[Floats, Floats]:
    f = np.float32
    tint, allowed = np.empty((3, GRID, GRID), np.float32), np.empty((2, GRID, GRID), np.float32)
    noise, fine_floor, floor, colour_floor = floors[0] ** 0.5, f(floors[1]), f(floors[2]), f(floors[3])
    free, most = f(min(max(UNSEEN / noise, FREE), 3 * FREE)), f(max(LOUDEST / noise, FREE))
    slopes = _within_cells(pivot)
    for y in range(GRID):
        for x in range(GRID):
            r, g, b, fine = moments[0, y, x], moments[1, y, x], moments[2, y, x], moments[4, y, x]
            variance = max(LUMA[0] * r + LUMA[1] * g + LUMA[2] * b, f(0))
            doubt = f(4) * colour_floor  # Where there is too little to tell, detail is taken to be grey.
            for c, product in enumerate((r, g, b)):
                tint[c, y, x] = (product + doubt) / (variance + doubt)
            colour = moments[3, y, x] - (r * r + g * g + b * b) / (f(3) * variance + f(1e-12))
            # Noise alone gives each ratio a value near 1, and chance makes that up to half as much again.
            ratio = max(variance / floor - f(1.5), f(0))
            ratio += max((fine - slopes[y, x]) / fine_floor - f(1.5), f(0))
            # Snow is sparse and bright, so its cube is large; a scene's detail is dark as often as bright.
            # It is held back only against dark water. In murk there is a scene behind it to lift.
            specks = moments[5, y, x] / (fine + f(LEVEL**2))
            glare = min(max(specks / (means[1, y, x] + f(LEVEL)) * f(1 / GLARE) - f(1), f(0)), f(1))
            specks = glare * (specks - f(SKEWED) * np.sqrt(fine + variance))
            room = f(SNOWED) + f(SPECKS) / max(specks, f(1e-6))
            allowed[0, y, x] = min(free + f(EARNED) * ratio, most, room)
            allowed[1, y, x] = min(f(1) + max(colour / colour_floor - f(1.5), f(0)), most)
    return tint, allowed


@kernel
def _within_cells(pivot: Floats) -> Floats:
    """The variance within a cell that is only the slope of the light."""
    variances = np.empty_like(pivot)
    for y in range(GRID):
        for x in range(GRID):
            i, j = min(y, GRID - 2), min(x, GRID - 2)
            down, across = pivot[i + 1, x] - pivot[i, x], pivot[y, j + 1] - pivot[y, j]
            variances[y, x] = (down * down + across * across) * np.float32((GRID / CELLS) ** 2 / 12)
    return variances


def apply(
    correction: Correction, signal: Signal, before: float = 0, keep: float = 0
) -> tuple[Correction, float]:
    """The correction within the limit, on a grid of GRID x GRID, and the share of its gain that was granted.

    That share varies with the noise, so a stream keeps some of what it was `before`.
    """
    finer = resizing(correction.grid.shape[2], GRID)
    grid = along_both(finer, correction.grid)
    contrast = along_both(finer, correction.contrast)
    ease(grid, contrast, signal.pivot, signal.tint, np.float32(correction.eased))
    shares = _limit(grid, contrast, signal.means, signal.tint, signal.allowed)
    if (detail := correction.detail) is not None:
        lightness = np.tensordot(LUMA, detail, 1)
        light_share, colour_share = along_both(resizing(GRID, detail.shape[1]), shares)
        detail = lightness * light_share + (detail - lightness) * colour_share
    contrast *= shares[0]
    granted = keep * before + (1 - keep) * float(shares[0].sum()) / GRID**2
    restrain(grid, signal.means, np.float32(granted))
    return Correction(grid, contrast, signal.pivot, detail, signal.red_guard), granted


@kernel
def _within(gain: np.float32, allowed: np.float32) -> np.float32:
    """The share of a gain that is granted: nearly all of a small one, and never more than is allowed."""
    ratio = gain / allowed * (gain / allowed)
    return np.float32(1) / np.sqrt(np.sqrt(np.float32(1) + ratio * ratio))


@kernel
def _limit(grid: Floats, contrast: Floats, means: Floats, tint: Floats, allowed: Floats) -> Floats:
    """Changes the grid in place. Returns the (2, GRID, GRID) shares granted to lightness and to colour."""
    f, shares = np.float32, np.empty((2, GRID, GRID), np.float32)
    along = np.empty((3, GRID), np.float32)  # What a unit of lightness in the detail becomes.
    for y in range(GRID):
        for x in range(GRID):
            light = colour = f(0)
            for o in range(3):
                total = f(0)
                for i in range(3):
                    total += grid[o, i, y, x] * tint[i, y, x]
                along[o, x] = total
                light += (total + contrast[y, x]) ** 2
                for i in range(3):
                    colour += (grid[o, i, y, x] - total * LUMA[i]) ** 2
            shares[0, y, x] = _within(np.sqrt(light / f(3)), allowed[0, y, x] * f(1.2))
            shares[1, y, x] = _within(np.sqrt(colour / f(2.35)), allowed[1, y, x] * f(1.2))
        for o in range(3):
            for i in range(3):
                for x in range(GRID):
                    asked, with_lightness = grid[o, i, y, x], along[o, x] * LUMA[i]
                    granted = shares[0, y, x] * with_lightness + shares[1, y, x] * (asked - with_lightness)
                    grid[o, i, y, x] = granted
                    grid[o, 3, y, x] += (asked - granted) * means[i, y, x]
    return shares
