"""Measures a frame's noise and banding, in small patches of its own pixels."""

from dataclasses import dataclass

import numpy as np

from watermamba.frames import Floats, Frame
from watermamba.picture.mask import Cover
from watermamba.picture.sample import LEVEL, LUMA, SIDE, places
from watermamba.threads import kernel

PATCHES, PATCH = 12, 9
"""How many patches there are along each side of the frame, and how many pixels along each of theirs."""
QUIET = 0.3
"""Texture adds to most patches, so the noise is read at this quantile of them."""
QUIET_BIAS = 0.89
"""What that quantile is in pure noise, as a share of the noise."""
LARGEST_STEP = 4.5 * LEVEL
"""A larger step between neighbours is an edge, and not banding."""
LEAST = 0.02 * LEVEL


@dataclass(frozen=True)
class Noise:
    """Deviations, on a scale of 0 to 1."""

    lightness: float
    colour: float
    """Of one channel about the lightness."""
    banding: float
    """What rounding or a codec leaves in smooth places. Unlike noise, it does not average away."""


def measure(pixels: Frame, cover: Cover) -> Noise:
    """The noise in the picture of a (H, W, C) frame."""
    height, width, channels = pixels.shape
    if min(height, width) < PATCH:
        return Noise(LEAST, LEAST, LEAST)
    tops, lefts = (places(length - PATCH + 1, PATCHES) for length in (height, width))
    patches = _patches(pixels.reshape(height, -1), tops, lefts * channels, channels)
    if cover.hidden is not None:
        rows, columns = (x[:, None] + np.arange(PATCH) for x in (tops, lefts))
        at = rows[:, None, :, None], columns[None, :, None, :]
        hidden = cover.hidden[at[0][:, :, ::4] * SIDE // height, at[1][..., ::4] * SIDE // width].any((2, 3))
        if cover.masked is not None:
            hidden |= cover.masked[at].any((2, 3))
        patches = patches[~hidden.ravel()]
    return Noise(*_summary(patches))


@kernel
def _patches(rows: Frame, tops: np.ndarray, lefts: np.ndarray, channels: int) -> Floats:
    """For each patch: the variances of lightness and colour noise, and of the small steps between
    neighbours their share, mean and mean square. A clipped patch has no noise to measure, and gets -1."""
    f, step, scale = np.float32, int(channels > 1), np.float32(1 / np.iinfo(rows.dtype).max)
    found = np.zeros((PATCHES**2, 5), np.float32)
    planes, across = np.empty((2, PATCH**2), np.float32), np.empty((2, PATCH**2), np.float32)
    for n in range(PATCHES**2):
        for y in range(PATCH):
            row = rows[tops[n // PATCHES] + y, lefts[n % PATCHES] :]
            for x in range(PATCH):
                at = np.uint64(x * channels)
                b, g, r = f(row[at]), f(row[at + np.uint64(step)]), f(row[at + np.uint64(2 * step)])
                planes[0, y * PATCH + x] = (LUMA[0] * r + LUMA[1] * g + LUMA[2] * b) * scale
                planes[1, y * PATCH + x] = (f(2) * g - r - b) * scale * f(0.35)
        for c in range(2):  # The second difference along both axes, which is blind to straight lines.
            for i in range(PATCH**2 - 2 * PATCH):
                across[c, i] = planes[c, i] - f(2) * planes[c, i + PATCH] + planes[c, i + 2 * PATCH]
            total = f(0)
            for y in range(PATCH - 2):
                for x in range(PATCH - 2):
                    i = y * PATCH + x
                    total += (across[c, i] - f(2) * across[c, i + 1] + across[c, i + 2]) ** 2
            found[n, c] = total / f(36 * (PATCH - 2) ** 2)
        count = total = squares = f(0)
        for i in range(PATCH**2 - PATCH):
            size = abs(planes[0, i + PATCH] - planes[0, i])
            small = size if size < f(LARGEST_STEP) else f(0)
            count, total, squares = count + f(size > f(1e-6)), total + small, squares + small * small
        found[n, 2], found[n, 3], found[n, 4] = count / f(PATCH**2 - PATCH), total, squares
        if not f(2 * LEVEL) < planes[0].mean() < f(1 - 2 * LEVEL):
            found[n, 0] = -1
    return found


@kernel
def _summary(patches: Floats) -> tuple[float, float, float]:
    patches = patches[patches[:, 0] >= 0]
    if not len(patches):
        return LEAST, LEAST, LEAST
    rank = int(QUIET * len(patches))
    lightness = np.sort(patches[:, 0])[rank] ** 0.5 / QUIET_BIAS
    colour = np.sort(patches[:, 1])[rank] ** 0.5 / QUIET_BIAS
    # Bands are plateaus with steps between them. Where most neighbours differ, noise has broken them up.
    flatness = (1 - patches[:, 2]) ** 2
    step = (flatness * patches[:, 4]).sum() / ((flatness * patches[:, 3]).sum() + 1e-9)
    banding = step / 12**0.5 * (1 - np.sort(patches[:, 2])[rank]) ** 0.5
    return max(lightness, LEAST), max(colour, LEAST), max(banding, LEAST)
