"""Footage for timing: clear water, which needs no noise reduction, and murk, which does."""

import cv2
import numpy as np

from watermamba.frames import Frame

VEIL = np.array([105, 130, 85], np.float32)  # Levels of blue, green and red.
STEP = 3  # Pixels that the scene moves between frames.


def water(width: int, height: int, seed: int = 0) -> Frame:
    """A blue-green BGR frame with blotches and sensor noise."""
    random = np.random.default_rng(seed)
    blotches = random.uniform(0.3, 1, (18, 32, 3)) * (200, 180, 70)
    noise = random.integers(0, 7, (height, width, 3), np.uint8)
    return cv2.resize(blotches.astype(np.uint8), (width, height)) + noise


def clear_clip(width: int, height: int, count: int = 4) -> list[Frame]:
    return _clip(width, height, count, contrast=24, noise=1)


def murky_clip(width: int, height: int, count: int = 12) -> list[Frame]:
    return _clip(width, height, count, contrast=2.5, noise=3)


def _clip(width: int, height: int, count: int, contrast: float, noise: float) -> list[Frame]:
    """Blotches of three sizes under fresh sensor noise, both as deviations in levels.

    It pans there and back, so the frames can play in a loop.
    """
    random = np.random.default_rng(0)
    size = (width + STEP * count, height)
    layers = (cv2.resize(random.standard_normal((9 * n, 16 * n), np.float32), size) for n in (1, 4, 16))
    scene = VEIL + contrast * np.sum([*layers], axis=0)[..., None]
    shifts = (STEP * min(number, count - number) for number in range(count))
    noisy = (
        scene[:, at : at + width] + noise * random.standard_normal((height, width, 3), np.float32)
        for at in shifts
    )
    return [frame.round().clip(0, 255).astype(np.uint8) for frame in noisy]
