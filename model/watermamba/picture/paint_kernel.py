"""The Triton kernel that `paint_cuda` launches."""

import triton
import triton.language as tl


@triton.jit
def _between(position, length, cells):
    """The cells whose centres lie either side of a pixel, and the second one's weight."""
    place = tl.maximum((position + 0.5) * cells / length - 0.5, 0)
    first = place.to(tl.int32)
    return first, tl.minimum(first + 1, cells - 1), place - first


@triton.jit
def _sample(table, y, x, height, width, cells, PITCH: tl.constexpr):
    """Bilinear interpolation of the first value in a table of (cells, cells, PITCH)."""
    above, below, down = _between(y, height, cells)
    left, right, across = _between(x, width, cells)
    upper, lower = table + above * cells * PITCH, table + below * cells * PITCH
    top = tl.load(upper + left * PITCH) * (1 - across) + tl.load(upper + right * PITCH) * across
    bottom = tl.load(lower + left * PITCH) * (1 - across) + tl.load(lower + right * PITCH) * across
    return top + down * (bottom - top)


@triton.jit(do_not_specialize=["height", "width", "cells", "detail_cells"])
def paint(
    source, target, grid, detail, height, width, cells, detail_cells,
    CHANNELS: tl.constexpr, PEAK: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    COLOURS: tl.constexpr = 1 if CHANNELS == 1 else 3
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = index < height * width
    y, x, at = tl.minimum(index // width, height - 1), index % width, index * CHANNELS
    for c in tl.static_range(COLOURS):
        value = _sample(grid + 4 * c + 3, y, x, height, width, cells, 4 * COLOURS) + 0.5
        for i in tl.static_range(3):
            level = tl.load(source + at + i % COLOURS, live).to(tl.int32) & PEAK
            value += _sample(grid + 4 * c + i, y, x, height, width, cells, 4 * COLOURS) * level
        if detail is not None:
            value += _sample(detail + c, y, x, height, width, detail_cells, COLOURS)
        tl.store(target + at + c, tl.minimum(tl.maximum(value, 0), PEAK).to(tl.int32), live)
    if CHANNELS == 4:
        tl.store(target + at + 3, tl.load(source + at + 3, live), live)
