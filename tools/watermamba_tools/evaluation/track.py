"""The scores of one camera, or of one set of photos, in each version."""

import math
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from watermamba.frames import Frame
from watermamba_tools.evaluation.examples import PICTURE_SIDE, ExamplePicker
from watermamba_tools.evaluation.measures import DETAIL, MEASURES, PSNR, TRACKED, Measure
from watermamba_tools.evaluation.pictures import within
from watermamba_tools.evaluation.versions import Version
from watermamba_tools.media.recording import counted

FRAMES_APART = 15
"""Between a sequence's examples, which would otherwise all show the same moment."""

Scores = Mapping[Measure, Sequence[float]]
"""One frame's scores, in the order of the versions. Measures that were not taken on it are absent."""


@dataclass(frozen=True)
class Change:
    """How one version's scores differ from another's."""

    gain: float
    """The mean difference. It is positive if it is for the better."""
    verdict: str
    """Better, worse, same, or unclear if the gain is within twice its standard error."""
    better: int
    worse: int


@dataclass(frozen=True)
class Summary:
    measure: Measure
    values: np.ndarray
    """(frames, versions), for the frames that have this measure. CLAHE has NaN outside its sample."""

    def mean(self, version: Version) -> float:
        scored = self.values[~np.isnan(self.values[:, version]), version]
        return float(scored.mean()) if len(scored) else math.nan

    def change(self, rival: Version = Version.RAW, version: Version = Version.WATERMAMBA) -> Change:
        gains = (self.values[:, version] - self.values[:, rival]) * self.measure.direction
        if not len(gains := gains[~np.isnan(gains)]):
            return Change(0, "unclear", 0, 0)
        gain, doubt = float(gains.mean()), 2 * math.sqrt(gains.var() / max(len(gains) - 1, 1))
        verdict = "unclear" if abs(gain) <= doubt else "better" if gain > 0 else "worse"
        verdict = verdict if round(gain, self.measure.digits) else "same"
        return Change(gain, verdict, int(np.sum(gains > 0)), int(np.sum(gains < 0)))


class Track:
    def __init__(self, name: str, sequence: bool, sample_every: int, *, keep_pictures: bool) -> None:
        self.name = name
        self.sequence = sequence
        self.sample_every = sample_every
        self.names: list[str] = []
        """Each photo's path, or each frame's number."""
        self.stamps = array("d")
        self._values = {measure: array("f") for measure in MEASURES}
        ranked = (PSNR, TRACKED, DETAIL) if keep_pictures else ()
        self.examples = {measure: ExamplePicker(FRAMES_APART if sequence else 0) for measure in ranked}

    def __len__(self) -> int:
        return len(self.stamps)

    def add(self, name: str, stamp: float, scores: Scores, images: Sequence[Frame]) -> None:
        pictures = cache(lambda: [within(image, PICTURE_SIDE) for image in images])
        for measure, picker in self.examples.items():
            if (values := scores.get(measure)) and not math.isnan(values[Version.CLAHE]):
                picker.offer(len(self), values[Version.WATERMAMBA] - values[Version.RAW], pictures)
        for measure, kept in self._values.items():
            kept.extend(scores.get(measure, [math.nan] * len(Version)))
        self.stamps.append(stamp)
        self.names.append(name)

    def values(self, measure: Measure) -> np.ndarray:
        """(frames, versions), with NaN for a frame without this measure."""
        return np.array(self._values[measure], float).reshape(-1, len(Version))

    def summaries(self) -> dict[Measure, Summary]:
        summaries = {}
        for measure in MEASURES:
            values = self.values(measure)
            values = values[~np.isnan(values[:, 0])]
            if values.any() if measure.hidden_if_zero else len(values):
                summaries[measure] = Summary(measure, values)
        return summaries

    def seconds(self, percentage: float) -> float:
        """That share of the time that the frames cover, which leaves out a recording's gaps."""
        return percentage / 100 * len(self) * float(np.median(np.diff(self.stamps)))

    def mean_text(self, summary: Summary, version: Version) -> str:
        mean = summary.mean(version)
        text = summary.measure.text(mean)
        return f"{text} ({self.seconds(mean):,.1f} s)" if summary.measure.timed else text

    @property
    def noun(self) -> str:
        return "frame" if self.sequence else "photo"

    @property
    def size(self) -> str:
        return counted(len(self), self.noun)

    def is_sampled(self, measure: Measure) -> bool:
        return measure.sampled and self.sample_every > 1

    @property
    def sample_note(self) -> str:
        """Says how the sampled measures were taken, or is empty if every frame has them."""
        if self.sample_every == 1:
            return ""
        which = "These and CLAHE's scores" if self.sequence else "These scores"
        return f"* {which} are from one {self.noun} in {self.sample_every}; see --sample-every."

    def place(self, index: int) -> str:
        """Where to find a frame in the recording."""
        if self.sequence:
            return f"Frame {self.names[index]}, {self.stamps[index] - self.stamps[0]:.2f} s"
        return self.names[index]
