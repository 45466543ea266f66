"""The three versions of a frame that are compared."""

from enum import IntEnum

import cv2

from watermamba.frames import Frame


class Version(IntEnum):
    RAW = 0
    CLAHE = 1
    WATERMAMBA = 2

    @property
    def label(self) -> str:
        return ("Raw", "CLAHE", "WaterMamba")[self]

    @property
    def key(self) -> str:
        """What its scores are called in the JSON."""
        return ("before", "clahe", "after")[self]


def clahe(image: Frame, limit: float) -> Frame:
    """OpenCV's CLAHE on the lightness of uint8 BGR, with 8 x 8 tiles: the usual alternative."""
    lab = cv2.cvtColor(image, cv2.COLOR_BGR2Lab)
    cv2.insertChannel(cv2.createCLAHE(limit, (8, 8)).apply(cv2.extractChannel(lab, 0)), lab, 0)
    return cv2.cvtColor(lab, cv2.COLOR_Lab2BGR)
