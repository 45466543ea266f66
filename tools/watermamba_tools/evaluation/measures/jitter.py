"""How far the picture's mean colour moves from one frame to the next."""

import cv2
import numpy as np

from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView


def _score(view: ScoredView) -> float | None:
    if (last := view.previous) is None or last.image.shape != view.image.shape:
        return None
    in_both = view.area.flags & last.area.flags  # Or a lamp that comes into view would move the mean.
    return float(np.abs(np.subtract(cv2.mean(view.image, in_both), cv2.mean(last.image, in_both))[:3]).mean())


JITTER = Measure(
    "jitter",
    "Colour jitter",
    "The mean colour's change from frame to frame, in levels.",
    _score,
    digits=2,
    direction=-1,
)
