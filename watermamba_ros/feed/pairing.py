"""Matches the frames of a stereo pair by their stamps."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

MAX_WAITING = 5  # How many frames one eye may run ahead of the other.


class Pairing(Generic[T]):
    """Eye 0 is the left and eye 1 the right. `on_drop(eye)` hears of each frame that gets no partner."""

    def __init__(self, on_drop: Callable[[int], object]) -> None:
        self._on_drop = on_drop
        self._waiting: tuple[list[tuple[float, T]], ...] = ([], [])

    def add(self, eye: int, stamp: float, item: T, tolerance: float) -> tuple[T, T] | None:
        """The (left, right) pair that this frame completes, if any."""
        own, other = self._waiting[eye], self._waiting[1 - eye]
        gaps = [abs(stamp - waiting) for waiting, _ in other]
        if not gaps or min(gaps) > tolerance:
            own.append((stamp, item))
            self._drop(eye, len(own) - MAX_WAITING)
            return None
        # Order of arrival, not of stamps, says what is stale: stamps may repeat or jump back.
        self._drop(1 - eye, max(index for index, gap in enumerate(gaps) if gap == min(gaps)))
        self._drop(eye, len(own))
        partner = other.pop(0)[1]
        return (partner, item) if eye else (item, partner)

    def clear(self) -> None:
        for eye, waiting in enumerate(self._waiting):
            self._drop(eye, len(waiting))

    def _drop(self, eye: int, count: int) -> None:
        for _ in range(count):
            del self._waiting[eye][0]
            self._on_drop(eye)
