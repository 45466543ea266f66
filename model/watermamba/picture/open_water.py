"""Tells open water from a scene. Enhancing a frame that shows nothing would only magnify its noise."""

from functools import cache

import cv2
import numpy as np

from watermamba.frames import Floats

SIDE, COARSE = 64, 16
FAINT, CLEAR = 1.5 / 255, 5 / 255
"""A place starts to count when it is this far from the background, and counts in full at the second."""
EMPTY, FULL = 0.04, 0.1
"""The shares of the frame that stand out in open water with drifting specks, and in a scene."""
LEAST = 0.1
"""The share of the correction that open water gets."""


def scene_share(image: Floats) -> float:
    """How much of its correction a (3, S, S) thumbnail gets: 1, unless it is only light, noise and specks."""
    return min(max((_standing_out(image) - EMPTY) / (FULL - EMPTY), LEAST), 1)


def _standing_out(image: Floats) -> float:
    grey = cv2.resize(image.mean(0), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    # The background is a smooth surface. The median and the clipping keep specks from bending it.
    coarse = cv2.medianBlur(grey[2 :: SIDE // COARSE, 2 :: SIDE // COARSE], 5)
    rest = grey - _surface(coarse, 2)
    for _ in range(2):
        rest -= _surface(rest.clip(-2 * CLEAR, 2 * CLEAR), 6)
    contrast = np.abs(cv2.blur(rest.clip(-CLEAR, CLEAR), (3, 3)))  # Noise averages away; things do not.
    return cv2.mean(np.maximum(contrast - FAINT, 0))[0] / (CLEAR - FAINT)


def _surface(values: Floats, degree: int) -> Floats:
    """The nearest polynomial of that degree along each axis, at SIDE x SIDE places."""
    fit = _fit(len(values), degree)
    return fit @ values @ fit.T


@cache
def _fit(count: int, degree: int) -> Floats:
    given, wanted = (np.vander((2 * np.arange(n) + 1) / n - 1, degree + 1) for n in (count, SIDE))
    return (wanted @ np.linalg.pinv(given)).astype(np.float32)
