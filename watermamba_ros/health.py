"""One camera's counts and timings, and what they say about it."""

import threading
from collections import Counter, deque

import numpy as np

from watermamba_ros.notices import Notice, Severity

SILENCE = 3.0  # Seconds without a frame before that needs explaining.
HOLD = 3.0  # Seconds that a passing fault stays in the reports, so that it can be seen.
WINDOW = 5.0  # Seconds that rates and timings cover.
MAX_NOTES = 8
MAX_LAG = 4  # Frames. stereo_image_proc and its like keep 5 of camera_info to match with the images.
COUNTED = ("received", "published", "dropped", "rejected", "lost", "failed", "not_encoded")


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

    def rate(self, now: float) -> float:
        times = [at for at, _ in self._recent(now)]
        # Up to the last frame while frames flow; up to now, and so falling, once they stop.
        span = max(times[-1] - times[0], now - times[1]) if len(times) > 1 else 0.0
        return (len(times) - 1) / span if span > 0 else 0.0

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
        self._notes: dict[str, tuple[float, Notice]] = {}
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

    def count(self, name: str, frames: int = 1) -> None:
        """Adds to one of `COUNTED`."""
        with self._lock:
            self._counts[name] += frames

    def unpaired(self, now: float) -> None:
        with self._lock:
            self._counts["dropped"] += 1
            self._unpaired.add(now)

    def rejected(self, now: float, cause: str) -> None:
        self.count("rejected")
        self._note(now, Notice(Severity.WARN, f"Rejected a frame: {cause}"))

    def overran(self, now: float) -> None:
        self.count("dropped")
        advice = "Lower the camera's size, frame rate or bit rate"
        self._note(now, Notice(Severity.WARN, "The CPU cannot decode the video as fast as it comes", advice))

    def failed(self, now: float, cause: str) -> None:
        self.count("failed")
        self._note(now, Notice(Severity.ERROR, f"Inference failed, so the raw frame was sent: {cause}"))

    def published(self, now: float, seconds: float) -> None:
        with self._lock:
            self._counts["published"] += 1
            self._times.add(now, seconds)

    def values(self, now: float) -> dict[str, str]:
        with self._lock:
            return {
                "rate_in_hz": f"{self._arrivals.rate(now):.1f}",
                "rate_out_hz": f"{self._times.rate(now):.1f}",
                **{f"frames_{name}": str(self._counts[name]) for name in COUNTED},
                "age_on_arrival_ms": self._ages.milliseconds(now, 50),
                "processing_median_ms": self._times.milliseconds(now, 50),
                "processing_p99_ms": self._times.milliseconds(now, 99),
            }

    def notices(self, now: float, remedy: str | None) -> list[Notice]:
        """`remedy` is the advice for lost frames, or None while no frames are expected."""
        with self._lock:
            notices = [notice for at, notice in self._notes.values() if now - at <= HOLD]
            transport = self._transport_warning(now, remedy) if remedy else None
            return notices + list(
                filter(None, [transport, self._stereo_warning(now), self._lag_warning(now)])
            )

    def _note(self, now: float, notice: Notice) -> None:
        with self._lock:
            self._notes[notice.key] = (now, notice)
            if len(self._notes) > MAX_NOTES:
                del self._notes[min(self._notes, key=self._notes.__getitem__)]

    def _share(self, now: float, count: float) -> float:
        """Of the frames that arrived lately; 0 if they are too few to be worth a warning."""
        arrived = len(self._arrivals.values(now))
        return count / max(arrived, count) if count > max(2, 0.1 * arrived) else 0.0

    def _transport_warning(self, now: float, remedy: str) -> Notice | None:
        if self._share(now, lost := int(sum(self._losses.values(now)))):
            return Notice(Severity.WARN, f"{lost} frames were lost in transport in {WINDOW:.0f} s: {remedy}")
        if now - self._heard > SILENCE:
            advice = f"If it is sending, they are lost in transport: {remedy}"
            return Notice(Severity.WARN, "The camera has a publisher, but no frames arrive", advice)
        return None

    def _stereo_warning(self, now: float) -> Notice | None:
        if not (share := self._share(now, len(self._unpaired.values(now)))):
            return None
        advice = "Check the other camera, synchronise the two, or raise stereo_tolerance"
        return Notice(
            Severity.WARN, f"{share:.0%} of the frames have no stereo partner and are dropped", advice
        )

    def _lag_warning(self, now: float) -> Notice | None:
        times = self._times.values(now)
        if len(times) < 5 or (lag := float(np.median(times)) * self._arrivals.rate(now)) <= MAX_LAG:
            return None
        advice = "Raise queue_size in nodes that match them with camera_info, such as stereo_image_proc"
        return Notice(Severity.WARN, f"Frames come out {lag:.0f} frames late", advice)
