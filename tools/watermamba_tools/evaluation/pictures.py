"""Brings any frame to the form and the size in which it is scored or shown."""

import cv2
import numpy as np

from watermamba.frames import Frame, as_pixels, resize, to_8bit


def as_bgr8(frame: Frame) -> Frame:
    pixels = np.atleast_3d(to_8bit(as_pixels(frame)))
    if pixels.shape[2] == 3:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.shape[2] == 1 else cv2.COLOR_BGRA2BGR)


def resized(image: Frame, width: int, height: int) -> Frame:
    if image.shape[:2] == (height, width):
        return image
    shrinks = width <= image.shape[1] and height <= image.shape[0]
    return resize(image, width, height, cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def within(image: Frame, longest_side: int) -> Frame:
    """The image, shrunk if it must be."""
    scale = min(1, longest_side / max(image.shape[:2]))
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    return resized(image, width, height)
