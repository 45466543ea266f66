"""The time for which odometry would have nothing to follow."""

from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView


def _score(view: ScoredView) -> float | None:
    return None if view.tracked is None else 100.0 * (view.tracked == 0)


LOST = Measure(
    "lost",
    "Tracking lost",
    "The share of the time with too few matches over a third of a second to fix the camera's motion.",
    _score,
    unit="%",
    direction=-1,
    sampled=True,
    timed=True,
)
