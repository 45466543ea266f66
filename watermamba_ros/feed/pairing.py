"""Matches the frames of a stereo pair by their stamps."""

import math
from collections import deque
from collections.abc import Callable

from watermamba_ros.feed.capture import Capture

PATIENCE = 2.0  # Seconds by which one camera's frames may arrive later than the other's.
MAX_BYTES = 2**29  # For each camera's waiting frames: that long of raw 1080p at 30 Hz.
MAX_FRAMES = 2**11


class Pairing:
    """Eye 0 is the left and eye 1 the right. `on_drop` hears of each capture that gets no partner."""

    def __init__(self, on_drop: Callable[[Capture], object], patience: float = PATIENCE) -> None:
        self._on_drop = on_drop
        self._patience = patience
        self._waiting: tuple[deque[Capture], ...] = (deque(), deque())
        self._previous: list[tuple[float, float]] = [(0.0, -math.inf)] * 2  # Each eye's stamp and clock.
        self._periods = [math.inf] * 2

    def add(self, eye: int, capture: Capture, tolerance: float) -> tuple[Capture, Capture] | None:
        """The (left, right) pair that this capture completes, if any."""
        own, other = self._waiting[eye], self._waiting[1 - eye]
        for queue in self._waiting:
            while queue and capture.clock - queue[0].clock > self._patience:
                self._drop(queue, 1)
        index = self._partner(eye, capture, tolerance)
        if index is None:
            own.append(capture)
            while len(own) > 1 and (len(own) > MAX_FRAMES or sum(each.size for each in own) > MAX_BYTES):
                self._drop(own, 1)
            return None
        # Order of arrival, not of stamps, says what is stale: stamps may repeat or jump back.
        self._drop(other, index)
        self._drop(own, len(own))
        return (other.popleft(), capture) if eye else (capture, other.popleft())

    def clear(self) -> None:
        for queue in self._waiting:
            self._drop(queue, len(queue))

    def _partner(self, eye: int, capture: Capture, tolerance: float) -> int | None:
        """Where the nearest of the other eye's captures waits, if it is near enough."""
        stamp, clock = self._previous[eye]
        self._previous[eye], self._periods[eye] = (capture.stamp, capture.clock), capture.clock - clock
        if capture.stamp and capture.stamp != stamp:
            gaps = [abs(capture.stamp - each.stamp) for each in self._waiting[1 - eye]]
        else:  # A zero or frozen stamp says nothing, so the partner is what came within half a frame.
            gaps = [abs(capture.clock - each.clock) for each in self._waiting[1 - eye]]
            tolerance = max(tolerance, min(self._periods) / 2)
        nearest = min(reversed(range(len(gaps))), key=gaps.__getitem__, default=None)
        return nearest if nearest is not None and gaps[nearest] <= tolerance else None

    def _drop(self, queue: deque[Capture], count: int) -> None:
        for _ in range(count):
            self._on_drop(queue.popleft())
