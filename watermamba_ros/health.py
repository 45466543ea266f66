"""One camera's counts and timings, and what they say about it."""

import threading
from collections import Counter, deque
from typing import NamedTuple

import numpy as np

from watermamba_ros.findings import Finding, Level

SILENCE = 3.0  # Seconds without a frame before that needs explaining.
HOLD = 3.0  # Seconds that a passing fault stays in the reports, so that it can be seen.
WINDOW = 5.0  # Seconds that rates and timings cover.
MAX_NOTES = 8


class Report(NamedTuple):
    findings: list[Finding]
    values: dict[str, str]


class _Window:
    """The values of the last few seconds."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque(maxlen=4096)

    def add(self, now: float, value: float = 0.0) -> None:
        self._samples.append((now, value))

    def _recent(self, now: float) -> list[tuple[float, float]]:
        return [sample for sample in self._samples if now - sample[0] <= WINDOW]

    def values(self, now: float) -> list[float]:
        return [value for _, value in self._recent(now)]

    def rate(self, now: float) -> str:
        times = [at for at, _ in self._recent(now)]
        # Up to the last frame while frames flow; up to now, and so falling, once they stop.
        span = max(times[-1] - times[0], now - times[1]) if len(times) > 1 else 0.0
        return f"{(len(times) - 1) / span if span > 0 else 0.0:.1f}"

    def milliseconds(self, now: float, percentile: float) -> str:
        values = self.values(now)
        return f"{1000 * np.percentile(values, percentile):.1f}" if values else "unknown"


class Health:
    """Written by the executor's thread and the worker's. `now` is always a steady clock's seconds."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._arrivals, self._ages, self._times = _Window(), _Window(), _Window()
        self._losses, self._unpaired = _Window(), _Window()
        self._notes: dict[str, tuple[float, Finding]] = {}
        self._heard = 0.0

    def expect(self, now: float) -> None:
        """Frames should start to arrive: silence counts from here."""
        self._heard = now

    def received(self, now: float, age: float | None) -> None:
        with self._lock:
            self._heard = now
            self._counts["received"] += 1
            self._arrivals.add(now)
            if age is not None:
                self._ages.add(now, age)

    def lost(self, now: float, count: int) -> None:
        with self._lock:
            self._counts["lost"] += count
            self._losses.add(now, count)

    def dropped(self) -> None:
        with self._lock:
            self._counts["dropped"] += 1

    def unpaired(self, now: float) -> None:
        with self._lock:
            self._counts["dropped"] += 1
            self._unpaired.add(now)

    def rejected(self, now: float, cause: str) -> None:
        with self._lock:
            self._counts["rejected"] += 1
        self.note(now, Finding(Level.WARN, f"Rejected a frame: {cause}"))

    def failed(self, now: float, cause: str) -> None:
        with self._lock:
            self._counts["failed"] += 1
        self.note(now, Finding(Level.ERROR, f"Inference failed, so the raw frame was sent: {cause}"))

    def published(self, now: float, seconds: float) -> None:
        with self._lock:
            self._counts["published"] += 1
            self._times.add(now, seconds)

    def note(self, now: float, finding: Finding) -> None:
        with self._lock:
            self._notes[finding.cause] = (now, finding)
            if len(self._notes) > MAX_NOTES:
                del self._notes[min(self._notes, key=self._notes.__getitem__)]

    def report(self, now: float, remedy: str | None) -> Report:
        """`remedy` is the advice for lost frames, or None while no frames are expected."""
        with self._lock:
            findings = [finding for at, finding in self._notes.values() if now - at <= HOLD]
            warnings = [self._stereo_warning(now), remedy and self._transport_warning(now, remedy)]
            findings += [Finding(Level.WARN, warning) for warning in warnings if warning]
            counted = ("received", "published", "dropped", "rejected", "lost", "failed")
            values = {
                "rate_in_hz": self._arrivals.rate(now),
                "rate_out_hz": self._times.rate(now),
                **{f"frames_{name}": str(self._counts[name]) for name in counted},
                "age_on_arrival_ms": self._ages.milliseconds(now, 50),
                "processing_median_ms": self._times.milliseconds(now, 50),
                "processing_p99_ms": self._times.milliseconds(now, 99),
            }
        return Report(findings, values)

    def _transport_warning(self, now: float, remedy: str) -> str | None:
        lost = int(sum(self._losses.values(now)))
        if lost > max(2, 0.1 * len(self._arrivals.values(now))):
            return f"{lost} frames were lost in transport in {WINDOW:.0f} s: {remedy}"
        if now - self._heard > SILENCE:
            return (
                "The camera has a publisher, but no frames arrive. "
                f"If it is sending, they are lost in transport: {remedy}"
            )
        return None

    def _stereo_warning(self, now: float) -> str | None:
        unpaired, arrived = len(self._unpaired.values(now)), len(self._arrivals.values(now))
        if unpaired <= max(2, 0.1 * arrived):
            return None
        return (
            f"{unpaired / max(arrived, unpaired):.0%} of the frames have no stereo partner and are dropped: "
            "check the other camera, synchronise the two or raise stereo_tolerance"
        )
