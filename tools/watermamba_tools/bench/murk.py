"""Footage for timing the noise reduction, which has nothing to do in clear water."""

import cv2
import numpy as np

from watermamba.frames import Frame

VEIL = np.array([105, 130, 85], np.float32)  # Levels of blue, green and red.
CONTRAST = 4.0  # Levels, in each of three sizes of blotch.
NOISE = 3.0  # The deviation of the sensor's noise, in levels.
STEP = 3  # Pixels that the scene moves between frames.


def murky_clip(width: int, height: int, count: int = 12) -> list[Frame]:
    """A faint scene under fresh sensor noise. It pans there and back, so the frames can play in a loop."""
    random = np.random.default_rng(0)
    size = (width + STEP * count, height)
    layers = (cv2.resize(random.standard_normal((9 * n, 16 * n), np.float32), size) for n in (1, 4, 16))
    scene = VEIL + CONTRAST * np.sum([*layers], axis=0)[..., None]
    shifts = (STEP * min(number, count - number) for number in range(count))
    noisy = (
        scene[:, at : at + width] + NOISE * random.standard_normal((height, width, 3), np.float32)
        for at in shifts
    )
    return [frame.round().clip(0, 255).astype(np.uint8) for frame in noisy]
