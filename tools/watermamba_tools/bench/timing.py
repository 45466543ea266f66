"""What the suites share: their settings, their rows and the clock."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class BenchOptions:
    model: str
    backend: str
    threads: int


@dataclass(frozen=True)
class Row:
    what: str
    ours_ms: float
    baseline: str
    baseline_ms: float
    note: str = ""  # What else the row found, such as the share of frames delivered.


def race(*calls: Callable[[], object], seconds: float = 2.0) -> list[float]:
    """Each call's median time in milliseconds, after a warm-up.

    The calls take turns in bursts, so that a change in the machine's load falls on all of them alike.
    """
    times: list[list[float]] = [[] for _ in calls]
    turns = 3
    for call in calls:
        call()
    for _ in range(turns):
        for call, taken in zip(calls, times, strict=True):
            end = time.perf_counter() + seconds / turns / len(calls)
            while (start := time.perf_counter()) < end:
                call()
                taken.append(time.perf_counter() - start)
    return [1000 * statistics.median(taken) for taken in times]
