"""The motion between two frames, by Lucas and Kanade's method on blocks, from coarse to fine."""

import cv2
import numpy as np

from watermamba.frames import Floats
from watermamba.threads import kernel

WIDTH = 512
"""Motion is measured on lightness that is averaged down to no more than this many pixels a side."""
BLOCK = 16
LEVELS = 4
ROUNDS = (1, 2, 2, 3)
"""How many times the motion is refined at each level, the finest first."""
DOUBT = 8.0
"""How much evidence it takes to move a block from where the last round put it."""


def shrinking(height: int, width: int) -> int:
    """The side of the squares of pixels that are averaged for a frame of this size."""
    return -(-max(height, width) // WIDTH)


def pyramid(lightness: Floats) -> list[Floats]:
    """A small picture and its halvings, the finest first."""
    levels = [lightness]
    while len(levels) < LEVELS and min(levels[-1].shape) >= BLOCK:
        height, width = (side // 2 for side in levels[-1].shape)
        halved = cv2.resize(
            levels[-1][: 2 * height, : 2 * width], (width, height), None, 0, 0, cv2.INTER_AREA
        )
        levels.append(cv2.GaussianBlur(halved, (3, 3), 0))  # type: ignore[arg-type]
    return levels


def between(before: list[Floats], now: list[Floats], scale: int) -> Floats:
    """(rows, columns, 3) from two pyramids, for equal blocks of the present frame: how far right and down
    each was in the frame before, in pixels that are `scale` times finer, and how much lighter it is now."""
    field = np.zeros((2, 2, 3), np.float32)  # OpenCV 4.5 cannot enlarge a field of one block.
    for level in reversed(range(len(now))):
        blocks = [max(2, round(side / BLOCK)) for side in now[level].shape]
        field = cv2.resize(field, blocks[::-1])  # type: ignore[assignment]
        _refine(before[level], now[level], field, ROUNDS[level], 2 if level else scale)
    field[..., 2] = cv2.medianBlur(
        field[..., 2], 3
    )  # A thing that crosses one block is not a change of light.
    return field


@kernel
def _refine(before: Floats, now: Floats, field: Floats, rounds: int, scale: int) -> None:
    rows, columns = field.shape[:2]
    equations = np.zeros((rows + 2, columns + 2, 5), np.float32)
    for _ in range(rounds):
        for i in range(rows):
            for j in range(columns):
                _block(before, now, field, i, j, equations[i + 1, j + 1])
        for i in range(rows):
            for j in range(columns):  # Each block's equations are pooled with those of its neighbours.
                xx = yy = DOUBT
                xy, x, y = 0.0, DOUBT * field[i, j, 0], DOUBT * field[i, j, 1]
                for down in range(3):
                    for right in range(3):
                        e, weight = equations[i + down, j + right], (1 + down % 2) * (1 + right % 2) / 4
                        xx, xy, yy = xx + weight * e[0], xy + weight * e[1], yy + weight * e[2]
                        x, y = x + weight * e[3], y + weight * e[4]
                determinant = xx * yy - xy * xy
                field[i, j, 0], field[i, j, 1] = (
                    (yy * x - xy * y) / determinant,
                    (xx * y - xy * x) / determinant,
                )
    field[:, :, :2] *= scale


@kernel
def _block(before: Floats, now: Floats, field: Floats, i: int, j: int, equation: Floats) -> None:
    """A block's normal equations for its shift, weighted by how well it fits. Notes its change of light."""
    f, index = np.float32, np.uint64
    (height, width), (rows, columns) = now.shape, field.shape[:2]
    u, v = field[i, j, 0], field[i, j, 1]
    right, down = int(np.floor(u)), int(np.floor(v))
    s, t = f(u - right), f(v - down)
    first = max(j * width // columns, 1, -right)
    count = min((j + 1) * width // columns, width - 1, width - 1 - right) - first
    top, bottom = (
        max(i * height // rows, 1, -down),
        min((i + 1) * height // rows, height - 1, height - 1 - down),
    )
    equation[:] = 0
    if count < 2 or bottom - top < 2:
        return
    sx = sy = se = xx = xy = yy = xe = ye = ee = f(0)
    new, old = now.ravel(), before.ravel()
    for y in range(top, bottom):
        here, there = y * width + first, (y + down) * width + first + right
        for x in range(count):
            gx = (new[index(here + x + 1)] - new[index(here + x - 1)]) * f(0.5)
            gy = (new[index(here + x + width)] - new[index(here + x - width)]) * f(0.5)
            a, b = old[index(there + x)], old[index(there + x + 1)]
            c, d = old[index(there + x + width)], old[index(there + x + width + 1)]
            upper, lower = a + s * (b - a), c + s * (d - c)
            e = new[index(here + x)] - upper - t * (lower - upper)
            sx, sy, se, ee = sx + gx, sy + gy, se + e, ee + e * e
            xx, xy, yy, xe, ye = xx + gx * gx, xy + gx * gy, yy + gy * gy, xe + gx * e, ye + gy * e
    n = count * (bottom - top)
    xx, xy, yy = xx - sx * sx / n, xy - sx * sy / n, yy - sy * sy / n
    xe, ye = xe - sx * se / n, ye - sy * se / n
    # A share of the gradients is counted as mismatch, so that sharp text cannot outvote the scene.
    weight = n / (max(ee - se * se / n, 0) + 0.05 * abs(xx + yy) + 1e-8 * n)
    equation[0], equation[1], equation[2] = weight * xx, weight * xy, weight * yy
    equation[3], equation[4] = weight * (xx * u + xy * v + xe), weight * (xy * u + yy * v + ye)
    field[i, j, 2] = se / n
