"""The time at which each of a camera's frames was taken, even if its stamps are wrong.

Header stamps are the best guide, since arrival jitters. But drivers leave them zero or frozen, fill them in
the wrong unit, or step them when the clock is set. The clock that recorded or received the frames then
takes over.
"""

from collections import deque
from statistics import median

STILL = 0.001  # Seconds. A clock that moves less than this between two frames stands still.
JUMP = 0.5  # Seconds by which a stamp may gain on the clock in one frame.
PACE = 1.4  # The factor by which stamps may run faster or slower than the clock,
SLACK = 0.25  # beyond these seconds of jitter,
STEPS = 64  # over this many frames.
USUAL_STEP = 1 / 30  # For when neither moves.


class Timeline:
    """Gives times that always advance. They equal the stamps for as long as those are sound."""

    def __init__(self) -> None:
        self.follows_stamps = True
        """Whether the latest frame was timed by its stamp."""
        self._last: tuple[float, float] | None = None
        self._steps: deque[tuple[float, float]] = deque(maxlen=STEPS)
        self._offset = 0.0

    def place(self, stamp: float, clock: float) -> float:
        """The time of the next frame, which bears `stamp` and was recorded or received at `clock`."""
        if self._last is None:
            self._offset = 0.0 if stamp else clock
        else:
            stamp_step, clock_step = stamp - self._last[0], clock - self._last[1]
            self._steps.append((stamp_step, clock_step))
            self.follows_stamps = self._sound(stamp_step, clock_step)
            if not self.follows_stamps:
                self._offset += (clock_step if clock_step >= STILL else USUAL_STEP) - stamp_step
        self._last = stamp, clock
        return stamp + self._offset

    def _sound(self, stamp_step: float, clock_step: float) -> bool:
        if clock_step < STILL:  # A burst, or a bag whose recording times mean nothing.
            return stamp_step > 0
        # A coarse stamp stands still for some frames, and then makes up for all of them at once.
        resumed = len(self._steps) > 1 and self._steps[-2][0] == 0
        return STILL <= stamp_step <= clock_step + JUMP and not resumed and not self._off_pace()

    def _off_pace(self) -> bool:
        """Whether the stamps are slow, or fast, both in sum and in most steps. One hold-up is neither."""
        steps = [step for step in self._steps if step[0] > 0 and step[1] > 0]
        stamps, clock = (sum(column) for column in zip(*steps, strict=True))
        if abs(stamps - clock) <= SLACK:
            return False
        paces = stamps / clock, median(stamp_step / clock_step for stamp_step, clock_step in steps)
        return min(paces) > PACE or max(paces) < 1 / PACE
