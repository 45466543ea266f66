"""Smooths a camera's colour grids over time: the correction changes no faster than the scene does.

Two exponential filters in series remove jitter. They cannot hide a bright speck, which moves the
network's grid by tens of levels, so the grid also has a speed limit that only a changing scene lifts.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from watermamba.frames import Floats, resize

DRIFT = 0.45 / 255
"""How far the output may move in one time constant while the scene is still."""
LEEWAY = 120
"""How much further it may move for each level by which the scene changes."""
LEEWAY_LASTS = 3
"""In time constants."""
CUT = 0.06
"""A change of this much between two frames starts to count as a cut, and twice as much is one."""
SPECK, SPECK_SHARE = 0.1, 0.05
"""Places that jump by more than the first are ignored, while they cover less than the second."""
SIDE, CELLS = 64, 8


@dataclass(frozen=True)
class _State:
    stamp: float
    image: Floats
    first: Floats
    second: Floats
    leeway: float = 0.0


class Smoother:
    def __init__(self) -> None:
        self._state: _State | None = None

    def __call__(self, grid: Floats, image: Floats, stamp: float, smoothing: float) -> Floats:
        """The grid to use at `stamp`, given the network's grid for the (3, S, S) thumbnail `image`."""
        last = self._state
        image = _resized(image, SIDE)
        if last is None or not (smoothing > 0 and stamp > last.stamp and grid.shape == last.first.shape):
            self._state = _State(stamp, image, grid, grid)
            return grid
        elapsed = min((stamp - last.stamp) / smoothing, 1e3)
        change = _change(image - last.image)
        keep = math.exp(-elapsed - (change / CUT) ** 4)
        first = grid + keep * (last.first - grid)
        step = (1 - keep) * (first - last.second)

        leeway = last.leeway + LEEWAY * change
        spent = leeway * (1 - keep ** (1 / LEEWAY_LASTS))
        limit, size = DRIFT * elapsed + spent, _effect(step, image)
        second = last.second + step * (limit / size if size > limit else 1)
        self._state = _State(stamp, image, first, second, leeway - spent)
        return second


def _change(difference: Floats) -> float:
    """How far the scene moved between two thumbnails, without what noise and a few specks account for."""
    size = np.abs(difference)
    steady = size.max(0) < SPECK
    jumped = 1 - np.count_nonzero(steady) / steady.size
    in_cells = cv2.norm(_resized(difference * steady, CELLS), cv2.NORM_L1) / (3 * CELLS**2)
    # Noise shrinks by the root of the number of places in a cell. A quarter more allows for chance.
    noise = 1.25 * float((size * steady).sum()) / size.size * CELLS / SIDE
    return max(0, in_cells - noise) + 4 * SPECK * max(0, jumped - SPECK_SHARE)


def _effect(step: Floats, image: Floats) -> float:
    """How far a change of grid moves the cells' mean colours, on average, in the channel that moves most."""
    colours = _resized(image, step.shape[2])
    return float(np.abs((step[:, :3] * colours).sum(1) + step[:, 3]).mean((1, 2)).max())


def _resized(image: Floats, side: int) -> Floats:
    """The three planes in one call, stacked as a tall picture."""
    if image.shape[1] == side:
        return image
    tall = image.reshape(-1, image.shape[2])
    return resize(tall, side, 3 * side, cv2.INTER_AREA).reshape(3, side, side)
