"""Applies a correction to every pixel of a frame in one pass, on the CPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

from watermamba.frames import Floats, Frame
from watermamba.picture.grid import Correction
from watermamba.threads import kernel, spread

PIXELS_PER_THREAD = 150_000
"""Waking a thread costs about as much as painting this many pixels."""
RUN = 32
"""Where the row has room, a loop is a multiple of this many pixels: a remainder is not vectorised."""


@kernel
def _between(position: int, length: int, cells: int) -> tuple[int, int, np.float32]:
    """The cells whose centres lie either side of a pixel, and the second one's weight."""
    place = max((position + 0.5) * cells / length - 0.5, 0.0)
    return int(place), min(int(place) + 1, cells - 1), np.float32(place - int(place))


@kernel
def _ramp(row: Floats, left: int, right: int, channel: int) -> Any:
    """One output channel's four coefficients at the left cell, and their rise to the right one."""
    a, b = row[left, channel], row[right, channel]
    return a[0], a[1], a[2], a[3], b[0] - a[0], b[1] - a[1], b[2] - a[2], b[3] - a[3]


@kernel
def _affine(k: Any, t: np.float32, b: np.float32, g: np.float32, r: np.float32) -> np.float32:
    return (k[0] + t * k[4]) * b + (k[1] + t * k[5]) * g + (k[2] + t * k[6]) * r + (k[3] + t * k[7])


@kernel
def _paint(
    first: int, stop: int, source: Frame, target: Frame, grid: Floats, detail: Floats | None, layout: Any
) -> None:
    """Rows are flat. The length of `layout` is the channel count, which Numba thus knows as a constant."""
    f, index = np.float32, np.uint64  # an unsigned index needs no check for wrapping round
    channels, peak = len(layout), np.iinfo(source.dtype).max
    colours = 1 if channels == 1 else 3
    height, width, cells = source.shape[0], source.shape[1] // channels, grid.shape[0]
    pace = cells / width
    row = np.empty_like(grid[0])
    extra = np.empty(width * colours, np.float32)
    for y in range(first, stop):
        above, below, weight = _between(y, height, cells)
        flat, upper, lower = row.ravel(), grid[above].ravel(), grid[below].ravel()
        for i in range(flat.size):
            flat[i] = upper[i] + weight * (lower[i] - upper[i])
        if detail is not None:
            above, below, weight = _between(y, height, detail.shape[0])
            for i in range(extra.size):
                extra[i] = detail[above, i] + weight * (detail[below, i] - detail[above, i])
        start = 0
        for span in range(cells + 1):  # from one cell's centre to the next; a later span repaints any overrun
            end = min(int((span + 0.5) / pace + 0.5), width)
            left, right = max(span - 1, 0), min(span, cells - 1)
            k0 = _ramp(row, left, right, 0)
            k1, k2 = _ramp(row, left, right, 1 % colours), _ramp(row, left, right, 2 % colours)
            t0 = f((start + 0.5) * pace + 0.5 - span)
            inputs, outputs = source[y, start * channels :], target[y, start * channels :]
            extras = extra[start * colours :]
            for x in range(min((end - start + RUN - 1) // RUN * RUN, width - start)):
                t, at = t0 + f(np.int32(x)) * f(pace), x * channels
                b, g = f(inputs[index(at)]), f(inputs[index(at + 1 % colours)])
                r = f(inputs[index(at + 2 % colours)])
                values = (_affine(k0, t, b, g, r), _affine(k1, t, b, g, r), _affine(k2, t, b, g, r))
                for c in range(colours):
                    value = values[c] + f(0.5)
                    if detail is not None:
                        value += extras[index(x * colours + c)]
                    outputs[index(at + c)] = np.int32(min(max(value, f(0)), f(peak)))
                if channels == 4:
                    outputs[index(at + 3)] = inputs[index(at + 3)]
            start = end


class CpuPainter:
    def __init__(self, threads: int) -> None:
        self.threads = threads

    def prepare(self, pixels: Frame) -> Callable[[Correction], Frame]:
        """The function that gives this (H, W, C) frame corrected."""
        return partial(self._apply, pixels)

    def _apply(self, pixels: Frame, correction: Correction) -> Frame:
        height, width, channels = pixels.shape
        grid, detail = correction.in_levels(pixels)
        # Detail is stretched across the width here, and down the height in the kernel.
        wide = None if detail is None else cv2.resize(detail, (width, len(detail))).reshape(len(detail), -1)
        result = np.empty_like(pixels)
        rows = (pixels.reshape(height, -1), result.reshape(height, -1))
        threads = min(self.threads, height * width // PIXELS_PER_THREAD)
        spread(_paint, height, threads, *rows, grid, wide, (0,) * channels)
        return result
