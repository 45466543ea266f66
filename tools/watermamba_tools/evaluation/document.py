"""The evaluation as JSON, for scripts."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from watermamba_tools.evaluation.result import Evaluation
from watermamba_tools.evaluation.track import Summary, Track
from watermamba_tools.evaluation.verdicts import verdicts
from watermamba_tools.evaluation.versions import Version

FORMAT = 1
"""Keys may be added within a format, but none is taken away."""


def render(evaluation: Evaluation) -> str:
    tracks, settings = evaluation.tracks, evaluation.settings
    document = {
        "verdicts": [{"source": track.name, **asdict(each)} for track in tracks for each in verdicts(track)],
        "format": FORMAT,
        "input": evaluation.input,
        "reference": evaluation.reference,
        "model": evaluation.model,
        "backend": evaluation.backend,
        "strength": settings.strength,
        "smoothing": settings.smoothing,
        "denoise": settings.denoise,
        "mask": settings.mask or None,
        **asdict(evaluation.method),
        "problems": evaluation.problems,
        "sources": [_source(track) for track in tracks],
    }
    return json.dumps(document, allow_nan=False)


def _source(track: Track) -> dict[str, Any]:
    summaries = track.summaries()
    each: dict[str, Any] = {"name": track.names}
    if track.sequence:
        each["stamp"] = _numbers(track.stamps)
    each |= {
        measure.key: _by_version(map(_numbers, track.values(measure).T.tolist())) for measure in summaries
    }
    scores = {measure.key: _scores(track, summary) for measure, summary in summaries.items()}
    return {"name": track.name, "frames": len(track), "scores": scores, "each": each}


def _scores(track: Track, summary: Summary) -> dict[str, Any]:
    means, change = [summary.mean(version) for version in Version], summary.change()
    scores = _by_version(_numbers(means)) | {
        "verdict": change.verdict,
        "against_clahe": summary.change(Version.CLAHE).verdict,
        "frames": len(summary.values),
        "better": change.better,
        "worse": change.worse,
    }
    if summary.measure.timed:
        scores["seconds"] = _by_version(_numbers(map(track.seconds, means)))
    return scores


def _by_version(values: Iterable[Any]) -> dict[str, Any]:
    return {version.key: value for version, value in zip(Version, values, strict=True)}


def _numbers(values: Iterable[float]) -> list[float | None]:
    return [round(value, 6) if math.isfinite(value) else None for value in values]
