"""Structural similarity to a reference, over the whole photo as in papers."""

from watermamba import metrics
from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView


def _score(view: ScoredView) -> float | None:
    return None if view.reference is None else metrics.ssim(view.full_size, view.reference)


SSIM = Measure("ssim", "SSIM", "Closeness to the reference in local structure.", _score, digits=3)
