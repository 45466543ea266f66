"""Remembers as much of a camera's past as the measures of a sequence need."""

from collections import deque

from watermamba_tools.evaluation.features import Features
from watermamba_tools.evaluation.sampling import SPAN
from watermamba_tools.evaluation.versions import Version
from watermamba_tools.evaluation.view import ScoredViews

MOST_FRAMES = 1000


class CameraHistory:
    def __init__(self) -> None:
        self.latest: ScoredViews = {}
        """The newest frame."""
        self._features: deque[tuple[float, dict[Version, Features]]] = deque(maxlen=MOST_FRAMES)
        """Of the recent frames that have every version."""

    def link(self, views: ScoredViews, stamp: float) -> None:
        """Tells the versions of the camera's next frame what came before them."""
        past, wanted = self._features, stamp - SPAN
        while len(past) > 1 and abs(past[1][0] - wanted) <= abs(past[0][0] - wanted):
            past.popleft()
        earlier = past[0][1] if past and stamp - past[0][0] > 0.85 * SPAN else {}
        for last in self.latest.values():
            last.previous = None  # Or the chain would hold every frame.
        for version, view in views.items():
            view.previous, view.earlier = self.latest.get(version), earlier.get(version)
        if len(views) == len(Version):
            past.append((stamp, {version: view.features for version, view in views.items()}))
        self.latest = views
