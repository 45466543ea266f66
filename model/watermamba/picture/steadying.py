"""Steadies a camera's corrections over time, in a way that cannot lag behind the light.

At a gain of 10, an offset that is 10 levels late is 100 levels wrong, so no offset is ever smoothed. The
gains are, and so is the colour that the water is given. The offset then follows from the water's colour in
the present frame, so however late the filters are, the water has a colour that the network lately gave it.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from watermamba.frames import Floats
from watermamba.picture.correction import MOST_LIFT, Correction, transform
from watermamba.picture.noise import Noise
from watermamba.picture.sample import CELLS, LEVEL, LUMA, along_both, blurring, resizing
from watermamba.picture.view import View

PLACES = CELLS // 4
"""The water is looked for at this many places a side."""
DRIFT = 2.1 * LEVEL
"""How much further the water's colour may move in a time constant than it does in the frames themselves.
The network's idea of it changes as a subject comes close, and the eye is quick to see that as pumping."""
CUT = 0.95
"""A frame whose pattern differs from the last one's by about this share of their contrast follows a cut."""
SWITCH = 0.25
"""So does one whose light differs by about this share."""
FAINTEST = 0.04
"""A pattern fainter than this share of the frame's noise may be that noise."""


@dataclass(frozen=True)
class Course:
    """Where a camera's filters stand."""

    colour: Floats
    """The water's, in the frame."""
    pattern: Floats
    """The frame's large shapes, without the slope of the light."""
    first: Floats
    second: Floats
    """Two filters in series, of (13, G, G): the grid, with what becomes of the water in place of the
    offsets, and the contrast."""
    wanted: Floats
    water: Floats
    """The colour that the filters would give the water, and the one that it is given."""


def steady(
    correction: Correction, view: View, last: Course | None, elapsed: float
) -> tuple[Correction, Course]:
    """The correction to use for a frame, `elapsed` time constants after the last one."""
    places, means = view.cells[:3, 2::4, 2::4], view.signal.means[:, 1::2, 1::2]
    colour = _water(means)
    pattern = means[1] - along_both(blurring(PLACES, PLACES, 1 / 5, sloped=True), means[1])
    side = len(correction.contrast)
    first = second = np.concatenate([correction.grid.reshape(12, side, side), correction.contrast[None]])
    first[3:12:4] += _through(correction.grid, colour)
    if last:
        cut = _cut(last, pattern, colour, view.noise)
        keep = math.exp(-elapsed - cut)
        first = first + keep * (last.first - first)
        second = first + keep * (last.second - first)
    grid = second[:12].reshape(3, 4, side, side).copy()
    grid[:, 3] -= _through(grid, colour)

    lift = along_both(resizing(side, PLACES), second[12]) * np.tensordot(LUMA, places - means, 1)
    water = wanted = _water(transform(grid, places) + lift / (1 + np.abs(lift) / MOST_LIFT))
    if last:
        leeway = DRIFT * elapsed + min(cut, 1e3) ** 2 + float(np.abs(colour - last.colour).max()) / 3
        wanted = wanted + keep * (last.wanted - wanted)  # Or its noise would become flicker.
        step = wanted - last.water
        water = last.water + step * min(leeway / (float(np.abs(step).max()) + 1e-9), 1)
        grid[:, 3] += (water - wanted)[:, None, None]
    return replace(correction, grid=grid, contrast=second[12]), Course(
        colour, pattern, first, second, wanted, water
    )


def _through(grid: Floats, colour: Floats) -> Floats:
    return np.einsum("oiyx,i->oyx", grid[:, :3], colour)


def _water(places: np.ndarray) -> Floats:
    """The mean of each channel's middle quarter, which a subject that comes and goes hardly moves."""
    ranked = np.sort(places.reshape(3, -1))
    return ranked[:, 3 * PLACES**2 // 8 : 5 * PLACES**2 // 8].mean(1)


def _cut(last: Course, pattern: Floats, colour: Floats, noise: Noise) -> float:
    """How many time constants the change since the last frame is worth: next to none, or many at a cut."""
    light = np.abs(colour - last.colour).sum() / (np.abs(colour + last.colour).sum() / 2 + 12 * LEVEL)
    moved, contrast = (np.abs(x).mean() for x in (pattern - last.pattern, (pattern, last.pattern)))
    return (
        float(moved / (contrast + FAINTEST * (noise.grain + 16 * noise.banding)) / CUT) ** 10
        + float(light / SWITCH) ** 10
    )
