"""Measures a frame's noise and banding, in small patches of its own pixels."""

from dataclasses import dataclass

import numpy as np

from watermamba.frames import Floats, Frame
from watermamba.picture.mask import Cover
from watermamba.picture.sample import LEVEL, LUMA, SIDE, places
from watermamba.threads import kernel

PATCHES, PATCH = 10, 9
"""How many patches there are along each side of the frame, and how many pixels along each of theirs."""
QUIET = 0.3
"""Texture adds to most patches, so the noise is read at this quantile of them."""
QUIET_BIAS = 0.89
"""What that quantile is in pure noise, as a share of the noise."""
SMEARED = 3.0
"""The most that grain is taken to exceed the fine noise. More than that is texture."""
UNSHRUNK = 360
"""A shorter picture has been shrunk, which packs texture into its pixels and undoes the smear."""
LARGEST_STEP = 4.5 * LEVEL
"""A larger step between neighbours is an edge, and not banding."""
LEAST = 0.02 * LEVEL


@dataclass(frozen=True)
class Noise:
    """Deviations, on a scale of 0 to 1."""

    fine: float
    """In lightness, from each pixel to the next."""
    grain: float
    """The same between every second pixel. It is larger where demosaicing or a codec smeared the noise."""
    colour: float
    """Of one channel about the lightness."""
    banding: float
    """What rounding or a codec leaves in smooth places. Unlike noise, it does not average away."""
    texture: float
    """Of lightness within the quieter patches. Noise is hard to see in a far stronger texture."""


def measure(pixels: Frame, cover: Cover) -> Noise:
    """The noise in the picture of a (H, W, C) frame."""
    if min(pixels.shape[:2]) < 2 * PATCH:
        return Noise(LEAST, LEAST, LEAST, LEAST, LEAST)
    (fine, _, banding, _), (grain, colour, _, texture) = (_at_pitch(pixels, cover, pitch) for pitch in (1, 2))
    smear = min(max(grain / fine, 1), SMEARED)
    likely = min(smear, max(1, SMEARED * (max(pixels.shape[:2]) / UNSHRUNK) ** 2))
    fine *= (likely / smear) ** 2  # Texture that adds to the grain adds to the fine noise too.
    return Noise(fine, likely * fine, colour, banding, texture)


def _at_pitch(pixels: Frame, cover: Cover, pitch: int) -> list[float]:
    height, width, channels = pixels.shape
    tops, lefts = (places(length - PATCH * pitch + 1, PATCHES) for length in (height, width))
    patches = _patches(pixels.reshape(height, -1), tops, lefts * channels, channels, pitch)
    if cover.hidden is not None:
        rows, columns = ((x[:, None] + pitch * np.arange(PATCH)).ravel() for x in (tops, lefts))
        hidden = cover.hidden.take(rows * SIDE // height, 0).take(columns * SIDE // width, 1)
        if cover.masked is not None:
            hidden |= cover.masked[np.ix_(rows, columns)]
        patches = patches[~hidden.reshape(PATCHES, PATCH, -1).any(1).reshape(-1, PATCH).any(1)]
    if not len(patches := patches[patches[:, 0] >= 0]):
        return [LEAST] * 4
    lightness, colour, differing, texture = np.sort(patches[:, :4], 0)[int(QUIET * len(patches))].tolist()
    # Bands are plateaus with steps between them. Where most neighbours differ, noise has broken them up.
    sizes, squares = ((1 - patches[:, 2]) ** 2 @ patches[:, 4:]).tolist()
    banding = squares / (sizes + 1e-9) * ((1 - differing) / 12) ** 0.5
    found = lightness**0.5 / QUIET_BIAS, colour**0.5 / QUIET_BIAS, banding, texture**0.5
    return [max(deviation, LEAST) for deviation in found]


@kernel
def _patches(rows: Frame, tops: np.ndarray, lefts: np.ndarray, channels: int, pitch: int) -> Floats:
    """For each patch: the variances of lightness and colour noise, the share of neighbours that differ, the
    variance of its lightness, and the sums of the small steps between neighbours and of their squares.
    A clipped patch has no noise to measure, and gets -1."""
    f, step, scale = np.float32, int(channels > 1), np.float32(1 / np.iinfo(rows.dtype).max)
    found = np.zeros((PATCHES**2, 6), np.float32)
    planes, across = np.empty((2, PATCH**2), np.float32), np.empty((2, PATCH**2), np.float32)
    for n in range(PATCHES**2):
        for y in range(PATCH):
            row = rows[tops[n // PATCHES] + y * pitch, lefts[n % PATCHES] :]
            for x in range(PATCH):
                at = np.uint64(x * pitch * channels)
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
        found[n, 2], found[n, 4], found[n, 5] = count / f(PATCH**2 - PATCH), total, squares
        mean = planes[0].sum() * f(1 / PATCH**2)
        for value in planes[0]:
            found[n, 3] += (value - mean) ** 2 * f(1 / PATCH**2)
        if not f(2 * LEVEL) < mean < f(1 - 2 * LEVEL):
            found[n, 0] = -1
    return found
