"""The underwater colour image quality evaluation."""

from watermamba import metrics
from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView


def _score(view: ScoredView) -> float:
    return metrics.uciqe(view.square)


UCIQE = Measure("uciqe", "UCIQE", "Variety of colour, contrast and saturation.", _score, digits=3)
