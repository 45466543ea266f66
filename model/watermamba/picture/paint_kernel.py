"""The Triton kernels that `paint_cuda` launches. `paint_cpu` and `denoise_cpu` have their twins."""

import triton
import triton.language as tl

from watermamba.picture import correction, denoise_cpu, redness, sample

RED, GREEN, BLUE = (tl.constexpr(weight) for weight in sample.LUMA.tolist())
TOE, SHOULDER = tl.constexpr(correction.TOE), tl.constexpr(correction.SHOULDER)
BURNING, MOST_LIFT = tl.constexpr(correction.BURNING), tl.constexpr(correction.MOST_LIFT)
VIVID, HEADROOM = tl.constexpr(correction.VIVID), tl.constexpr(correction.HEADROOM)
ALLOWANCE, PLAIN = tl.constexpr(redness.ALLOWANCE), tl.constexpr(redness.PLAIN)
NEAR, RUN = tl.constexpr(redness.NEAR), tl.constexpr(denoise_cpu.RUN)


@triton.jit
def _between(position, length, cells):
    """The cells whose centres lie either side of a pixel, and the second one's weight."""
    place = tl.maximum((position + 0.5) * cells / length - 0.5, 0)
    first = tl.minimum(place.to(tl.int32), cells - 1)
    return first, tl.minimum(first + 1, cells - 1), place - first


@triton.jit
def _sample(table, y, x, height, width, rows, columns, PITCH: tl.constexpr):
    """Bilinear interpolation of the first value in a table of (rows, columns, PITCH)."""
    above, below, down = _between(y, height, rows)
    left, right, across = _between(x, width, columns)
    upper, lower = table + above * columns * PITCH, table + below * columns * PITCH
    top = tl.load(upper + left * PITCH) * (1 - across) + tl.load(upper + right * PITCH) * across
    bottom = tl.load(lower + left * PITCH) * (1 - across) + tl.load(lower + right * PITCH) * across
    return top + down * (bottom - top)


@triton.jit
def _place(height, width, BLOCK: tl.constexpr):
    """This program's pixels: their numbers, rows and columns, and which of them are in the frame."""
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    return index, tl.minimum(index // width, height - 1), index % width, index < height * width


@triton.jit
def _level(pointer, live, PEAK: tl.constexpr):
    """Frames of 16 bits are stored as signed numbers, since PyTorch can do little with unsigned ones."""
    return (tl.load(pointer, live, 0).to(tl.int32) & PEAK).to(tl.float32)


@triton.jit
def _colour(source, index, live, CHANNELS: tl.constexpr, PEAK: tl.constexpr):
    at, step = source + index * CHANNELS, 1 if CHANNELS > 1 else 0
    return _level(at, live, PEAK), _level(at + step, live, PEAK), _level(at + 2 * step, live, PEAK)


@triton.jit(do_not_specialize=["height", "width"])
def lighten(
    source, masked, plane, height, width, CHANNELS: tl.constexpr, PEAK: tl.constexpr, BLOCK: tl.constexpr
):
    index, _, _, live = _place(height, width, BLOCK)
    b, g, r = _colour(source, index, live, CHANNELS, PEAK)
    value = (RED * r + GREEN * g + BLUE * b) * (1 / PEAK)
    if masked is not None:
        value = tl.where(tl.load(masked + index, live, 0) != 0, 0.0, value)
    tl.store(plane + index, value, live)


@triton.jit
def _stands_out(difference, threshold):
    square = difference / threshold * (difference / threshold)
    return 1 - 1 / (1 + square * square)


@triton.jit(do_not_specialize=["height", "width", "rows", "columns"])
def clean(
    plane,
    history,
    field,
    target,
    height,
    width,
    rows,
    columns,
    within,
    over_time,
    memory,
    BLOCK: tl.constexpr,
):
    index, y, x, live = _place(height, width, BLOCK)
    smooth = tl.zeros([BLOCK], tl.float32)
    for i in tl.static_range(3):
        for j in tl.static_range(3):
            at = tl.minimum(tl.maximum(y + i - 1, 0), height - 1) * width + tl.minimum(
                tl.maximum(x + j - 1, 0), width - 1
            )
            smooth += tl.load(plane + at) * ((1 + i % 2) * (1 + j % 2) / 16)
    fine = tl.load(plane + y * width + x) - smooth
    value = smooth + fine * _stands_out(fine, within)

    middle = x // RUN * RUN + (RUN - 1) / 2
    u = _sample(field, y, middle, height, width, rows, columns, 3)
    v = _sample(field + 1, y, middle, height, width, rows, columns, 3)
    s, t = u - tl.floor(u), v - tl.floor(v)
    left, top = x + tl.floor(u).to(tl.int32), y + tl.floor(v).to(tl.int32)
    seen = (left >= 0) & (left < width - 1) & (top >= 0) & (top < height - 1)
    old = history + top * width + left
    upper = tl.load(old, seen, 0) * (1 - s) + tl.load(old + 1, seen, 0) * s
    lower = tl.load(old + width, seen, 0) * (1 - s) + tl.load(old + width + 1, seen, 0) * s
    change = (
        upper + t * (lower - upper) + _sample(field + 2, y, middle, height, width, rows, columns, 3) - value
    )
    value += tl.where(seen, memory * change * (1 - _stands_out(change, over_time)), 0.0)
    tl.store(target + index, tl.minimum(tl.maximum(value, 0), 1), live)


@triton.jit
def _rolled(value, room, PEAK: tl.constexpr):
    straight = tl.minimum(tl.maximum(value, TOE * PEAK), (1 - SHOULDER) * PEAK - room)
    beyond = value - straight
    return straight + beyond / (1 + tl.maximum(beyond / (SHOULDER * PEAK), beyond / (-TOE * PEAK)))


@triton.jit
def _channel(grid, detail, c, b, g, r, y, x, height, width, cells, detail_cells, COLOURS: tl.constexpr):
    """Channel `c` of the corrected pixel, before it rolls off."""
    row = grid + 4 * c
    value = _sample(row, y, x, height, width, cells, cells, 14) * b
    value += _sample(row + 1, y, x, height, width, cells, cells, 14) * g
    value += _sample(row + 2, y, x, height, width, cells, cells, 14) * r
    value += _sample(row + 3, y, x, height, width, cells, cells, 14)
    if detail is not None:
        value += _sample(detail + c, y, x, height, width, detail_cells, detail_cells, COLOURS)
    return value


@triton.jit(do_not_specialize=["height", "width", "cells", "detail_cells"])
def paint(
    source, target, grid, detail, plane, strength, scale, of_red, of_green, of_blue, guarded,
    height, width, cells, detail_cells,
    CHANNELS: tl.constexpr, PEAK: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    COLOURS: tl.constexpr = 1 if CHANNELS == 1 else 3
    index, y, x, live = _place(height, width, BLOCK)
    given = _colour(source, index, live, CHANNELS, PEAK)
    b, g, r = given
    share = strength * tl.minimum((PEAK - tl.minimum(tl.minimum(b, g), r)) / (BURNING * PEAK), 1)
    if plane is not None:
        change = tl.load(plane + index, live, 0) * PEAK - (RED * r + GREEN * g + BLUE * b)
        b, g, r = b + change, g + change, r + change
    lift = _sample(grid + 12, y, x, height, width, cells, cells, 14) * (RED * r + GREEN * g + BLUE * b)
    lift += _sample(grid + 13, y, x, height, width, cells, cells, 14)
    lift /= 1 + tl.abs(lift) / (MOST_LIFT * PEAK)
    values = (
        _channel(grid, detail, 0, b, g, r, y, x, height, width, cells, detail_cells, COLOURS),
        _channel(grid, detail, 1 % COLOURS, b, g, r, y, x, height, width, cells, detail_cells, COLOURS),
        _channel(grid, detail, 2 % COLOURS, b, g, r, y, x, height, width, cells, detail_cells, COLOURS),
    )
    red = ALLOWANCE * PEAK + tl.maximum(
        tl.maximum(PLAIN * (r - g), of_red * r + of_green * g + of_blue * b), 0
    )
    red -= tl.maximum(tl.minimum(g - tl.maximum(r, b), 2 * (r - NEAR * b)), 0)
    values = (values[0], values[1], values[2] - guarded * tl.maximum(values[2] - values[1] - red, 0))
    middle = RED * values[2] + GREEN * values[1] + BLUE * values[0]
    high = tl.maximum(tl.maximum(values[0], values[1]), values[2]) - middle
    low = middle - tl.minimum(tl.minimum(values[0], values[1]), values[2])
    rolled = _rolled(middle + lift, tl.minimum(high, VIVID * PEAK), PEAK)
    kept = 1 / tl.maximum(tl.maximum(high / (HEADROOM * (PEAK - rolled)), low / rolled), 1)
    for c in tl.static_range(COLOURS):
        value = given[c] + share * (rolled + (values[c] - middle) * kept - given[c])
        tl.store(target + index * CHANNELS + c, (value * scale + 0.5).to(tl.int32), live)
    if CHANNELS == 4:
        alpha = _level(source + index * CHANNELS + 3, live, PEAK)
        tl.store(target + index * CHANNELS + 3, (alpha * scale + 0.5).to(tl.int32), live)
