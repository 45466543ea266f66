"""How many corners ORB finds with no cap. Under its usual cap, nearly all frames would count the same."""

import cv2

from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView

SMALLEST_CAP = 50
"""ORB caps each of its scales apart, and none as low as this, so a smaller count is complete already."""


def _score(view: ScoredView) -> float | None:
    if view.corner_threshold is None:
        return None
    if len(view.features.points) < SMALLEST_CAP:
        return len(view.features.points)
    orb = cv2.ORB.create(view.grey.size, scoreType=cv2.ORB_FAST_SCORE, fastThreshold=view.corner_threshold)
    return len(orb.detect(view.grey, view.area.interior))


KEYPOINTS = Measure("keypoints", "ORB keypoints", "Corners found, with no cap. Noise adds some too.", _score)
