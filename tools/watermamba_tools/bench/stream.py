"""A stream, with the network run on every frame, beside OpenCV's CLAHE."""

from collections.abc import Iterator
from itertools import count, cycle

import cv2
import numpy as np

from watermamba import Enhancer
from watermamba.frames import Frame
from watermamba_tools.bench.timing import BenchOptions, Row, race

SIZES = [
    (640, 480),
    (1280, 720),
    (1283, 721),
    (1920, 1080),
    (1921, 1081),
    (2448, 2048),
    (3840, 2160),
    (7680, 4320),
]


def water(width: int, height: int, seed: int = 0) -> Frame:
    """A blue-green BGR frame with blotches and sensor noise."""
    random = np.random.default_rng(seed)
    blotches = random.uniform(0.3, 1, (18, 32, 3)) * (200, 180, 70)
    noise = random.integers(0, 7, (height, width, 3), np.uint8)
    return cv2.resize(blotches.astype(np.uint8), (width, height)) + noise


def clahe(frame: Frame, equaliser: cv2.CLAHE) -> Frame:
    lab = cv2.cvtColor(frame, cv2.COLOR_BGR2Lab)
    cv2.insertChannel(equaliser.apply(cv2.extractChannel(lab, 0)), lab, 0)
    return cv2.cvtColor(lab, cv2.COLOR_Lab2BGR)


def _row(enhancer: Enhancer, width: int, height: int) -> Row:
    # Several frames in turn, since a camera's new frame is not in the processor's cache.
    frames = cycle([water(width, height, seed) for seed in range(3)])
    stream, stamps, equaliser = enhancer.stream(), count(1, 1 / 30), cv2.createCLAHE(2.0, (8, 8))
    ours, baseline = race(lambda: stream(next(frames), next(stamps)), lambda: clahe(next(frames), equaliser))
    return Row(f"Stream, {width} x {height} ({enhancer.backend})", ours, "CLAHE", baseline)


def rows(settings: BenchOptions) -> Iterator[Row]:
    enhancer = Enhancer(settings.model, settings.backend, threads=settings.threads)
    for width, height in SIZES:
        yield _row(enhancer, width, height)
