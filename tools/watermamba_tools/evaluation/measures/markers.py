"""Whether an ArUco or AprilTag marker is found in a frame."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import cv2
import numpy as np

from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView

FAMILIES = ["4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL"]
FAMILIES += ["APRILTAG_16h5", "APRILTAG_25h9", "APRILTAG_36h11"]
SEARCHABLE = hasattr(getattr(cv2, "aruco", None), "ArucoDetector")
"""False before OpenCV 4.7, which a vehicle's own build may be."""
SMALLEST_SIDE = 8
LEAST_LIKENESS = 0.7
"""The correlation with the printed marker. Among thousands of codes, some stone or some text reads as one."""
SIDE = 48
_SQUARE = np.array([(0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE)], np.float32) - 0.5


def _score(view: ScoredView) -> float | None:
    if not SEARCHABLE:
        return None
    for corners, number, dictionary in _candidates(view.grey):
        xs, ys = corners.T.astype(int)  # Not its middle, whose white squares can pass for an overlay.
        printed = dictionary.generateImageMarker(number, SIDE)
        if view.area.flags[ys, xs].any() and _looks_printed(view.grey, corners, printed):
            return 100
    return 0


def _candidates(grey: np.ndarray) -> Iterator[tuple[np.ndarray, int, Any]]:
    """What OpenCV takes for markers: the corners, the number and the dictionary of each."""
    dictionaries = _dictionaries()
    if hasattr(cv2.aruco.ArucoDetector, "detectMarkersMultiDict"):
        outlines, numbers, _, families = cv2.aruco.ArucoDetector(dictionaries).detectMarkersMultiDict(grey)
        for at, outline in enumerate(outlines):
            yield outline[0], int(numbers.item(at)), dictionaries[int(families.item(at))]
    else:  # Before OpenCV 4.12, which needs NumPy 2, each family takes a search of its own.
        for dictionary in dictionaries:
            outlines, numbers, _ = cv2.aruco.ArucoDetector(dictionary).detectMarkers(grey)
            yield from (
                (outline[0], int(numbers.item(at)), dictionary) for at, outline in enumerate(outlines)
            )


def _looks_printed(grey: np.ndarray, corners: np.ndarray, printed: np.ndarray) -> bool:
    if np.linalg.norm(corners - np.roll(corners, 1, 0), axis=1).min() < SMALLEST_SIDE:
        return False
    seen = cv2.warpPerspective(grey, cv2.getPerspectiveTransform(corners, _SQUARE), (SIDE, SIDE))
    inner = np.s_[3:-3, 3:-3]  # The paper round a marker blurs into its edge.
    return cv2.matchTemplate(seen[inner], printed[inner], cv2.TM_CCOEFF_NORMED).item() > LEAST_LIKENESS


@cache
def _dictionaries() -> list[Any]:
    return [cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}")) for name in FAMILIES]


MARKERS = Measure(
    "markers",
    "Frames with a marker",
    "The share of frames in which an ArUco or AprilTag marker is found.",
    _score,
    unit="%",
    sampled=True,
    hidden_if_zero=True,
)
