"""The matches between the two frames of a stereo pair. They are listed under its right camera."""

from watermamba_tools.evaluation.features import verified_matches
from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView


def _score(view: ScoredView) -> float | None:
    return verified_matches(view.left, view.features) if view.left else None


STEREO = Measure(
    "stereo",
    "Left-to-right matches",
    "Corners of the left camera that are found in the right one.",
    _score,
    sampled=True,
)
