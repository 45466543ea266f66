"""The whole evaluation of pairs and of a sequence, beside the usual way to get one score of each."""

from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from watermamba import Enhancer
from watermamba.errors import WaterMambaError
from watermamba.frames import Frame
from watermamba_ros.settings import Settings
from watermamba_tools.bench.footage import water
from watermamba_tools.bench.timing import BenchOptions, Row, race
from watermamba_tools.evaluation.inputs import open_inputs
from watermamba_tools.evaluation.method import Method
from watermamba_tools.evaluation.run import evaluate
from watermamba_tools.evaluation.sampling import sample_interval

PAIRS = 90
SIDE = 256
FRAMES = 84
WIDTH, HEIGHT = 640, 360


def rows(settings: BenchOptions) -> Iterator[Row]:
    if not find_spec("skimage"):
        raise WaterMambaError("the evaluate suite needs its baseline: pip install scikit-image")
    from skimage.metrics import structural_similarity

    enhancer = Enhancer(settings.model, settings.backend, threads=settings.threads)
    pairs = [(water(SIDE, SIDE, seed), water(SIDE, SIDE, PAIRS + seed)) for seed in range(PAIRS)]

    frames = [np.roll(water(WIDTH, HEIGHT, 0), 2 * shift, 1) for shift in range(FRAMES)]

    def ssim_twice() -> None:
        for pair in 2 * pairs:
            structural_similarity(*pair, gaussian_weights=True, use_sample_covariance=False, channel_axis=2)

    def orb_thrice() -> None:
        found = (
            cv2.ORB.create(1000, fastThreshold=1).detectAndCompute(frame, None)[1] for frame in 3 * frames
        )
        for earlier, later in pairwise(found):
            cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(earlier, later, k=2)

    def row(
        what: str, images: Mapping[str, Frame], fps: float | None, rival: str, run: Callable[[], None]
    ) -> Row:
        def ours() -> None:
            recording, references = open_inputs(Path(folder), fps=fps)
            method = Method(corner_threshold=1, sample_every=sample_interval(recording.count))
            for track in evaluate(
                recording, references, enhancer, Settings(threads=settings.threads), method
            ):
                track.summaries()

        with TemporaryDirectory() as folder:
            for name, image in images.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                cv2.imwrite(f"{folder}/{name}.png", image)
            ours_ms, rival_ms = race(ours, run)
        return Row(f"Evaluating {what}", ours_ms, rival, rival_ms)

    sides = ("raw", "reference")
    paired = {
        f"{side}/{n}": image for n, pair in enumerate(pairs) for side, image in zip(sides, pair, strict=True)
    }
    yield row(f"{PAIRS} pairs, {SIDE} x {SIDE}", paired, None, "scikit-image's SSIM twice", ssim_twice)
    numbered = {str(number): frame for number, frame in enumerate(frames)}
    yield row(f"{FRAMES} frames, {WIDTH} x {HEIGHT}", numbered, 30, "ORB and matching thrice", orb_thrice)
