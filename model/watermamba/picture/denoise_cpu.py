"""The CPU's kernels for noise reduction. A plane is a frame's lightness as (H, W) uint16."""

from typing import Any

import numpy as np

from watermamba.frames import Floats, Frame
from watermamba.picture.sample import LUMA
from watermamba.threads import kernel

RUN = 32
"""So many pixels of a row share one shift, which lets the row be read in order."""
UNSEEN = -1e6
"""The lightness of a place that the frame before did not show. Nothing agrees with it."""


@kernel
def between(position: float, length: int, cells: int) -> tuple[int, int, np.float32]:
    """The cells whose centres lie either side of a pixel, and the second one's weight."""
    place = max((position + 0.5) * cells / length - 0.5, 0.0)
    first = min(int(place), cells - 1)
    return first, min(first + 1, cells - 1), np.float32(place - first)


@kernel
def lighten(
    first: int, stop: int, source: Frame, plane: Frame, small: Floats, side: int, layout: Any
) -> None:
    """Fills the plane, and `small` with its means in squares of `side`. The range counts rows of squares."""
    f, index, channels = np.float32, np.uint64, len(layout)
    step, scale = int(channels > 1), f(65535 / np.iinfo(source.dtype).max)
    red, green, blue = LUMA[0] * scale, LUMA[1] * scale, LUMA[2] * scale
    height, width = plane.shape
    sums = np.empty(width, np.float32)
    for i in range(first, stop):
        sums[:] = 0
        for y in range(i * side, min((i + 1) * side, height)):
            inputs, outputs = source[y], plane[y]
            for x in range(width):
                at = x * channels
                b, g, r = f(inputs[index(at)]), f(inputs[index(at + step)]), f(inputs[index(at + 2 * step)])
                value = red * r + green * g + blue * b
                outputs[x] = np.int32(value + f(0.4))
                sums[x] += value
        if i < len(small):
            means = small[i]
            means[:] = 0
            for k in range(side):
                for j in range(len(means)):
                    means[j] += sums[index(j * side + k)] * f(1 / (65535 * side * side))


@kernel
def _follow(y: int, history: Frame, field: Floats, row: Floats) -> None:
    """Fills `row` with what the history showed of row `y` of the present frame."""
    f, index = np.float32, np.uint64
    (height, width), flat = history.shape, history.ravel()
    above, below, weight = between(y, height, len(field))
    upper, lower = field[above], field[below]
    for start in range(0, width, RUN):
        left, right, across = between(start + (RUN - 1) / 2, width, field.shape[1])
        a, b = (f(1) - weight) * (f(1) - across), (f(1) - weight) * across
        c, d = weight * (f(1) - across), weight * across
        u = a * upper[left, 0] + b * upper[right, 0] + c * lower[left, 0] + d * lower[right, 0]
        v = a * upper[left, 1] + b * upper[right, 1] + c * lower[left, 1] + d * lower[right, 1]
        light = (a * upper[left, 2] + b * upper[right, 2] + c * lower[left, 2] + d * lower[right, 2]) * f(
            65535
        )
        dx, dy = int(np.floor(u)), int(np.floor(v))
        s, t, at = u - f(dx), v - f(dy), (y + dy) * width + dx
        first, stop = max(start, -dx), min(start + RUN, width, width - 1 - dx)
        if stop - first < RUN or not 0 <= y + dy < height - 1:
            row[start : start + RUN] = UNSEEN
            if not 0 <= y + dy < height - 1:
                continue
        for x in range(first, stop):
            a, b = f(flat[index(at + x)]), f(flat[index(at + x + 1)])
            c, d = f(flat[index(at + x + width)]), f(flat[index(at + x + width + 1)])
            top = a + s * (b - a)
            row[index(x)] = top + t * (c + s * (d - c) - top) + light


@kernel
def _stands_out(difference: np.float32, inverse: np.float32) -> np.float32:
    """From 0 for a difference well under the threshold whose inverse is given, to 1 for one well over."""
    square = difference * inverse * (difference * inverse)
    return np.float32(1) - np.float32(1) / (np.float32(1) + square * square)


@kernel
def clean(
    first: int, stop: int, plane: Frame, history: Frame, field: Floats, target: Frame, settings: Floats
) -> None:
    """Filters the plane within the frame and then over time. `settings` is a `denoising.Filter`."""
    f, index = np.float32, np.uint64
    height, width = plane.shape
    within, over_time, memory = f(1 / (65535 * settings[0])), f(1 / (65535 * settings[1])), settings[2]
    columns, old = np.empty(width + 2, np.float32), np.zeros(width, np.float32)
    for y in range(first, stop):
        if memory > 0:
            _follow(y, history, field, old)
        above, here, below, outputs = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)], target[y]
        for x in range(width):
            columns[index(x + 1)] = f(above[x]) + f(2) * f(here[x]) + f(below[x])
        columns[0], columns[width + 1] = columns[1], columns[width]
        for x in range(width):
            smooth = (columns[x] + f(2) * columns[index(x + 1)] + columns[index(x + 2)]) * f(1 / 16)
            fine = f(here[x]) - smooth
            value = smooth + fine * _stands_out(fine, within)
            change = old[x] - value
            value += memory * change * (f(1) - _stands_out(change, over_time))
            outputs[x] = np.int32(min(max(value + f(0.5), f(0)), f(65535)))
