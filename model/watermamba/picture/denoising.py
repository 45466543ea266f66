"""Reduces the noise in a frame's lightness: within the frame, and over time along the motion.

Both filters smooth only differences that noise can account for. Anything larger passes, so an edge stays
where it is, a small moving thing is kept, and it leaves no ghost. Colour is not filtered: `limit` keeps
its noise from being magnified.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from watermamba.frames import Floats, Frame
from watermamba.picture import motion
from watermamba.picture.correction import Correction
from watermamba.picture.noise import LEAST, Noise
from watermamba.picture.sample import LEVEL, LUMA

WITHIN, OVER_TIME = 3.8, 2.3
"""The differences, in deviations of the noise, that are half smoothed away."""
FRAMES = 6
"""The most frames that are averaged."""
UNSEEN, FLICKERING, PLAIN = 2.5 * LEVEL, 3.5 * LEVEL, 8 * LEVEL
"""Noise that would come out under the first is left alone. From the second it is filtered in full over time,
and from the third within the frame too, which costs some texture."""
BUSY, HIDDEN = 6 * LEVEL, 0.2
"""A texture that is stronger than the first hides noise, by this share of its excess."""
FAINT = 3.0, 5.0
"""The gains between which a picture comes to count as faint."""
STILL = np.zeros((1, 1, 3), np.float32)


class Filter(NamedTuple):
    within: float
    over_time: float
    memory: float = 0
    """The weight of the frames before, where they agree with the present one."""


class Canvas(Protocol):
    """One frame, on the device that works on its pixels. Planes stay on that device."""

    shape: tuple[int, ...]

    def lightness(self, side: int, masked: Frame | None) -> tuple[Any, Floats]:
        """The frame's plane, black where it is masked, and its means in squares of `side`, from 0 to 1."""

    def clean(self, plane: Any, history: Any, field: Floats, settings: Filter) -> Any:
        """A new plane with less noise. `field` is what `motion.between` gives since `history`."""

    def paint(self, correction: Correction, plane: Any, strength: float, dtype: np.dtype) -> Frame:
        """The frame corrected, as uint8 or in its own type. Its lightness is the plane's, if there is one."""


@dataclass(frozen=True)
class History:
    """What noise reduction keeps of a camera's frames."""

    shape: tuple[int, ...]
    plane: Any
    pyramid: list[Floats]
    frames: int


def choose(noise: Noise, correction: Correction, denoise: float, in_stream: bool) -> Filter | None:
    """The filter for a frame, given what the correction does to its noise. None if it is clean enough."""
    gains = LUMA @ correction.grid[:, :3].sum(1).reshape(3, -1) + correction.contrast.ravel()
    gain = float(gains @ gains / gains.size) ** 0.5
    typical = math.hypot(math.sqrt(noise.fine * noise.grain), noise.banding)
    changing = math.hypot(noise.grain, 2.5 * noise.banding)  # A codec rounds each frame in another way.
    # Grain that exceeds the fine noise may be texture, which the filter within a frame would harm. A picture
    # that needs a high gain has no such texture left.
    hidden = HIDDEN * max(noise.texture - BUSY, 0)
    faint = _ramp(gain, *FAINT) * _ramp(gain * (changing - hidden), UNSEEN, FLICKERING)
    within = max(_ramp(gain * (noise.fine**2 / noise.grain - hidden), UNSEEN, PLAIN), faint)
    within *= WITHIN * math.hypot(noise.grain, noise.banding)
    over_time = OVER_TIME * changing * _ramp(gain * (typical - hidden), UNSEEN, FLICKERING) * in_stream
    if not denoise * (within + over_time):
        return None
    return Filter(denoise * within + LEAST, denoise * over_time + LEAST)


def _ramp(value: float, none: float, full: float) -> float:
    return min(max((value - none) / (full - none), 0), 1)


def reduce(canvas: Canvas, masked: Frame | None, settings: Filter, last: History | None) -> History:
    """Filters a frame. The result's `plane` is its new lightness."""
    side = motion.shrinking(*canvas.shape[:2])
    plane, small = canvas.lightness(side, masked)
    pyramid = motion.pyramid(small)
    history, field, frames = plane, STILL, 1
    if last and last.shape == canvas.shape and small.size:
        history, field = last.plane, motion.between(last.pyramid, pyramid, side)
        frames = min(last.frames + 1, FRAMES)
    settings = settings._replace(memory=1 - 1 / frames)
    return History(canvas.shape, canvas.clean(plane, history, field, settings), pyramid, frames)
