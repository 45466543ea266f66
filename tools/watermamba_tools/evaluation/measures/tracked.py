"""The matches across a third of a second, by when a codec's frozen noise no longer matches itself."""

from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView


def _score(view: ScoredView) -> float | None:
    return view.tracked


TRACKED = Measure(
    "tracked",
    "Matches over 1/3 s",
    "Corners found again a third of a second later, which is what odometry lives on.",
    _score,
    sampled=True,
)
