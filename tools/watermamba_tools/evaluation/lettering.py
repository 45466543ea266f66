"""Finds lines of burnt-in text, at full size.

The enhancer's mask looks at a coarse sample, so it passes over thin or grey letters. Those hardly steer the
enhancer, but their corners match perfectly from frame to frame.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from watermamba.frames import Frame

STANDS_OUT = 35
"""By how many levels a stroke is brighter than what is round it at its edge. Its middle has twice that."""
STROKE = 1 / 100
"""The widest stroke, as a share of the frame's width. Letters may be three times that apart."""
LOWEST, TALLEST = 6, 0.1
"""A line's height: in pixels, and as a share of the frame's."""
MOST_CLUTTER = 0.03
"""The share of strokes round a line. Coral and gravel have more, and only happen to line up."""


def find_lettering(grey: Frame) -> np.ndarray:
    """(H, W), true in the boxes of level lines that are made of thin, bright strokes."""
    side = max(5, round(STROKE * grey.shape[1])) | 1
    relief = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((side, side)))
    strokes = (relief > STANDS_OUT).view(np.uint8)
    lines = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, np.ones((1, 3 * side)))
    # A speck that drifts by must not spoil a line's shape.
    lines = cv2.morphologyEx(lines, cv2.MORPH_OPEN, np.ones((3, 3 * side)))
    outlines = cv2.findContours(lines, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = [
        box
        for box in map(cv2.boundingRect, outlines)
        if LOWEST <= box[3] <= min(TALLEST * len(grey), box[2] / 1.5)
        and lines[_around(box, 0)].mean() > 0.5
        and np.mean(relief[_around(box, 0)] > 2 * STANDS_OUT) > 0.07
    ]
    for box in boxes:
        strokes[_around(box, 3)] = 0
    found = np.zeros(grey.shape, bool)
    for box in boxes:
        found[_around(box, 3)] |= strokes[_around(box, 4 * side)].mean() < MOST_CLUTTER
    return found


def _around(box: Sequence[int], margin: int) -> tuple[slice, slice]:
    left, top, width, height = box
    return np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
