"""Keeps a correction from overdoing what is already strong: bold detail, the light's slope and a colour cast.

Each function changes a (3, 4, G, G) grid in place. Its other arguments are as `limit.Signal` has them.
"""

import numpy as np

from watermamba.frames import Floats
from watermamba.picture.sample import LEVEL, LUMA
from watermamba.threads import kernel

CAST = 0.05
"""A cast that a correction adds is taken away up to this size. One of twice the size may be meant, as when
grey haze gives way to blue water."""
VARIED = 6.0
"""Even that may be only so many times as strong as the colours that the frame varies by."""
MADE_UP = 1.75
"""A gain that is made to level off is raised by this, so that detail of a usual size stays as strong."""


@kernel
def ease(grid: Floats, contrast: Floats, pivot: Floats, tint: Floats, share: np.float32) -> None:
    """Moves a share of what the grid adds to the detail's lightness into the contrast, to level off."""
    side = len(pivot)
    moved = np.empty(side, np.float32)
    for y in range(side):
        moved[:] = -share
        for o in range(3):
            for i in range(3):
                for x in range(side):
                    moved[x] += share * LUMA[o] * grid[o, i, y, x] * tint[i, y, x]
        for x in range(side):
            moved[x] = max(moved[x], np.float32(0))
            contrast[y, x] += moved[x] * np.float32(MADE_UP)
        for o in range(3):
            for i in range(3):
                for x in range(side):
                    grid[o, i, y, x] -= moved[x] * LUMA[i]
            for x in range(side):
                grid[o, 3, y, x] += moved[x] * pivot[y, x]


@kernel
def restrain(grid: Floats, means: Floats, granted: np.float32) -> None:
    """Steepens the light's slope only by the share of the frame's gain that was `granted`, so that empty
    water stays even. It also takes away a cast that the frame did not have."""
    f, side = np.float32, means.shape[1]
    shading, before, after = np.zeros((side, side), f), np.zeros(3, f), np.zeros(3, f)
    for o in range(3):
        for y in range(side):
            given = painted = f(0)
            for x in range(side):
                value = grid[o, 3, y, x]
                for i in range(3):
                    value += grid[o, i, y, x] * means[i, y, x]
                shading[y, x] += LUMA[o] * (value - means[o, y, x])
                given, painted = given + means[o, y, x], painted + value
            before[o] += given / f(side * side)
            after[o] += painted / f(side * side)
    (light, cast), (new_light, new_cast) = _light_and_cast(before), _light_and_cast(after)
    added = new_cast - cast * max(new_light, light) / (light + f(LEVEL))
    slight, unfounded = min(added, f(2 * CAST) - added), added - f(VARIED) * _variety(means, before)
    excess = max(slight, unfounded, f(0)) / (new_cast + f(1e-6))
    for o in range(3):
        offset = (f(1) - granted) * (new_light - light) - excess * (after[o] - new_light)
        for y in range(side):
            for x in range(side):
                grid[o, 3, y, x] += offset - (f(1) - granted) * shading[y, x]


@kernel
def _light_and_cast(colour: Floats) -> tuple[np.float32, np.float32]:
    """A colour's lightness, and its distance from the grey of that lightness."""
    light = LUMA[0] * colour[0] + LUMA[1] * colour[1] + LUMA[2] * colour[2]
    return light, np.sqrt((colour[0] - light) ** 2 + (colour[1] - light) ** 2 + (colour[2] - light) ** 2)


@kernel
def _variety(means: Floats, mean: Floats) -> np.float32:
    """How far the local colours are from the frame's mean one, on average, whatever their lightness."""
    total, side = np.float32(0), means.shape[1]
    for y in range(side):
        for x in range(side):
            r, g, b = means[0, y, x] - mean[0], means[1, y, x] - mean[1], means[2, y, x] - mean[2]
            total += np.sqrt(((r - g) ** 2 + (g - b) ** 2 + (b - r) ** 2) * np.float32(1 / 3))
    return total / np.float32(side * side)
