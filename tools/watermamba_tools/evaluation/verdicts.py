"""Decides, for each use of a camera, between the raw frames, CLAHE and WaterMamba."""

from collections.abc import Iterator
from dataclasses import dataclass

from watermamba_tools.evaluation import measures
from watermamba_tools.evaluation.measures import Measure
from watermamba_tools.evaluation.measures.markers import SEARCHABLE
from watermamba_tools.evaluation.track import Summary, Track
from watermamba_tools.evaluation.versions import Version


@dataclass(frozen=True)
class Margin:
    """How much better one version must be than another, in one measure, for that to matter."""

    measure: Measure
    amount: float
    share: float = 0.0
    """Of the lower of the two scores, on top of `amount`."""

    def separates(self, summary: Summary, winner: Version, loser: Version) -> bool:
        change = summary.change(loser, winner)
        needed = self.amount + self.share * min(summary.mean(winner), summary.mean(loser))
        return change.verdict == "better" and change.gain > needed


@dataclass(frozen=True)
class Use:
    name: str
    deciders: tuple[Margin, ...]
    """In order: each decides between the versions that those before it could not tell apart."""
    faults: tuple[Margin, ...] = ()
    """A version that the raw frames beat in one of these is ruled out."""
    hopeless: tuple[float, str] | None = None
    """A score in the first decider that the winner must beat, and what to say if it does not."""
    unmeasured: str | None = None
    """What to say if the first decider was not taken. Without it, the use is then left out."""


USES = (
    Use(
        "piloting",
        (Margin(measures.DETAIL, 1, 0.1), Margin(measures.UCIQE, 0.02)),
        faults=(Margin(measures.FLATTENED, 5), Margin(measures.JITTER, 1, 2)),
        hopeless=(0.5, "No version shows much to steer by."),
        unmeasured="Not judged: there is too little picture.",
    ),
    Use(
        "odometry",
        (Margin(measures.LOST, 5), Margin(measures.TRACKED, 5, 0.1)),
        hopeless=(90, "No version reliably keeps track."),
        unmeasured="Not judged: it needs 1/3 s of video, or a folder with --fps.",
    ),
    Use(
        "markers",
        (Margin(measures.MARKERS, 2),),
        hopeless=(0.5, "Hardly any frame shows a marker."),
        unmeasured="No ArUco or AprilTag marker was found."
        if SEARCHABLE
        else "Not judged: it needs OpenCV 4.7.",
    ),
    Use(
        "stereo",
        (Margin(measures.STEREO, 5, 0.1),),
        hopeless=(1, "No version reliably matches left to right."),
    ),
    Use("fidelity", (Margin(measures.SSIM, 0.01), Margin(measures.PSNR, 0.5))),
)


@dataclass(frozen=True)
class UseVerdict:
    use: str
    winner: str | None
    """A version's name in lower case, "either" for CLAHE or WaterMamba, or None if none can be advised."""
    advice: str
    evidence: list[str]


def verdicts(track: Track) -> Iterator[UseVerdict]:
    summaries = track.summaries()
    for use in USES:
        if use.deciders[0].measure in summaries:
            yield _decide(use, summaries)
        elif use.unmeasured:
            yield UseVerdict(use.name, None, use.unmeasured, [])


def _decide(use: Use, summaries: dict[Measure, Summary]) -> UseVerdict:
    left, evidence = list(Version), []
    for fault in use.faults:
        if summary := summaries.get(fault.measure):
            for version in [version for version in left if fault.separates(summary, Version.RAW, version)]:
                left.remove(version)
                evidence.append(f"{version.label} is ruled out. {_figures(summary)}")
    for margin in (margin for margin in use.deciders if margin.measure in summaries):
        summary = summaries[margin.measure]
        evidence.append(_figures(summary))
        left = [one for one in left if not any(margin.separates(summary, other, one) for other in left)]
        if len(left) == 1:
            break
    first = summaries[use.deciders[0].measure]
    if use.hopeless and (first.mean(left[0]) - use.hopeless[0]) * first.measure.direction <= 0:
        return UseVerdict(use.name, None, use.hopeless[1], [_figures(first)])
    return UseVerdict(use.name, *_advice(left), evidence)


def _advice(left: list[Version]) -> tuple[str, str]:
    """The winner and what to do, from the versions that nothing beat. Raw frames win a tie."""
    if left == [Version.RAW]:
        return "raw", "Keep the raw frames: they beat WaterMamba and CLAHE."
    if Version.RAW in left:
        return "raw", "Keep the raw frames: enhancing them gains nothing clear."
    if left == [Version.CLAHE]:
        return "clahe", "Use CLAHE: it beats WaterMamba here."
    if left == [Version.WATERMAMBA]:
        return "watermamba", "Turn WaterMamba on."
    return "either", "Use WaterMamba or CLAHE: both help, and about equally."


def _figures(summary: Summary) -> str:
    means = (f"{version.label} {summary.measure.text(summary.mean(version))}" for version in Version)
    return f"{summary.measure.label}: {', '.join(means).replace('Raw', 'raw')}."
