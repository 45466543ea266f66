"""Follows the lighting along a folder's photos, with only one stretch of them in memory."""

from collections import deque

import numpy as np

from watermamba_tools.enhance.survey.lighting import Lighting, Overlap
from watermamba_tools.enhance.survey.sketch import Cells, Sketch

STRETCH = 64
"""The photos that are fitted together. Each stretch shares half of them with the next."""
LOOK_BACK = (1, 2, 3, 5, 7, 10, 13, 17, 22, 28)
"""The earlier photos that each is compared with. The distant ones find the line beside this one."""


class Route:
    def __init__(self) -> None:
        self.count = 0
        self._sketches: deque[Sketch] = deque(maxlen=max(LOOK_BACK))
        self._evidence: deque[tuple[Cells, list[Overlap]]] = deque(maxlen=STRETCH)
        self._stretches: dict[range, Lighting] = {}

    def add(self, sketch: Sketch) -> int:
        """Takes the next photo, and returns its number."""
        earlier = {back: self._sketches[-back] for back in LOOK_BACK if back <= len(self._sketches)}
        overlaps = [
            Overlap(*cells, back) for back, other in earlier.items() if (cells := sketch.shared_with(other))
        ]
        del overlaps[2:-2]  # The nearest and the farthest say enough.
        self._evidence.append((sketch.cells(), overlaps))
        self._sketches.append(sketch)
        self.count += 1
        if self.count >= STRETCH and self.count % (STRETCH // 2) == 0:
            self._fit()
        return self.count - 1

    def finish(self) -> None:
        self._fit()
        self._sketches.clear()
        self._evidence.clear()

    def _fit(self) -> None:
        self._stretches[range(self.count - len(self._evidence), self.count)] = Lighting(self._evidence)

    def lighting(self, number: int) -> np.ndarray:
        """As `Lighting.of`. One stretch fades into the next, so that no photo lies on a seam."""
        stretches = [stretch for stretch in self._stretches if number in stretch]
        weights = [min(number + 1 - stretch.start, stretch.stop - number) for stretch in stretches]
        return np.average([self._stretches[each].of(number - each.start) for each in stretches], 0, weights)
