"""What a soak records, and whether the node passed. Needs no ROS."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from watermamba_tools.live.ledger import Ledger, percentile

WARM_UP = 0.1  # The share of the run that delay and flatness leave out.
MAX_GAP = 5.0  # Seconds without a frame, a camera's restart included.
MIN_DELIVERED = 0.8  # Frames sent while the node finds a restarted camera are lost.
DELAY_FACTOR, DELAY_SLACK_MS = 1.5, 5.0
MAX_MEGABYTES = 800
FLAT = 0.05
PERIODS = 20


@dataclass
class Traffic:
    """One camera's frames."""

    good: Ledger = field(default_factory=Ledger)
    broken: Ledger = field(default_factory=Ledger)
    restarts: int = 0
    rejected: int = 0  # This and the next are the node's own counts.
    failed: int = 0


@dataclass
class SoakRecord:
    """Times are the steady clock's seconds."""

    cameras: dict[str, Traffic]
    start: float
    end: float
    megabytes: list[float] = field(default_factory=list)  # At even intervals.
    peak_megabytes: float = 0.0
    cpu_seconds: float = 0.0
    crash: str = ""


class Verdict(NamedTuple):
    name: str
    passed: bool
    figures: str


def judge(record: SoakRecord) -> Iterator[Verdict]:
    ran = f"ran for {(record.end - record.start) / 60:.1f} min"
    share = record.cpu_seconds / (record.end - record.start)
    yield Verdict("no crash", not record.crash, f"{ran} on {share:.0%} of a core. {record.crash}".strip())
    for topic, traffic in record.cameras.items():
        for check in (_flow, _delay, _faults):
            name, passed, figures = check(traffic, record)
            yield Verdict(name, passed, f"{topic}: {figures}")
    peak = record.peak_megabytes
    yield Verdict(f"under {MAX_MEGABYTES} MB", peak <= MAX_MEGABYTES, f"the peak was {peak:.0f} MB")
    yield _flatness(record.megabytes)


def _flow(traffic: Traffic, record: SoakRecord) -> Verdict:
    sent, arrived = len(traffic.good.sent), len(traffic.good.arrived)
    gap = traffic.good.longest_gap(record.start, record.end)
    share = arrived / max(sent, 1)
    figures = (
        f"{arrived} of {sent} frames ({share:.1%}), {traffic.restarts} restarts, longest gap {gap:.1f} s"
    )
    return Verdict("no stall", gap <= MAX_GAP and share >= MIN_DELIVERED, figures)


def _delay(traffic: Traffic, record: SoakRecord) -> Verdict:
    """Judged by the quickest tenth of the frames: a backlog delays them too, and other programs seldom do."""
    delays = traffic.good.delays_ms()
    warm, quarter = int(WARM_UP * len(delays)), math.ceil(len(delays) / 4)
    early, late = delays[warm : warm + quarter], delays[-quarter:]
    before, after = percentile(early, 10), percentile(late, 10)
    figures = (
        f"quickest tenth {before:.1f} ms early, {after:.1f} ms late; "
        f"median {percentile(early, 50):.1f} ms early, {percentile(late, 50):.1f} ms late"
    )
    return Verdict("no growing delay", after <= DELAY_FACTOR * before + DELAY_SLACK_MS, figures)


def _faults(traffic: Traffic, record: SoakRecord) -> Verdict:
    leaked = len(traffic.broken.arrived)
    figures = (
        f"{len(traffic.broken.sent)} broken frames sent, {traffic.rejected} rejected, {leaked} passed on; "
        f"{traffic.failed} failed inferences"
    )
    return Verdict("faults contained", traffic.rejected > 0 and not leaked and not traffic.failed, figures)


def _flatness(megabytes: list[float]) -> Verdict:
    """Judged by the medians of equal periods, as frames in flight come and go."""
    name, settled = f"flat within {FLAT:.0%}", megabytes[round(WARM_UP * len(megabytes)) :]
    if len(settled) < 2:
        return Verdict(name, False, "too few samples")
    levels = [float(np.median(part)) for part in np.array_split(settled, min(PERIODS, len(settled)))]
    low, high = min(levels), max(levels)
    figures = (
        f"{levels[0]:.0f} MB after warm-up, {levels[-1]:.0f} MB at the end; "
        f"from {low:.0f} to {high:.0f} MB ({high / low - 1:.1%})"
    )
    return Verdict(name, high <= (1 + FLAT) * low, figures)
