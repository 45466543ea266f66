"""What a feature-based odometry front end gets from a frame, and from two frames in a row."""

from dataclasses import dataclass

import cv2
import numpy as np

from watermamba.frames import Frame

BUDGET = 1000
"""The keypoints that are described and matched."""
RATIO = 0.8
"""A match must be this much nearer than the second best."""
FEWEST_MATCHES = 15
"""Any seven points fit some motion, and a few more do by chance, so fewer than this verify nothing."""
EPIPOLAR_PIXELS = 1.5
PLANAR_PIXELS = 2.0


@dataclass(frozen=True)
class Features:
    points: np.ndarray
    descriptors: np.ndarray | None


def detect(grey: Frame, where: Frame | None, threshold: int) -> Features:
    """The best corners that stand out by `threshold` levels, where that mask is 255 if there is one."""
    orb = cv2.ORB.create(BUDGET, fastThreshold=threshold)
    if min(grey.shape) <= 2 * orb.getEdgeThreshold():  # All border.
        return Features(np.empty((0, 2)), None)
    keypoints, descriptors = orb.detectAndCompute(grey, where)
    return Features(np.array([keypoint.pt for keypoint in keypoints]), descriptors)


def verified_matches(earlier: Features, later: Features) -> int:
    """The matches that agree on one motion of the camera."""
    if earlier.descriptors is None or later.descriptors is None or len(later.points) < FEWEST_MATCHES:
        return 0
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(earlier.descriptors, later.descriptors, k=2)
    # Keyed by the later point, so that none is counted twice.
    matches = {
        best.trainIdx: best.queryIdx for best, second in nearest if best.distance < RATIO * second.distance
    }
    if len(matches) < FEWEST_MATCHES:
        return 0
    start, end = earlier.points[list(matches.values())], later.points[list(matches)]
    # A still camera or a flat seabed has no one fundamental matrix, so a homography is tried as well.
    fits = (
        cv2.findFundamentalMat(start, end, cv2.FM_RANSAC, EPIPOLAR_PIXELS, 0.999),
        cv2.findHomography(start, end, cv2.RANSAC, PLANAR_PIXELS),
    )
    inliers = max((int(np.count_nonzero(mask)) for motion, mask in fits if motion is not None), default=0)
    return inliers if inliers >= FEWEST_MATCHES else 0
