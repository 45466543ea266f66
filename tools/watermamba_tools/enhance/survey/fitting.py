"""Least squares that a few wild rows cannot pull."""

from collections.abc import Sequence

import numpy as np

ROUNDS = 6
OUTLIER = 3
"""A row that misses by this many times the median counts for a quarter."""
MOST_TRUST = 10
"""How many times as exact as the first group of equations another may be taken to be."""

Equations = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A matrix, the values that it should give, and each row's weight."""


def robust_fit(groups: Sequence[Equations], penalty: np.ndarray) -> np.ndarray:
    """The `x` that best solves every group, at a cost of `x.T @ penalty @ x`.

    The first group keeps its weights. Each other one counts for more, the more closely it can be solved.
    """
    trusted = [weights * (MOST_TRUST if place else 1) for place, (_, _, weights) in enumerate(groups)]
    for _ in range(ROUNDS):
        weighted = [matrix.T * trust for (matrix, _, _), trust in zip(groups, trusted, strict=True)]
        left, right = (
            sum(w @ group[side] for w, group in zip(weighted, groups, strict=True)) for side in (0, 1)
        )
        found = np.linalg.solve(left + penalty, right)
        misses = [matrix @ found - values for matrix, values, _ in groups]
        usual = [_usual(each) for each in misses]
        trusted = [
            weights * typicality(each) * min(usual[0] / size, MOST_TRUST) ** 2
            for (_, _, weights), each, size in zip(groups, misses, usual, strict=True)
        ]
    return found


def typicality(misses: np.ndarray) -> np.ndarray:
    """For each row, a weight that is near 1 for a usual miss and near 0 for a wild one."""
    return 1 / (1 + (np.abs(misses).mean(1) / (OUTLIER * _usual(misses))) ** 2) ** 2


def _usual(misses: np.ndarray) -> float:
    return float(np.median(np.abs(misses).mean(1))) + 1e-4
