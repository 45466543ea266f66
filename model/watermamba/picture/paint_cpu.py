"""Applies a correction to every pixel of a frame in one pass, on the CPU."""

from typing import Any

import cv2
import numpy as np

from watermamba.frames import Floats, Frame, as_pixels
from watermamba.picture.correction import BURNING, HEADROOM, MOST_LIFT, SHOULDER, TOE, VIVID, Correction
from watermamba.picture.denoise_cpu import between, clean, lighten
from watermamba.picture.denoising import Filter
from watermamba.picture.redness import ALLOWANCE, NEAR, PLAIN
from watermamba.picture.sample import LUMA
from watermamba.threads import kernel, spread

PIXELS_PER_THREAD = 150_000
"""Waking a thread costs about as much as painting this many pixels."""
TILE = 256
"""A row is painted so many pixels at a time, since the loop vectorises only over tables of a fixed size."""
TERMS = 14
"""A pixel's coefficients: four for each channel, and two for local contrast."""


@kernel
def _expand(cells: Floats, width: int, tiles: Floats) -> None:
    """Interpolates one row of the grid, (G, TERMS), across the frame, into (tiles, TERMS, TILE)."""
    f, count = np.float32, len(cells)
    pace, start = count / width, 0
    for span in range(count + 1):  # From one cell's centre to the next.
        end = min(int((span + 0.5) / pace + 0.5), width)
        left, right = max(span - 1, 0), min(span, count - 1)
        while start < end:
            tile, at = start // TILE, start % TILE
            length, t = min(end - start, TILE - at), f((start + 0.5) * pace + 0.5 - span)
            for k in range(TERMS):
                value, rise = cells[left, k], cells[right, k] - cells[left, k]
                for x in range(length):
                    tiles[tile, k, np.uint64(at + x)] = value + (t + f(np.int32(x)) * f(pace)) * rise
            start += length


@kernel
def _subtract(left: Floats, right: Floats, difference: Floats) -> None:
    for i in range(len(difference)):
        difference[i] = left[i] - right[i]


@kernel
def _rolled(value: np.float32, room: np.float32, peak: np.float32) -> np.float32:
    """The value itself, or as much of the toe or the shoulder as it reaches. White is `room` lower."""
    f = np.float32
    straight = min(max(value, f(TOE) * peak), f(1 - SHOULDER) * peak - room)
    beyond = value - straight
    return straight + beyond / (f(1) + max(beyond * (f(1 / SHOULDER) / peak), beyond * (f(-1 / TOE) / peak)))


@kernel
def _term(upper: Floats, rise: Floats, weight: np.float32, k: int, x: int) -> np.float32:
    at = np.uint64(k * TILE + x)
    return upper[at] + weight * rise[at]


@kernel
def _affine(upper: Floats, rise: Floats, w: np.float32, k: int, x: int, pixel: Any) -> np.float32:
    blue, green = _term(upper, rise, w, k, x), _term(upper, rise, w, k + 1, x)
    red, offset = _term(upper, rise, w, k + 2, x), _term(upper, rise, w, k + 3, x)
    return blue * pixel[0] + green * pixel[1] + red * pixel[2] + offset


@kernel
def _paint(
    first: int,
    stop: int,
    source: Frame,
    target: Frame,
    grid: Floats,
    detail: Floats | None,
    plane: Frame | None,
    settings: Floats,
    layout: Any,
) -> None:
    """Rows are flat. The length of `layout` is the channel count, which Numba thus knows as a constant."""
    f, index = np.float32, np.uint64  # an unsigned index needs no check for wrapping round
    channels, peak = len(layout), f(np.iinfo(source.dtype).max)
    colours = 1 if channels == 1 else 3
    height, width = source.shape[0], source.shape[1] // channels
    strength, of_red, of_green, of_blue, guarded = (
        settings[0],
        settings[1],
        settings[2],
        settings[3],
        settings[4],
    )
    scale = f(np.iinfo(target.dtype).max) / peak
    # An even and an odd row of the grid, across the frame, and the rise from the upper to the lower.
    tiles = np.zeros((3, (width + TILE - 1) // TILE, TERMS, TILE), np.float32)
    flat, held = tiles.reshape(3, -1, TERMS * TILE), -1
    extra = np.empty(width * colours, np.float32)
    for y in range(first, stop):
        if detail is not None:
            above, below, w = between(y, height, detail.shape[0])
            for i in range(extra.size):
                extra[i] = detail[above, i] + w * (detail[below, i] - detail[above, i])
        above, below, w = between(y, height, len(grid))
        if above != held:
            if held < 0 or above != held + 1:  # Otherwise it was the lower row, and is there already.
                _expand(grid[above], width, tiles[above % 2])
            if below != above:
                _expand(grid[below], width, tiles[below % 2])
            _subtract(tiles[below % 2].ravel(), tiles[above % 2].ravel(), tiles[2].ravel())
            held = above
        for start in range(0, width, TILE):
            upper, rise = flat[above % 2, start // TILE], flat[2, start // TILE]
            inputs, outputs = source[y, start * channels :], target[y, start * channels :]
            extras = extra[start * colours :]
            if plane is not None:
                cleaned = plane[y, start:]
            for x in range(min(TILE, width - start)):
                at = x * channels
                b, g = f(inputs[index(at)]), f(inputs[index(at + 1 % colours)])
                r = f(inputs[index(at + 2 % colours)])
                given = (b, g, r)
                share = strength * min((peak - min(b, g, r)) * (f(1 / BURNING) / peak), f(1))
                lightness = LUMA[0] * r + LUMA[1] * g + LUMA[2] * b
                if plane is not None:
                    change = f(cleaned[x]) * (peak / f(65535)) - lightness
                    b, g, r, lightness = b + change, g + change, r + change, lightness + change
                lift = _term(upper, rise, w, 12, x) * lightness + _term(upper, rise, w, 13, x)
                lift /= f(1) + abs(lift) * (f(1 / MOST_LIFT) / peak)
                red = f(ALLOWANCE) * peak + max(
                    f(PLAIN) * (r - g), of_red * r + of_green * g + of_blue * b, f(0)
                )
                red -= max(min(g - max(r, b), f(2) * (r - f(NEAR) * b)), f(0))
                pixel = (b, g, r)
                b = _affine(upper, rise, w, 0, x, pixel)
                g = _affine(upper, rise, w, 4 * (1 % colours), x, pixel)
                r = _affine(upper, rise, w, 4 * (2 % colours), x, pixel)
                if detail is not None:
                    b, g = b + extras[index(x * colours)], g + extras[index(x * colours + 1 % colours)]
                    r += extras[index(x * colours + 2 % colours)]
                r -= guarded * max(r - g - red, f(0))
                # Lightness rolls off, and the colour fades towards grey as far as it must to fit.
                middle = LUMA[0] * r + LUMA[1] * g + LUMA[2] * b
                high, low = max(b, g, r) - middle, middle - min(b, g, r)
                rolled = _rolled(middle + lift, min(high, f(VIVID) * peak), peak)
                up, down = f(HEADROOM) * (peak - rolled), rolled
                need = max(high * down, low * up, up * down)
                kept = up * down / (need + f(1e-12))
                values = (b, g, r)
                for c in range(colours):
                    value = given[c] + share * (rolled + (values[c] - middle) * kept - given[c])
                    outputs[index(at + c)] = np.int32(value * scale + f(0.5))
                if channels == 4:
                    outputs[index(at + 3)] = np.int32(f(inputs[index(at + 3)]) * scale + f(0.5))


class CpuCanvas:
    """A `denoising.Canvas` whose planes are NumPy arrays."""

    def __init__(self, pixels: Frame, threads: int) -> None:
        self.shape = height, width, channels = pixels.shape
        self._pixels, self._layout = pixels, (0,) * channels
        self._threads = min(threads, height * width // PIXELS_PER_THREAD)

    def lightness(self, side: int, masked: Frame | None) -> tuple[Frame, Floats]:
        height, width, _ = self.shape
        pixels = self._pixels if masked is None else as_pixels(cv2.copyTo(self._pixels, 1 - masked))
        plane = np.empty((height, width), np.uint16)
        small = np.empty((height // side, width // side), np.float32)
        rows = pixels.reshape(height, -1)
        spread(lighten, -(-height // side), self._threads, rows, plane, small, side, self._layout)
        return plane, small

    def clean(self, plane: Frame, history: Frame, field: Floats, settings: Filter) -> Frame:
        target = np.empty_like(plane)
        spread(
            clean, len(plane), self._threads, plane, history, field, target, np.array(settings, np.float32)
        )
        return target

    def paint(self, correction: Correction, plane: Frame | None, strength: float, dtype: np.dtype) -> Frame:
        height, width, _ = self.shape
        grid, detail = correction.in_levels(self._pixels)
        # Detail is stretched across the width here, and down the height in the kernel.
        wide = None if detail is None else cv2.resize(detail, (width, len(detail))).reshape(len(detail), -1)
        result = np.empty(self.shape, dtype)
        rows = (self._pixels.reshape(height, -1), result.reshape(height, -1))
        settings = np.array((strength, *correction.red_guard), np.float32)
        spread(_paint, height, self._threads, *rows, grid, wide, plane, settings, self._layout)
        return result


class CpuPainter:
    def __init__(self, threads: int) -> None:
        self.threads = threads

    def prepare(self, pixels: Frame) -> CpuCanvas:
        return CpuCanvas(pixels, self.threads)
