"""How much of the picture shows a pilot something. Noise that is merely amplified does not count."""

import numpy as np

from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.view import ScoredView

VISIBLE = 2.3
"""The least difference of colour that people notice, in Lab."""
FAINTEST = 1.0
"""Less contrast than this in a raw frame may be no more than a codec's blotches."""
NOISE_CONTRAST = 1.25
"""Noise alone, even if a camera has smeared it, gives less contrast than this for each unit of grain."""


def _score(view: ScoredView) -> float | None:
    raw, blocks = view.raw.blocks, view.blocks
    if not len(blocks):
        return None
    noise = np.percentile(raw.grain, 10)  # The plainest blocks hold little else.
    real = raw.contrast > max(FAINTEST, NOISE_CONTRAST * noise)
    return 100 * float(np.mean(real & (blocks.contrast > VISIBLE)))


DETAIL = Measure(
    "detail",
    "Visible detail",
    "The share of the picture with real contrast that is strong enough to see.",
    _score,
    digits=1,
    unit="%",
    sampled=True,
)
