"""Keeps the pictures of the few frames that gained most and least, and of no others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from watermamba.frames import Frame

KEPT = 3
PICTURE_SIDE = 800


@dataclass(frozen=True)
class Example:
    index: int
    gain: float
    pictures: Sequence[Frame]
    """One for each version."""


class ExamplePicker:
    """Of two frames that are `apart` frames apart or fewer, it keeps only the more extreme."""

    def __init__(self, apart: int) -> None:
        self._apart = apart
        self._extremes: dict[int, list[Example]] = {1: [], -1: []}
        """The greatest gains under 1 and the least under -1, each with its most extreme first."""

    def offer(self, index: int, gain: float, pictures: Callable[[], Sequence[Frame]]) -> None:
        for sign, kept in self._extremes.items():
            distant = [example for example in kept if index - example.index > self._apart]
            ahead = [example for example in kept if sign * example.gain >= sign * gain]
            if len(ahead) < KEPT and all(index - example.index > self._apart for example in ahead):
                kept[:] = [*ahead, Example(index, gain, pictures()), *distant[len(ahead) :]][:KEPT]

    def rows(self) -> list[tuple[str, list[Example]]]:
        """The examples under headings that are true of each of them."""
        most, least = self._extremes.values()
        if not most:
            return []
        if most[0].gain == least[0].gain:
            return [("Before and after", most)]
        # In a short recording the two lists cross, since each must keep its frames apart.
        gains = sorted({example.gain for example in most + least})
        middle = gains[(len(gains) - 1) // 2]
        gained = [example for example in most if example.gain > max(middle, 0)]
        rest = [example for example in least if example.gain <= max(middle, 0)]
        lost = [example for example in rest if example.gain < 0]
        rows = [("Gained most", gained), ("Lost most", lost) if lost else ("Gained least", rest)]
        return [row for row in rows if row[1]]
