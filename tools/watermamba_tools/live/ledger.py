"""Which frames went in, which came out, and when."""

import math
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Ledger:
    """Frames are known by their stamps. Times are the steady clock's seconds."""

    sent: dict[int, float] = field(default_factory=dict)
    arrived: dict[int, float] = field(default_factory=dict)

    def arrive(self, stamp: int, now: float) -> None:
        """Notes the first arrival of a frame that this ledger sent, and ignores any other."""
        if stamp in self.sent:
            self.arrived.setdefault(stamp, now)

    def delays_ms(self) -> list[float]:
        """In the order of arrival."""
        return [1000 * (at - self.sent[stamp]) for stamp, at in self.arrived.items()]

    def longest_gap(self, *ends: float) -> float:
        """The most seconds between one arrival and the next, or one of the `ends`."""
        return float(np.diff(sorted([*self.arrived.values(), *ends])).max(initial=0))


@dataclass
class Rate:
    """Frames a second over several takes, without the pauses between them."""

    intervals: int = 0
    seconds: float = 0.0

    def add(self, times: Collection[float]) -> None:
        if times:
            self.intervals += len(times) - 1
            self.seconds += max(times) - min(times)

    @property
    def hertz(self) -> float:
        return self.intervals / self.seconds if self.seconds else 0.0


class Deliveries:
    """The sum of several ledgers."""

    def __init__(self) -> None:
        self.sent = 0
        self.delays_ms = array("f")
        self.rate_in, self.rate_out = Rate(), Rate()

    def add(self, ledger: Ledger) -> None:
        self.sent += len(ledger.sent)
        self.delays_ms.extend(ledger.delays_ms())
        self.rate_in.add(ledger.sent.values())
        self.rate_out.add(ledger.arrived.values())

    def summary(self) -> str:
        return f"{len(self.delays_ms)} of {self.sent} frames ({len(self.delays_ms) / self.sent:.1%})"


def percentile(values: Sequence[float], share: float) -> float:
    return float(np.percentile(values, share)) if values else math.nan
