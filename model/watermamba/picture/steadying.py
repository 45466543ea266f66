"""Steadies a camera's corrections over time, in a way that cannot lag behind the light.

At a gain of 10, an offset that is 10 levels late is 100 levels wrong, so no offset is ever smoothed. The
gains are, and so is the colour that the water is given. The offset then follows from the water's colour in
the present frame, so however late the filters are, the water has a colour that the network lately gave it.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from watermamba.frames import Floats
from watermamba.picture.correction import Correction, level_off, transform
from watermamba.picture.noise import Noise
from watermamba.picture.sample import CELLS, LEVEL, LUMA, along_both, blurring, resizing

PLACES = CELLS // 4
"""The water is looked for at this many places a side."""
DRIFT = 2.45 * LEVEL
"""How much further the water's colour may move in a time constant than it does in the frames themselves.
The network's idea of it changes as a subject comes close, and the eye is quick to see that as pumping."""
CUT = 0.95
"""A frame whose pattern differs from the last one's by about this share of their contrast follows a cut."""
SWITCH = 0.25
"""So does one whose light differs by about this share."""
FAINTEST = 0.04
"""A pattern fainter than this share of the frame's noise may be that noise."""


@dataclass(frozen=True)
class Sight:
    """What steadying needs of one frame."""

    places: Floats
    """(3, PLACES, PLACES): its colours."""
    detail: Floats
    """Their lightness about its local mean."""
    colour: Floats
    """The water's."""
    pattern: Floats
    """The frame's large shapes, without the slope of the light."""
    contrast: float
    """How strong that pattern is, with what noise could add to it."""


@dataclass(frozen=True)
class Course:
    """Where a camera's filters stand."""

    sight: Sight
    first: Floats
    second: Floats
    """Two filters in series, of (13, G, G): the grid, with what becomes of the water in place of the
    offsets, and the contrast."""
    wanted: Floats
    water: Floats
    """The colour that the filters would give the water, and the one that it is given."""
    keep: float
    """How much of their past the filters kept at this frame."""


def look(cells: Floats, means: Floats, noise: Noise) -> Sight:
    """From a frame's cells, and the local means that `limit` measured."""
    places, means = cells[:3, 2::4, 2::4], means[:, 1::2, 1::2]
    pattern = means[1] - along_both(blurring(PLACES, PLACES, 1 / 5, sloped=True), means[1])
    contrast = float(np.abs(pattern).mean()) + FAINTEST * (noise.grain + 16 * noise.banding)
    return Sight(places, np.einsum("i,iyx->yx", LUMA, places - means), _water(means), pattern, contrast)


def steady(
    correction: Correction, sight: Sight, last: Course | None, elapsed: float
) -> tuple[Correction, Course]:
    """The correction to use for a frame, `elapsed` time constants after the last one."""
    side, keep = len(correction.contrast), 0.0
    first = second = np.concatenate([correction.grid.reshape(12, side, side), correction.contrast[None]])
    first[3:12:4] += _through(correction.grid, sight.colour)
    if last:
        changes = [abs(x) for x in (sight.colour - last.sight.colour).tolist()]
        cut = _cut(last.sight, sight, sum(changes))
        keep = math.exp(-elapsed - cut)
        first = first + keep * (last.first - first)
        second = first + keep * (last.second - first)
    grid = second[:12].reshape(3, 4, side, side).copy()
    grid[:, 3] -= _through(grid, sight.colour)

    lift = level_off(along_both(resizing(side, PLACES), second[12]) * sight.detail)
    water = wanted = _water(transform(grid, sight.places) + lift)
    if last:
        leeway = DRIFT * elapsed + min(cut, 1e3) ** 2 + max(changes) / 3
        wanted = wanted + keep * (last.wanted - wanted)  # Or its noise would become flicker.
        step = wanted - last.water
        water = last.water + step * min(leeway / (max(map(abs, step.tolist())) + 1e-9), 1)
        grid[:, 3] += (water - wanted)[:, None, None]
    course = Course(sight, first, second, wanted, water, keep)
    return replace(correction, grid=grid, contrast=second[12]), course


def _through(grid: Floats, colour: Floats) -> Floats:
    return np.einsum("oiyx,i->oyx", grid[:, :3], colour)


def _water(places: np.ndarray) -> Floats:
    """The mean of each channel's middle quarter, which a subject that comes and goes hardly moves."""
    ranked = np.sort(places.reshape(3, -1))
    return ranked[:, 3 * PLACES**2 // 8 : 5 * PLACES**2 // 8].sum(1) * (4 / PLACES**2)


def _cut(last: Sight, now: Sight, change: float) -> float:
    """How many time constants the step between two frames is worth: next to none, or many at a cut.

    `change` is that of the water's colour, summed over its channels.
    """
    light = change / (sum(map(abs, (now.colour + last.colour).tolist())) / 2 + 12 * LEVEL)
    moved = float(np.abs(now.pattern - last.pattern).sum()) / PLACES**2
    return (2 * moved / (now.contrast + last.contrast) / CUT) ** 10 + (light / SWITCH) ** 10
