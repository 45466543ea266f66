"""The peak signal-to-noise ratio against a reference, over the whole photo as in papers."""

from watermamba import metrics
from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView

MAX_PSNR = 100.0
"""For equal images, whose infinite PSNR would swallow every mean."""


def _score(view: ScoredView) -> float | None:
    return None if view.reference is None else min(metrics.psnr(view.full_size, view.reference), MAX_PSNR)


PSNR = Measure("psnr", "PSNR", "Closeness to the reference, pixel by pixel.", _score, digits=2, unit=" dB")
