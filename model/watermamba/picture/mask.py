"""Tells the picture from what is not: borders, a round port, burnt-in text, lamps, and what a user masks.

What is not picture is painted over in the sample with the picture beside it, so no later stage knows of
it. Borders and masked pixels are then copied into the result. Text and lamps need no such step, since
the painter leaves burnt-out pixels as they are.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from watermamba.errors import FrameError
from watermamba.frames import Floats, Frame, as_pixels, to_8bit
from watermamba.picture import sample as samples
from watermamba.picture.sample import LEVEL, SIDE
from watermamba.threads import kernel

Bytes = NDArray[Any]
"""uint8, which OpenCV's annotations do not promise."""

DARKEST = 60
"""The highest level, of 255, that the black of a border or a port may have."""
LEAST_EDGE = 12
"""By how many levels the picture is lighter than its border, just inside it."""
LARGEST_BORDER = 0.75
"""As a share of the frame."""
BURNT = 228
"""Overlays have a channel above this level, which is a little under video's white."""
STANDS_OUT = 50
"""By how many levels text or a lamp differs from the picture round it, at the least."""
LARGEST_LAMP = 0.08
"""As a share of the frame. Anything larger that is burnt out, such as a white wall, is picture."""
CARRIED = 24
"""Over how many samples the light's slope is carried into what is hidden. More would widen the ranges."""
NEAR_BORDER, IN_BORDER = 1, 2


@dataclass(frozen=True)
class Border:
    zones: Bytes
    """(SIDE, SIDE): IN_BORDER, NEAR_BORDER where the picture's edge may pass, or else 0."""
    black: float
    """The most that a channel of the border reaches, from 0 to 1."""
    picture: float
    """The same for the picture beside it, typically. A pixel between the two is partly border."""


@dataclass(frozen=True)
class Cover:
    """What hides parts of one frame."""

    hidden: Bytes | None
    """(SIDE, SIDE), non-zero at the samples that are not picture. None if they all are."""
    border: Border | None
    masked: Bytes | None
    """(H, W), non-zero where the user's mask or the frame's alpha is 0."""

    def restore(self, pixels: Frame, result: Frame) -> None:
        """Copies the border and the masked pixels of a (H, W, C) frame into its enhanced version."""
        if (self.border or self.masked is not None) and result.dtype != pixels.dtype:
            pixels = as_pixels(to_8bit(pixels))
        if self.border:
            height, width, channels = pixels.shape
            rows = (pixels.reshape(height, -1), result.reshape(height, -1))
            starts = -(-np.arange(SIDE + 1) * width // SIDE) * channels
            _restore(*rows, self.border.zones, starts, self.border.black, self.border.picture, channels)
        if self.masked is not None:
            cv2.copyTo(pixels, self.masked, result)


def read_mask(path: str | Path) -> Bytes:
    """A picture file as a mask: 1 where it is light and opaque, 0 where it is dark or transparent."""
    try:
        image = cv2.imdecode(np.fromfile(Path(path).expanduser(), np.uint8), cv2.IMREAD_UNCHANGED)
    except (OSError, cv2.error) as error:
        raise FrameError(f"{path}: the mask cannot be read ({error})") from error
    if image is None:
        raise FrameError(f"{path}: the mask is not a picture file, such as a PNG")
    image = np.atleast_3d(image)
    # Half of the largest value suits masks of 0 and 1, and a JPEG's ringing, as well as those of 0 and 255.
    light, alpha = image[..., :3].max(2), image[..., 3:]
    mask = (light > light.max() / 2) & (alpha > alpha.max(initial=0) / 2).all(2)
    if not mask.any():
        raise FrameError(f"{path}: the mask hides everything. Make it white where the picture is")
    return mask.astype(np.uint8)


def masked_pixels(mask: NDArray | None, pixels: Frame) -> Bytes | None:
    """(H, W), non-zero where the mask or the alpha of a (H, W, C) frame is 0. None if that is nowhere."""
    height, width, channels = pixels.shape
    masked = None
    if mask is not None:
        if not isinstance(mask, np.ndarray) or mask.ndim != 2 or not mask.size:
            raise FrameError(f"expected a mask as an array of shape (H, W), got {np.shape(mask)}")
        if abs(mask.shape[1] * height / (mask.shape[0] * width) - 1) > 0.02 + 1 / min(mask.shape):
            shapes = f"{mask.shape[1]} x {mask.shape[0]} and the frame is {width} x {height}"
            raise FrameError(f"the mask must have the frame's proportions, but it is {shapes}")
        masked = np.ascontiguousarray(mask == 0).view(np.uint8)
        if masked.shape != (height, width):
            masked = _enlarged(masked, height, width)
    if channels == 4:
        clear = (pixels[..., 3] == 0).view(np.uint8)
        if not clear.all():  # Some cameras fill a fourth channel with zeros, and mean nothing by it.
            masked = clear if masked is None else masked | clear
    return masked if masked is not None and cv2.countNonZero(masked) else None


def uncover(sample: Floats, masked: Bytes | None) -> Cover:
    """Finds what is not picture in a frame's sample, and paints it over in place."""
    found = []
    if masked is not None:
        found.append(masked[np.ix_(*(samples.places(length) for length in masked.shape))])
        _paint_over(sample, found[0])  # First, so that what lies under a mask decides nothing.
    highest, lowest = _extremes(sample)
    border = _find_border(highest)
    found += [x for x in (border and border.zones, _find_overlays(sample, highest, lowest)) if x is not None]
    if not found:
        return Cover(None, None, None)
    hidden = np.bitwise_or.reduce(found)
    _paint_over(sample, hidden)
    return Cover(hidden, border, masked)


def find_picture(frame: Frame, mask: NDArray | None = None) -> NDArray[np.bool_]:
    """(H, W), true where a frame is picture. What is found without the mask gets a small margin."""
    pixels = as_pixels(frame)
    cover = uncover(samples.take(pixels), masked_pixels(mask, pixels))
    if cover.hidden is None:
        return np.ones(pixels.shape[:2], bool)
    hidden = _enlarged(cover.hidden, *pixels.shape[:2])
    return (hidden if cover.masked is None else hidden | cover.masked) == 0


def _enlarged(flags: Bytes, height: int, width: int) -> Bytes:
    return cv2.resize(flags, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def _grown(flags: Bytes, reach: int) -> Bytes:
    return cv2.dilate(flags, np.ones((2 * reach + 1,) * 2, np.uint8))


@kernel
def _extremes(sample: Floats) -> tuple[Bytes, Bytes]:
    """Each sample's highest and lowest channel, in levels of 255."""
    highest, lowest = np.empty((SIDE, SIDE), np.uint8), np.empty((SIDE, SIDE), np.uint8)
    for y in range(SIDE):
        for x in range(SIDE):
            r, g, b = sample[0, y, x], sample[1, y, x], sample[2, y, x]
            highest[y, x] = np.int32(max(r, g, b) * np.float32(255) + np.float32(0.5))
            lowest[y, x] = np.int32(min(r, g, b) * np.float32(255) + np.float32(0.5))
    return highest, lowest


def _find_border(highest: Bytes) -> Border | None:
    """Black that reaches two corners or more, lies outside a convex picture, and ends at a sharp edge.

    A lamp's dark surround fades in, and a dark rock or a marker's square leaves no convex picture.
    """
    corners = sorted(highest[:: SIDE - 1, :: SIDE - 1].ravel().tolist())
    if corners[1] > DARKEST:
        return None
    black = max(level for level in corners if level <= min(corners[1] + 20, DARKEST))
    typical = int(np.sort(highest[SIDE // 4 : -SIDE // 4 : 8, SIDE // 4 : -SIDE // 4 : 8], None)[128])
    limit = black + max(4, (typical - black) // 6)
    lit = cv2.morphologyEx((highest > limit).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    outlines = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return None
    outside = np.ones_like(highest)
    cv2.fillConvexPoly(outside, cv2.convexHull(max(outlines, key=cv2.contourArea)), (0,))

    near, deep = _grown(outside, 2), 1 - _grown(1 - outside, 2)
    rings = outside & _grown(1 - deep, 3), _grown(near, 2) - near, _grown(near, 14) - _grown(near, 10)
    beyond, at_edge, further = (_median(highest, ring) for ring in rings)
    area, dark = cv2.countNonZero(outside), cv2.countNonZero(outside & (highest <= limit).view(np.uint8))
    sharp = at_edge - beyond >= max(LEAST_EDGE, 0.65 * (further - beyond))
    if not (sharp and 0.8 * area < dark and area < LARGEST_BORDER * SIDE**2):
        return None
    return Border(near + deep, limit * LEVEL, max(at_edge, limit + 1) * LEVEL)


def _median(levels: Bytes, where: Bytes) -> int:
    counts = cv2.calcHist([levels], [0], where, [256], [0, 256]).cumsum()
    return int(counts.searchsorted(counts[-1] / 2))


def _find_overlays(sample: Floats, highest: Bytes, lowest: Bytes) -> Bytes | None:
    """Small things, burnt out to white or to a pure colour, that stand out sharply from the picture.

    A highlight on a subject is told from them by the tones that lead up to it.
    """
    if highest.max() < BURNT:
        return None
    usual = cv2.medianBlur(np.ascontiguousarray(lowest[4::8, 4::8]), 11)
    burnt, bright = _burnt(sample, highest, lowest, usual)
    if not 0 < cv2.countNonZero(burnt) < LARGEST_LAMP * SIDE**2:
        return None
    overlays = cv2.subtract(burnt, _grown(cv2.subtract(bright, _grown(burnt, 1)), 3))
    return _grown(overlays, 2) if cv2.countNonZero(overlays) else None  # Text has an outline, or soft edges.


@kernel
def _burnt(sample: Floats, highest: Bytes, lowest: Bytes, usual: Bytes) -> tuple[Bytes, Bytes]:
    """The burnt-out samples, and those more than half way to white from the `usual` lowest channel."""
    burnt, bright = np.empty((SIDE, SIDE), np.uint8), np.empty((SIDE, SIDE), np.uint8)
    around, reach = np.empty(SIDE, np.int32), np.float32(BURNT * LEVEL - 0.5)
    for y in range(SIDE):
        if y % 8 == 0:
            for x in range(SIDE):
                around[x] = usual[y // 8, x // 8]
        for x in range(SIDE):
            low, half = np.int32(lowest[y, x]), np.float32(0.5)
            white = (low >= BURNT) & (low >= around[x] + STANDS_OUT)
            # Red, yellow or green. Sunlit water is itself a pure blue or cyan.
            extreme = (abs(sample[0, y, x] - half) > reach) & (abs(sample[1, y, x] - half) > reach)
            burnt[y, x] = white | (extreme & (sample[2, y, x] < half - reach) & (highest[y, x] >= BURNT))
            bright[y, x] = 2 * low > around[x] + 255
    return burnt, bright


@kernel
def _paint_over(sample: Floats, hidden: Bytes) -> None:
    """Mirrors the picture into the hidden samples: down each column, and then into wholly hidden columns.

    The slope of the light is carried on. Mirrored, it would make a ridge, which would be lifted into a rim.
    """
    sources = np.empty(SIDE, np.int64)
    columns = np.ascontiguousarray(hidden.T)
    down, across = _slopes(sample, hidden)
    empty = np.zeros(SIDE, np.uint8)
    for x in range(SIDE):
        empty[x] = columns[x].min()
        if columns[x].max() and _mirror(columns[x], sources):
            for y in range(SIDE):
                if sources[y] != y:
                    for c in range(3):
                        sample[c, y, x] = _carried(sample[c, sources[y], x], down[c], y - sources[y])
    if empty.max() and _mirror(empty, sources):
        for c in range(3):
            for y in range(SIDE):
                for x in range(SIDE):
                    sample[c, y, x] = _carried(sample[c, y, sources[x]], across[c], x - sources[x])


@kernel
def _carried(value: np.float32, slope: np.float32, distance: int) -> np.float32:
    """A sample's value, moved so many samples along the slope of the light."""
    f = np.float32
    return min(max(value + slope * f(min(max(distance, -CARRIED), CARRIED)), f(0)), f(1))


@kernel
def _slopes(sample: Floats, hidden: Bytes) -> Floats:
    """(2, 3): by how much each channel of the picture rises from one sample to the next, down and across."""
    rises, pairs = np.zeros((2, 3), np.float32), np.zeros(2, np.float32)
    for y in range(2, SIDE, 4):
        for x in range(2, SIDE, 4):
            for axis, (i, j) in enumerate(((y + SIDE // 4, x), (y, x + SIDE // 4))):
                if max(i, j) < SIDE and not (hidden[y, x] or hidden[i, j]):
                    pairs[axis] += 1
                    for c in range(3):
                        rises[axis, c] += sample[c, i, j] - sample[c, y, x]
    for axis in range(2):
        for c in range(3):
            rises[axis, c] /= (pairs[axis] + 64) * (SIDE // 4)  # A few pairs say little.
    return rises


@kernel
def _mirror(hidden: Bytes, sources: np.ndarray) -> bool:
    """For each place in a line, the visible one that mirrors it in the nearest edge. False if none is."""
    visible = np.nonzero(hidden == 0)[0]
    count, after = len(visible), 0
    if not count:
        return False
    for i in range(SIDE):
        if not hidden[i]:
            sources[i] = i
            after += 1
        elif after == count or (after and i - visible[after - 1] <= visible[after] - i):
            sources[i] = visible[abs(after - i + visible[after - 1]) % count]
        else:
            at = (after + visible[after] - i - 1) % (2 * count)
            sources[i] = visible[min(at, 2 * count - 1 - at)]
    return True


@kernel
def _restore(
    source: Frame, target: Frame, zones: Bytes, starts: np.ndarray, black: float, picture: float, step: int
) -> None:
    """Rows are flat. Near the border only dark pixels are copied, and blended ones in proportion."""
    peak = np.iinfo(source.dtype).max
    none, slope = (
        np.float32((black + 0.9 * (picture - black)) * peak),
        np.float32(2 / ((picture - black) * peak)),
    )
    for y in range(len(source)):
        row, inputs, outputs = zones[y * SIDE // len(source)], source[y], target[y]
        for j in range(SIDE):
            if row[j] == IN_BORDER:
                for at in range(starts[j], starts[j + 1]):
                    outputs[at] = inputs[at]
            elif row[j] == NEAR_BORDER:
                for at in range(starts[j], starts[j + 1], step):
                    highest = inputs[at : at + min(step, 3)].max()
                    share = min((none - highest) * slope, np.float32(1))
                    for c in range(at, at + step if share > 0 else at):
                        outputs[c] = outputs[c] + share * (np.float32(inputs[c]) - outputs[c]) + 0.5
