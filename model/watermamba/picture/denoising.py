"""Reduces the noise in a frame's lightness: within the frame, and over time along the motion.

Both filters smooth only differences that noise can account for. Anything larger passes, so an edge stays
where it is, a small moving thing is kept, and it leaves no ghost. Colour is not filtered: `limit` keeps
its noise from being magnified.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from watermamba.frames import Floats, Frame
from watermamba.picture import motion
from watermamba.picture.correction import Correction
from watermamba.picture.sample import LEVEL, LUMA

WITHIN, OVER_TIME = 3.0, 2.0
"""The differences, in deviations of the noise, that are half smoothed away."""
FRAMES = 8
"""The most frames that are averaged."""
UNSEEN, PLAIN = 3 * LEVEL, 9 * LEVEL
"""Noise that would come out under the first is left alone, and from the second it is reduced in full."""
STILL = np.zeros((1, 1, 3), np.float32)


class Filter(NamedTuple):
    within: float
    over_time: float
    memory: float
    """The weight of the frames before, where they agree with the present one."""


class Canvas(Protocol):
    """One frame, on the device that works on its pixels. Planes stay on that device."""

    shape: tuple[int, ...]

    def lightness(self, side: int, masked: Frame | None) -> tuple[Any, Floats]:
        """The frame's plane, black where it is masked, and its means in squares of `side`, from 0 to 1."""

    def clean(self, plane: Any, history: Any, field: Floats, settings: Filter) -> Any:
        """A new plane with less noise. `field` is what `motion.between` gives since `history`."""

    def paint(self, correction: Correction, plane: Any, strength: float) -> Frame:
        """The frame corrected, with its lightness taken from the plane if there is one."""


@dataclass(frozen=True)
class History:
    """What noise reduction keeps of a camera's frames."""

    shape: tuple[int, ...]
    plane: Any
    pyramid: list[Floats]
    frames: int


def need(deviation: float, correction: Correction) -> float:
    """From 0 to 1: how much noise reduction a frame needs, given what the correction does to its noise."""
    gains = LUMA @ correction.grid[:, :3].sum(1).reshape(3, -1) + correction.contrast.ravel()
    magnified = deviation * float(gains @ gains / gains.size) ** 0.5
    return min(max((magnified - UNSEEN) / (PLAIN - UNSEEN), 0), 1)


def reduce(canvas: Canvas, masked: Frame | None, deviation: float, last: History | None) -> History:
    """Takes noise of that deviation out of a frame. The result's `plane` is its new lightness."""
    side = motion.shrinking(*canvas.shape[:2])
    plane, small = canvas.lightness(side, masked)
    pyramid = motion.pyramid(small)
    history, field, frames = plane, STILL, 1
    if last and last.shape == canvas.shape and small.size:
        history, field = last.plane, motion.between(last.pyramid, pyramid, side)
        frames = min(last.frames + 1, FRAMES)
    settings = Filter(WITHIN * deviation, OVER_TIME * deviation, 1 - 1 / frames)
    return History(canvas.shape, canvas.clean(plane, history, field, settings), pyramid, frames)
