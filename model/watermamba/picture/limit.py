"""Lifts each place no further than its signal allows, whichever network asked for the lift.

A pixel is its local mean plus its detail. The local mean holds no noise, and gets the whole correction.
The gain on the detail is limited, for lightness and for colour apart, by how far that detail stands out
from the frame's noise and banding.
"""

from dataclasses import dataclass

import numpy as np

from watermamba.frames import Floats
from watermamba.picture import redness
from watermamba.picture.correction import Correction
from watermamba.picture.noise import Noise
from watermamba.picture.sample import CELLS, LEVEL, LOCAL, LUMA, along_both, blurring, resizing
from watermamba.threads import kernel

GRID = 32
"""The side of the grid that is painted."""
REACH = 1 / 32
"""How far a thing's signal counts from it, as a share of the frame."""
FREE = 1.4
"""The gain that a place gets with no signal at all."""
EARNED = 4.0
"""The gain that it earns for each time that its signal's variance holds the noise's."""
LOUDEST = 30 * LEVEL
"""The most that the noise may be magnified to, before it is reduced."""
SKEWED, SPECKS = 0.7, 6 * LEVEL
"""Specks that stand out by more than so many deviations of the detail may gain only about this much more."""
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
    tint: Floats
    """(3, GRID, GRID): how much each channel of the detail moves with its lightness."""
    allowed: Floats
    """(2, GRID, GRID): the most gain on the detail's lightness, and on the rest of its colour."""


def measure(cells: Floats, noise: Noise, averaged: float) -> Signal:
    """From the sample's cells, each of which is the mean of `averaged` different pixels."""
    local = blurring(CELLS, CELLS, LOCAL, sloped=True)
    detail = cells[:4] - along_both(local, cells[:4])
    detail -= along_both(local, detail)  # What is left of a lamp's or a lens's smooth fall-off.
    moments = along_both(blurring(CELLS, GRID, REACH), np.concatenate([_products(detail), cells[4:]]))
    means = along_both(blurring(CELLS, GRID, LOCAL, sloped=True), cells[:3])
    return Signal(means, *_weigh(moments, means, noise.grain, noise.colour, BANDS * noise.banding, averaged))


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
def _weigh(
    moments: Floats, means: Floats, noise: float, colour_noise: float, banding: float, averaged: float
) -> tuple[Floats, Floats]:
    f = np.float32
    tint, allowed = np.empty((3, GRID, GRID), np.float32), np.empty((2, GRID, GRID), np.float32)
    floor, fine_floor = f(noise**2 / averaged + banding**2), f(noise**2 + banding**2)
    colour_floor = f(colour_noise**2 / averaged + (COLOUR_BANDING * banding) ** 2)
    most = f(max(LOUDEST / float(fine_floor) ** 0.5, FREE))
    for y in range(GRID):
        for x in range(GRID):
            r, g, b, fine = moments[0, y, x], moments[1, y, x], moments[2, y, x], moments[4, y, x]
            variance = max(LUMA[0] * r + LUMA[1] * g + LUMA[2] * b, f(0))
            doubt = f(4) * colour_floor  # Where there is too little to tell, detail is taken to be grey.
            for c, product in enumerate((r, g, b)):
                tint[c, y, x] = (product + doubt) / (variance + doubt)
            colour = moments[3, y, x] - (r * r + g * g + b * b) / (f(3) * variance + f(1e-12))
            # Noise alone gives each ratio a value near 1, and chance makes that up to half as much again.
            ratio = max(variance / floor - f(1.5), f(0)) + max(fine / fine_floor - f(1.5), f(0))
            # Snow is sparse and bright, so its cube is large; a scene's detail is dark as often as bright.
            # It is held back only against dark water. In murk there is a scene behind it to lift.
            specks = moments[5, y, x] / (fine + f(LEVEL**2))
            glare = min(max(specks / (means[1, y, x] + f(LEVEL)) * f(1 / GLARE) - f(1), f(0)), f(1))
            specks = glare * (specks - f(SKEWED) * np.sqrt(fine + variance))
            room = f(FREE) + f(SPECKS) / max(specks, f(1e-6))
            allowed[0, y, x] = min(f(FREE) + f(EARNED) * ratio, most, room)
            allowed[1, y, x] = min(f(1) + max(colour / colour_floor - f(1.5), f(0)) * f(EARNED / 4), most)
    return tint, allowed


def apply(correction: Correction, signal: Signal) -> Correction:
    """The correction within the limit, on a grid of GRID x GRID."""
    finer = resizing(correction.grid.shape[2], GRID)
    grid = along_both(finer, correction.grid)
    contrast = along_both(finer, correction.contrast)
    shares = _limit(grid, contrast, signal.means, signal.tint, signal.allowed)
    if (detail := correction.detail) is not None:
        lightness = np.tensordot(LUMA, detail, 1)
        light_share, colour_share = along_both(resizing(GRID, detail.shape[1]), shares)
        detail = lightness * light_share + (detail - lightness) * colour_share
    pivot = (LUMA @ signal.means.reshape(3, -1)).reshape(GRID, GRID)
    red_guard = tuple(map(float, redness.guard(*signal.means.mean((1, 2)))))
    return Correction(grid, contrast * shares[0], pivot, detail, red_guard)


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
