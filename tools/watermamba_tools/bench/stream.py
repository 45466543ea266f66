"""A stream, with the network run on every frame, beside OpenCV's CLAHE."""

from collections.abc import Callable, Iterator
from itertools import count, cycle

from watermamba import Enhancer
from watermamba.frames import Frame
from watermamba_tools.bench.footage import clear_clip, murky_clip
from watermamba_tools.bench.timing import BenchOptions, Row, race
from watermamba_tools.evaluation.versions import clahe

CLIPS = {"clear": clear_clip, "murky": murky_clip}
SIZES = [
    (640, 480),
    (1280, 720),
    (1283, 721),
    (1920, 1080),
    (2448, 2048),
    (3840, 2160),
    (7680, 4320),
]


def playing(enhancer: Enhancer, clip: list[Frame]) -> Callable[[], Frame]:
    """Enhances the clip's next frame at each call. A camera's new frame is not in the processor's cache."""
    stream, frames, stamps = enhancer.stream(), cycle(clip), count(1, 1 / 30)
    return lambda: stream(next(frames), next(stamps))


def _row(enhancer: Enhancer, kind: str, width: int, height: int) -> Row:
    clip = CLIPS[kind](width, height, 4)
    frames = cycle(clip)
    ours, baseline = race(playing(enhancer, clip), lambda: clahe(next(frames), 2))
    return Row(f"Stream, {kind}, {width} x {height} ({enhancer.backend})", ours, "CLAHE", baseline)


def rows(options: BenchOptions) -> Iterator[Row]:
    enhancer = Enhancer(options.model, options.backend, threads=options.threads)
    for kind in CLIPS:
        for width, height in SIZES:
            yield _row(enhancer, kind, width, height)
