"""Chooses the frames on which the slower scores are taken."""

import math

SPAN = 1 / 3
"""The seconds across which features are tracked."""
FULL_SAMPLE = 10
"""A recording is sampled only as far as leaves this many frames."""
SPARSEST = 7
"""It is a prime, so that the sample does not keep step with a video's keyframes."""


def sample_interval(count: int | None) -> int:
    """The default `sample_every` for a recording of `count` frames, if that is known."""
    return SPARSEST if count is None else min(max(count // FULL_SAMPLE, 1), SPARSEST)


class Sampler:
    """Follows one camera."""

    def __init__(self, every: int) -> None:
        self._every, self._number, self._stamp = every, -1, -math.inf

    def advance(self, stamp: float) -> tuple[bool, bool]:
        """Whether the next frame is in the sample, and whether one that is will be compared with it."""
        step, self._stamp = stamp - self._stamp, stamp
        self._number += 1
        leads = (1, round(SPAN / max(step, 1e-3)))
        return self._number % self._every == 0, any(
            (self._number + lead) % self._every == 0 for lead in leads
        )
