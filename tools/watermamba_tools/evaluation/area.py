"""The part of a frame that is picture, and so is scored: no borders, text, lamps or masked pixels."""

import cv2
import numpy as np

from watermamba.frames import Frame
from watermamba_tools.evaluation.pictures import resized

SQUARE = 256
"""UIQM depends on the resolution, and this is the one that papers use."""
CORNER_REACH = 12
"""How many pixels away an overlay can still make a corner, at ORB's coarsest scale."""


class PictureArea:
    def __init__(self, flags: np.ndarray) -> None:
        """`flags` is (H, W), and true where the frame is picture, which it must be somewhere."""
        self.flags = flags.astype(np.uint8)
        reach = np.ones((2 * CORNER_REACH + 1,) * 2, np.uint8)
        self.interior = None if flags.all() else cv2.erode(255 * self.flags, reach)
        """255 where a corner belongs to the picture, or None if that is everywhere."""
        left, top, width, height = cv2.boundingRect(self.flags)
        self._box = np.s_[top : top + height, left : left + width]
        hidden = resized(255 - 255 * self.flags[self._box], SQUARE, SQUARE) > 0
        self._stand_ins = _stand_ins(hidden) if hidden.any() and not hidden.all() else None

    def square(self, image: Frame) -> Frame:
        """The picture alone as a square, for measures that cannot skip pixels. Its holes are patched."""
        square = resized(image[self._box], SQUARE, SQUARE)
        if self._stand_ins is not None:
            holes, sources = self._stand_ins
            square = square.copy()
            square[holes] = square[sources]
        return square


def _stand_ins(hidden: np.ndarray) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
    """The hidden pixels, and for each its mirror image in the picture's nearest edge, or else that edge."""
    _, labels = cv2.distanceTransformWithLabels(
        hidden.astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    holes = np.nonzero(hidden)
    edges = np.array(np.divmod(np.flatnonzero(~hidden)[labels[holes].astype(int) - 1], SQUARE))
    mirrored = (2 * edges - holes).clip(0, SQUARE - 1)
    return holes, tuple(np.where(hidden[tuple(mirrored)], edges, mirrored))
