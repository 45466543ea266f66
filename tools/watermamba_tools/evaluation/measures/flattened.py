"""How much of the picture had detail in the raw frame, and lost it."""

import numpy as np

from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView

HAD_DETAIL = 0.6
"""The least contrast of lightness, in Lab, that counts as detail."""


def _score(view: ScoredView) -> float | None:
    raw, blocks = view.raw.blocks, view.blocks
    if not len(blocks):
        return None
    spoilt = (blocks.shading < raw.shading / 2) | (blocks.clipped - raw.clipped > 1 / 3)
    return 100 * float(np.mean(spoilt & (raw.shading > HAD_DETAIL)))


FLATTENED = Measure(
    "flattened",
    "Clipped or flattened",
    "The share of the picture that had detail, and burnt out, went black or lost half its contrast.",
    _score,
    digits=1,
    unit="%",
    direction=-1,
    sampled=True,
)
