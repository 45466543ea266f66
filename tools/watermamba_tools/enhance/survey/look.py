"""The one colour transform that a camera's photos get, and how a photo is painted with it."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from watermamba import Enhancer
from watermamba.frames import Floats
from watermamba_tools.enhance.survey.fitting import robust_fit, typicality
from watermamba_tools.enhance.survey.lighting import DEGREE, without_lighting
from watermamba_tools.enhance.survey.sketch import centres

EXPOSURE = 0.5
"""The level of the seabed's strongest channel, in the photos that the enhancer is shown."""
PATTERN_RANGE = 2.5
"""How far a field may stray from its mean. A corner that is darker holds only noise."""
DARK_KNEE, BRIGHT_KNEE = 0.15, 0.7
"""Beyond these the levels are eased towards black and white, so that a pale object does not burn out."""
GRAIN = 1.5
"""In pixels, the size of the colour noise that is smoothed away."""


def seabed(rows: Floats, ys: np.ndarray, lighting: np.ndarray) -> Floats:
    """A photo's (H, W, C) rows at those heights, without its lighting."""
    down, across = (legvander(places, DEGREE) for places in (ys, centres(rows.shape[1])))
    fields = (down @ lighting.swapaxes(2, 3)).astype(np.float32) @ across.T.astype(np.float32)
    means = lighting[..., :1, :1].astype(np.float32)
    fields = fields.clip(means - PATTERN_RANGE, means + PATTERN_RANGE)
    return np.dstack(list(without_lighting(np.moveaxis(rows, 2, 0), *fields)))


def fit_look(enhancer: Enhancer, sample: Sequence[tuple[Floats, np.ndarray, np.ndarray]]) -> Floats:
    """The affine map from the seabed to what the enhancer makes of it, as (C, C + 1).

    The sample has small copies of photos, each with where it is picture and with its lighting.
    """
    water = np.median([np.exp(lighting[0, :, 0, 0]) for *_, lighting in sample], 0)
    befores, afters = [], []
    for image, picture, lighting in sample:
        even = seabed(image, centres(len(image)), lighting)
        shown = (65535 * ((1 + even) * water * EXPOSURE / water.max()).clip(0, 1)).astype(np.uint16)
        spots = np.s_[::4, ::4]
        befores.append(even[spots][picture[spots]])
        afters.append(enhancer(shown, mask=picture)[spots][picture[spots]] / 65535)
    before, after = np.concatenate(befores), np.concatenate(afters)
    matrix = np.column_stack([before, np.ones(len(before))])
    # An odd object is far from the rest, which would give it the most leverage.
    weights = typicality(before) / len(before)
    return robust_fit([(matrix, after, weights)], 1e-6 * np.eye(matrix.shape[1])).T.astype(np.float32)


def paint(rows: Floats, ys: np.ndarray, lighting: np.ndarray, look: Floats, denoise: float) -> Floats:
    """The finished colours, from 0 to 1, of a photo's rows at those heights."""
    colours: np.ndarray = cv2.transform(seabed(rows, ys, lighting), look).reshape(rows.shape)
    if denoise and colours.shape[2] == 3:  # The weakest channel is amplified most, and its noise with it.
        grain = colours - cv2.GaussianBlur(colours, (0, 0), GRAIN)
        colours -= denoise * (grain - cv2.cvtColor(grain, cv2.COLOR_BGR2GRAY)[..., None])
    inside = colours.clip(DARK_KNEE, BRIGHT_KNEE)
    room = np.where(colours > BRIGHT_KNEE, np.float32(1 - BRIGHT_KNEE), np.float32(DARK_KNEE))
    return inside + room * (colours - inside) / (room + np.abs(colours - inside))
