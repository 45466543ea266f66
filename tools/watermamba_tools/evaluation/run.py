"""Takes a recording through the enhancer once, and scores each frame raw, after CLAHE and enhanced."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import cv2
import numpy as np

from watermamba.enhancer import Enhancer
from watermamba.frames import Frame
from watermamba.picture.mask import find_picture, read_mask
from watermamba_ros.settings import Settings
from watermamba_tools.evaluation.area import PictureArea
from watermamba_tools.evaluation.history import CameraHistory
from watermamba_tools.evaluation.inputs import References
from watermamba_tools.evaluation.lettering import find_lettering
from watermamba_tools.evaluation.measures import IN_SEQUENCE, OF_ONE_FRAME, Measure
from watermamba_tools.evaluation.method import Method
from watermamba_tools.evaluation.pictures import as_bgr8, resized, within
from watermamba_tools.evaluation.sampling import Sampler
from watermamba_tools.evaluation.track import Track
from watermamba_tools.evaluation.versions import Version, clahe
from watermamba_tools.evaluation.view import ScoredView, ScoredViews
from watermamba_tools.media import MediaError, Recording, Shot
from watermamba_tools.media.overlap import in_order, workers

LONGEST_SIDE = 1280
"""Larger frames are shrunk to this for scoring, as odometry would shrink them."""


@dataclass
class _ScoredFrame:
    shot: Shot
    enhanced: Frame
    reference: Frame | None
    in_sample: bool
    needs_clahe: bool
    views: ScoredViews = field(default_factory=dict)
    scores: dict[Measure, list[float]] = field(default_factory=dict)

    def take(self, measures: Sequence[Measure], sequence: bool) -> None:
        # Photos differ too much for a sample's mean to stand beside the means of them all.
        versions = Version if self.in_sample or not sequence else (Version.RAW, Version.WATERMAMBA)
        for measure in measures:
            if self.in_sample or not measure.sampled:
                taken = {version: measure.score(self.views[version]) for version in versions}
                if taken[Version.RAW] is not None:
                    self.scores[measure] = np.array([taken.get(each) for each in Version], float).tolist()


def evaluate(
    recording: Recording,
    references: References | None,
    enhancer: Enhancer,
    settings: Settings,
    method: Method,
    *,
    keep_pictures: bool = False,
    advance: Callable[[int], None] = lambda _: None,
) -> list[Track]:
    """One track for each of a bag's cameras, or one for a video or all the photos."""
    sequence, mask = recording.sequences, read_mask(settings.mask) if settings.mask else None

    def frames(enhanced: Iterator[tuple[Shot, Frame]]) -> Iterator[_ScoredFrame]:
        samplers: defaultdict[str, Sampler] = defaultdict(lambda: Sampler(method.sample_every))
        for shot, result in enhanced:
            reference = references.of(shot) if references else None
            in_sample, awaited = samplers[shot.source].advance(shot.stamp)
            yield _ScoredFrame(shot, result, reference, in_sample, in_sample or awaited or not sequence)

    def score_alone(frame: _ScoredFrame) -> _ScoredFrame:
        frame.views = _views(frame, mask, method, sequence)
        frame.take(OF_ONE_FRAME, sequence)
        return frame

    tracks: dict[str, Track] = {}
    histories: defaultdict[str, CameraHistory] = defaultdict(CameraHistory)
    left_of = dict(zip(settings.stereo[1::2], settings.stereo[::2], strict=True))
    with (
        closing(recording.enhanced(enhancer, settings)) as enhanced,
        in_order(score_alone, frames(enhanced), workers(settings.threads), waiting=0) as scored,
    ):
        for frame in scored:
            shot, source = frame.shot, frame.shot.source
            if sequence:
                histories[source].link(frame.views, shot.stamp)
                if source in left_of and frame.in_sample:  # A pair's left frame comes first.
                    for version, left in histories[left_of[source]].latest.items():
                        frame.views[version].left = left.features
                frame.take(IN_SEQUENCE, sequence)
            if source not in tracks:
                name = source or str(recording.path)
                tracks[source] = Track(name, sequence, method.sample_every, keep_pictures=keep_pictures)
            tracks[source].add(
                shot.name, shot.stamp, frame.scores, [view.image for _, view in sorted(frame.views.items())]
            )
            advance(1)
    if not tracks:
        raise MediaError("; ".join([f"{recording.path} has no frame to score", *recording.problems[:3]]))
    return [tracks[source] for source in sorted(tracks)]


def _views(frame: _ScoredFrame, mask: Frame | None, method: Method, sequence: bool) -> ScoredViews:
    """The frame's versions. What counts as picture is decided on the raw one."""
    reference, threshold = frame.reference, method.corner_threshold if sequence else None
    before, after = as_bgr8(frame.shot.frame), as_bgr8(frame.enhanced)
    small = within(before, LONGEST_SIDE)
    picture = resized(find_picture(frame.shot.frame, mask).view(np.uint8), *small.shape[1::-1])
    picture = picture & ~find_lettering(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))
    area = PictureArea(picture if picture.any() else 1 - picture)
    raw = ScoredView(before, small, area, threshold, reference)
    images = {Version.WATERMAMBA: after}
    if frame.needs_clahe:
        images[Version.CLAHE] = clahe(small if reference is None else before, method.clahe_limit)
    return {Version.RAW: raw} | {
        version: ScoredView(image, within(image, LONGEST_SIDE), area, threshold, reference, raw)
        for version, image in images.items()
    }
