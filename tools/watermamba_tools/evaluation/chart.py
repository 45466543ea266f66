"""The geometry of one measure's chart. Its size does not depend on the recording's length."""

import math
from dataclasses import dataclass

import numpy as np

from watermamba_tools.evaluation.measures import Measure
from watermamba_tools.evaluation.track import Summary, Track
from watermamba_tools.evaluation.versions import Version

MAX_POINTS = 300


@dataclass(frozen=True)
class Point:
    """One frame, or the mean of a run of frames. Positions are percentages, from the top left."""

    x: float
    ys: list[float | None]
    """One for each version, or None where it has no score."""
    label: str


@dataclass(frozen=True)
class Chart:
    measure: Measure
    points: list[Point]
    x_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def chart(track: Track, measure: Measure) -> Chart:
    values, stamps = track.values(measure), np.array(track.stamps)
    timed = track.sequence and stamps[-1] > stamps[0] and bool(np.all(np.diff(stamps) >= 0))
    along = stamps - stamps[0] if timed else np.arange(len(track))
    scored = np.flatnonzero(~np.isnan(values[:, 0]))
    runs = np.array_split(scored, min(len(scored), MAX_POINTS))
    means = np.array([[Summary(measure, values[run]).mean(version) for version in Version] for run in runs])

    start, end = (0, along[-1]) if timed else (-0.5, len(track) - 0.5)
    x_ticks = [tick for tick in _ticks(start, end, 0.01 if timed else 1) if start <= tick <= end]
    y_ticks = _ticks(np.nanmin(means), np.nanmax(means), 10**-measure.digits)

    def x(value: float) -> float:
        return round(float(np.interp(value, (start, end), (0, 100))), 2)

    def y(value: float) -> float:
        return round(float(np.interp(value, (y_ticks[0], y_ticks[-1]), (100, 0))), 2)

    points = []
    for run, scores in zip(runs, means, strict=True):
        place = track.place(run[0]) + (f" to {track.place(run[-1])}" if len(run) > 1 else "")
        label = f"{place}: " + ", ".join(f"{v.label} {measure.text(scores[v])}" for v in Version)
        points.append(
            Point(x(along[run].mean()), [None if np.isnan(score) else y(score) for score in scores], label)
        )
    return Chart(
        measure,
        points,
        "seconds" if timed else "frames" if track.sequence else "photos, in the order of their names",
        [(x(tick), f"{tick:,.10g}") for tick in x_ticks],
        [(y(tick), f"{tick:,.10g}") for tick in y_ticks],
    )


def _ticks(low: float, high: float, finest: float) -> list[float]:
    """Two to seven round numbers that enclose the range."""
    least = max((high - low) / 5, finest)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first = math.floor(low / step)
    return [step * count for count in range(first, max(first + 1, math.ceil(high / step)) + 1)]
