"""The underwater image quality measure."""

from watermamba import metrics
from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView


def _score(view: ScoredView) -> float:
    return metrics.uiqm(view.square)


UIQM = Measure("uiqm", "UIQM", "Colour, sharpness and contrast. Noise can raise it too.", _score, digits=3)
