"""The matches between a frame and the one before."""

from watermamba_tools.evaluation.features import verified_matches
from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView


def _score(view: ScoredView) -> float | None:
    return verified_matches(view.previous.features, view.features) if view.previous else None


MATCHES = Measure(
    "matches",
    "Matches to the last frame",
    "Corners found again in the next frame. Noise that a codec has frozen counts too.",
    _score,
)
