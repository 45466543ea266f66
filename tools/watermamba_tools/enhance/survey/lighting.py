"""Learns how one stretch of a survey was lit: the lamps' pattern, and its slow drift from photo to photo.

Three smooth fields take each channel of a photo to the seabed: see `without_lighting`. Each is a pattern over
the frame, plus a level that changes slowly along the survey. They are fitted one after the other.

Two kinds of evidence go into each fit. Each photo should come out evenly lit, which is true only on average.
And a patch of seabed that two photos share should come out the same in both, whatever is on it. That evidence
counts for as much as it proves consistent, and it alone may give one photo an exposure of its own.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander2d

from watermamba_tools.enhance.survey.fitting import Equations, robust_fit
from watermamba_tools.enhance.survey.sketch import Cells

DARKEST = 0.01
"""It is added to every colour, so that the noise of a channel with no light is not blown up."""
DEGREE = 8
"""Of the patterns' polynomials: enough for two or three lamps, and too little for a rock."""
CHANGING_DEGREE = 2
"""The terms up to this degree may also change steadily along the stretch, as they do with altitude."""
PHOTOS_TO_A_BEND = 10
"""The level runs straight for about this many photos."""
LAMP_DEPTH = 5.0
"""Brings a usual pattern to a size of 1, so that a change in its depth costs like one in exposure."""

# What the unknowns cost, where one photo's evenness counts 1.
ROUGHNESS = 2e-5
LEVEL_DRIFT = 0.1
PATTERN_DRIFT = 20.0
EXPOSURE_CHANGE = 0.03

_ORDERS = np.add.outer(range(DEGREE + 1), range(DEGREE + 1)).ravel()
_FIXED = np.flatnonzero((_ORDERS > 0) & (_ORDERS <= DEGREE))
_CHANGING = np.flatnonzero((_ORDERS > 0) & (_ORDERS <= CHANGING_DEGREE))

Reading = Callable[[int, Cells], np.ndarray]
"""Gives the values to fit at some cells of the photo with that number."""


def without_lighting(
    colour: np.ndarray, light: np.ndarray, clarity: np.ndarray, rest: np.ndarray
) -> np.ndarray:
    """The seabed, which is 0 on average.

    `light` is the log of how bright average seabed looks at that place. Haze is bright but has no contrast,
    and `clarity` is the log of the contrast that is left. `rest` is what remains uneven after those two.
    """
    return ((colour + DARKEST) * np.exp(-light) - 1) * np.exp(-clarity) - rest


class Overlap(NamedTuple):
    """The same patches of seabed in two photos."""

    here: Cells
    there: Cells
    back: int
    """How many photos before this one the other is."""


class Lighting:
    def __init__(self, photos: Sequence[tuple[Cells, Sequence[Overlap]]]) -> None:
        """Takes each photo's own cells, and its overlaps with earlier ones."""
        self._count = len(photos)
        self._bends = max(2, round(self._count / PHOTOS_TO_A_BEND) + 1)
        whole = [(number, cells) for number, (cells, _) in enumerate(photos)]
        shared = [
            ((number, overlap.here), (number - overlap.back, overlap.there))
            for number, (_, overlaps) in enumerate(photos)
            for overlap in overlaps
            if overlap.back <= number
        ]
        self._lamps = np.zeros((len(_ORDERS), 1))
        """The pattern as first found, which a photo with another black level shows more or less deeply."""

        def solve(own: Reading, either: Reading) -> np.ndarray:
            rows = [self._rows(*each) for each in whole]
            for each in rows:  # What a photo shows says nothing of its own exposure.
                each[:, -2 * self._count :] = 0
            groups = [_stacked(rows, [own(*each) for each in whole])]
            for here, there in shared:
                groups.append(
                    _stacked([self._rows(*here) - self._rows(*there)], [either(*here) - either(*there)])
                )
            return robust_fit(groups, self._penalty())

        def brightness(number: int, cells: Cells) -> np.ndarray:
            return np.log(cells.colour + DARKEST) - fields(number, cells)[0]

        def contrast(number: int, cells: Cells) -> np.ndarray:
            return np.log(cells.contrast) - fields(number, cells)[0]

        def seabed(number: int, cells: Cells) -> np.ndarray:
            return without_lighting(cells.colour, *fields(number, cells))

        def fields(number: int, cells: Cells) -> np.ndarray:
            return self._rows(number, cells) @ self._fields

        self._fields = np.zeros((3, len(self._penalty()), whole[0][1].colour.shape[1]))
        self._fields[0] = solve(brightness, brightness)
        self._fields[1] = solve(brightness, contrast)
        self._lamps[_FIXED, 0] = LAMP_DEPTH * self._fields[0, : len(_FIXED)].mean(1)
        self._fields[2] = solve(seabed, seabed)

    def of(self, number: int) -> np.ndarray:
        """One photo's three fields as Legendre coefficients: (3, channels, x, y)."""
        return (self._to_terms(number) @ self._fields).swapaxes(1, 2).reshape(3, -1, DEGREE + 1, DEGREE + 1)

    def _to_terms(self, number: int) -> np.ndarray:
        """The matrix that takes the unknowns to the coefficients of one photo's polynomial."""
        along, terms = (number + 0.5) / self._count, np.eye(len(_ORDERS))
        level = (1 - np.abs(along * (self._bends - 1) - np.arange(self._bends))).clip(0)
        own = np.arange(self._count) == number
        patterns = [terms[:, _FIXED], terms[:, _CHANGING] * (2 * along - 1)]
        return np.hstack([*patterns, terms[:, :1] * level, terms[:, :1] * own, self._lamps * own])

    def _rows(self, number: int, cells: Cells) -> np.ndarray:
        xs, ys = cells.places.T
        return legvander2d(xs, ys, (DEGREE, DEGREE)) @ self._to_terms(number)

    def _penalty(self) -> np.ndarray:
        pattern = [*ROUGHNESS * _ORDERS[_FIXED] ** 6.0, *[PATTERN_DRIFT] * len(_CHANGING)]
        penalty = np.diag([*pattern, *[0] * self._bends, *[EXPOSURE_CHANGE] * 2 * self._count])
        steps, bends = np.diff(np.eye(self._bends), axis=0), slice(len(pattern), -2 * self._count)
        penalty[bends, bends] = LEVEL_DRIFT * steps.T @ steps
        return penalty


def _stacked(rows: list[np.ndarray], values: list[np.ndarray]) -> Equations:
    """Each photo or overlap counts 1 in all, however many cells it has."""
    weights = [np.full(len(each), 1 / len(each)) for each in rows]
    return np.concatenate(rows), np.concatenate(values), np.concatenate(weights)
