"""The video packets that wait for the decoder."""

import threading
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")

MAX_WAIT = (
    2.0  # Seconds. A decoder that is too slow must skip, or its picture would fall ever further behind.
)


class Backlog(Generic[T]):
    """One thread adds, and another takes. `now` is a steady clock's seconds."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[tuple[float, T]] = deque()

    def add(self, item: T, now: float) -> list[T]:
        """Returns those that have waited too long, and are given up."""
        with self._lock:
            self._waiting.append((now, item))
            overdue = []
            while now - self._waiting[0][0] > MAX_WAIT:
                overdue.append(self._waiting.popleft()[1])
            return overdue

    def take(self) -> list[T]:
        """All that wait, in order."""
        with self._lock:
            waiting, self._waiting = self._waiting, deque()
        return [item for _, item in waiting]
