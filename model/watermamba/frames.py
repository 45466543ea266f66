"""What a frame may be."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from watermamba.errors import FrameError

Frame = NDArray[Any]
"""uint8 or uint16, and (H, W), (H, W, 1), BGR (H, W, 3) or BGRA (H, W, 4)."""
Floats = NDArray[np.float32]

MAX_PIXELS = 2**27
"""134 megapixels: four 8K frames, and more than a still camera gives."""


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1 or width * height > MAX_PIXELS:
        raise FrameError(f"expected a frame of 1 to {MAX_PIXELS:,} pixels, got {width} x {height}")


def as_pixels(frame: Frame) -> Frame:
    """A checked frame as a contiguous, read-only (H, W, C) array."""
    if not isinstance(frame, np.ndarray):
        raise FrameError(f"expected a frame as a NumPy array, got {type(frame).__name__}")
    if frame.dtype not in (np.uint8, np.uint16):
        raise FrameError(f"expected a frame of uint8 or uint16, got {frame.dtype}")
    if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,), (4,)):
        raise FrameError(f"expected a frame of shape (H, W), (H, W, 3) or (H, W, 4), got {frame.shape}")
    check_size(frame.shape[1], frame.shape[0])
    pixels = np.ascontiguousarray(frame).reshape(*frame.shape[:2], -1)
    pixels.flags.writeable = False
    return pixels


def to_8bit(frame: Frame) -> Frame:
    if frame.dtype == np.uint8:
        return frame
    return cv2.convertScaleAbs(frame, alpha=255 / 65535).reshape(frame.shape)


def resize(pixels: Frame, width: int, height: int, method: int) -> Frame:
    if pixels.shape[:2] == (1, 1):  # OpenCV 4.5.4 mistakes a single colour pixel for a scalar
        pixels = pixels.repeat(2, 0)
    return cv2.resize(pixels, (width, height), interpolation=method).reshape(height, width, *pixels.shape[2:])
