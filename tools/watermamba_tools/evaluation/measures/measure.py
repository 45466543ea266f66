"""What every measure declares."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from watermamba_tools.evaluation.view import ScoredView


@dataclass(frozen=True)
class Measure:
    key: str
    """Its name in the JSON."""
    label: str
    meaning: str
    score: Callable[[ScoredView], float | None]
    """Scores one version of a frame. None says that the measure does not apply to that frame."""
    digits: int = 0
    unit: str = ""
    direction: int = 1
    """1 if higher is better, and -1 if lower is."""
    sampled: bool = False
    """Whether a long recording is scored on a sample of its frames, to save time."""
    hidden_if_zero: bool = False
    """Whether it is left out of the results when no version of any frame scores above 0."""
    timed: bool = False
    """Whether it is a percentage of the time, which the results also give in seconds."""

    def text(self, value: float, sign: str = "") -> str:
        if math.isnan(value):
            return "-"
        rounded = round(value, self.digits) + 0.0  # Adding 0 turns -0 into 0.
        return f"{rounded:{sign},.{self.digits}f}{self.unit}"
