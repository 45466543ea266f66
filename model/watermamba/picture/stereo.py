"""One correction for both eyes of a stereo pair.

The two eyes see a point in the same row but not in the same column, so the correction may change down
the frame but not along a row.
"""

import numpy as np

from watermamba.picture.correction import Correction
from watermamba.picture.limit import GRID, Signal
from watermamba.picture.sample import LUMA

WIDEST = 0.22
"""The most that the light along a row may deviate, once it is magnified."""


def along_rows(correction: Correction, signal: Signal) -> Correction:
    """The nearest to a limited correction that is the same all along each row."""
    gains, means = correction.grid[:, :3], signal.means
    level = (np.einsum("oiyx,iyx->oyx", gains, means) + correction.grid[:, 3]).mean(2)
    gains, contrast, centre = gains.mean(3), correction.contrast.mean(1), means.mean(2)
    # Uneven light along a row cannot be evened out, so the gains must leave it room.
    total = np.einsum("o,oiy->iy", LUMA, gains) + LUMA[:, None] * contrast
    spread = np.einsum("iy,iyx->yx", total, means - centre[..., None]).std(1)
    share = (1 + (spread / WIDEST) ** 4) ** -0.25
    gains = gains * share
    grid = np.concatenate([gains, (level - np.einsum("oiy,iy->oy", gains, centre))[:, None]], 1)
    grid, contrast, pivot = (x[..., None].repeat(GRID, -1) for x in (grid, contrast * share, LUMA @ centre))
    return Correction(grid, contrast, pivot, red_guard=correction.red_guard)
