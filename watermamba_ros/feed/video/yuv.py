"""Planar YUV to BGR and back, each in one pass and correctly rounded.

FFmpeg's fast conversion darkens a picture by 1.5 levels, and its exact one costs more than enhancing.
Frames here are (H, 3 W), and `matrix` is a float32 affine map, 3 x 4.
"""

import numpy as np

from watermamba.frames import Floats, Frame
from watermamba.threads import kernel

HALF, ZERO = np.float32(0.5), np.float32(0)


@kernel
def to_bgr(
    y: Frame, u: Frame, v: Frame, shifts: tuple[int, int], matrix: Floats, top: float, out: Frame
) -> None:
    """A chroma sample covers 2 ** shifts pixels, down and across. The planes' rows may be padded."""
    width, (down, across) = out.shape[1] // 3, shifts
    gain, limit = matrix[0, 0], np.float32(top)  # Luma counts the same in all three.
    (bu, bv, b0), (gu, gv, g0), (ru, rv, r0) = matrix[0, 1:], matrix[1, 1:], matrix[2, 1:]
    b0, g0, r0 = b0 + HALF, g0 + HALF, r0 + HALF
    wide_u, wide_v = np.empty(width + 1, u.dtype), np.empty(width + 1, u.dtype)
    for row in range(out.shape[0]):
        if row % (1 << down) == 0:
            _widen(u[row >> down], across, wide_u)
            _widen(v[row >> down], across, wide_v)
        luma, line = y[row], out[row]
        for x in range(width):
            light, cb, cr = gain * np.float32(luma[x]), np.float32(wide_u[x]), np.float32(wide_v[x])
            line[3 * x] = np.int32(min(max(light + bu * cb + bv * cr + b0, ZERO), limit))
            line[3 * x + 1] = np.int32(min(max(light + gu * cb + gv * cr + g0, ZERO), limit))
            line[3 * x + 2] = np.int32(min(max(light + ru * cb + rv * cr + r0, ZERO), limit))


@kernel
def _widen(samples: Frame, shift: int, wide: Frame) -> None:
    if shift == 1:  # The usual case, in a form that the compiler vectorises.
        for x in range(len(wide) // 2):
            wide[2 * x] = wide[2 * x + 1] = samples[x]
    else:
        for x in range(len(wide) - 1):
            wide[x] = samples[x >> shift]


@kernel
def to_yuv420(frame: Frame, matrix: Floats, y: Frame, u: Frame, v: Frame) -> None:
    """For 8 bits and even sides."""
    width, limit = frame.shape[1] // 3, np.float32(255)
    (yb, yg, yr, y0), (ub, ug, ur, u0), (vb, vg, vr, v0) = matrix[0], matrix[1], matrix[2]
    y0, u0, v0, quarter = y0 + HALF, u0 + HALF, v0 + HALF, np.float32(0.25)
    wide_u, wide_v = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for row in range(frame.shape[0]):
        line, luma = frame[row], y[row]
        for x in range(width):
            b, g, r = np.float32(line[3 * x]), np.float32(line[3 * x + 1]), np.float32(line[3 * x + 2])
            luma[x] = np.int32(yb * b + yg * g + yr * r + y0)
            wide_u[x] += ub * b + ug * g + ur * r
            wide_v[x] += vb * b + vg * g + vr * r
        if row % 2:
            blue, red = u[row // 2], v[row // 2]
            for x in range(width // 2):
                blue[x] = np.int32(min(quarter * (wide_u[2 * x] + wide_u[2 * x + 1]) + u0, limit))
                red[x] = np.int32(min(quarter * (wide_v[2 * x] + wide_v[2 * x + 1]) + v0, limit))
            wide_u[:] = wide_v[:] = 0
