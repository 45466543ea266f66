"""The whole evaluation of a folder of pairs, beside two passes of scikit-image's SSIM alone."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from watermamba import Enhancer
from watermamba.errors import WaterMambaError
from watermamba_ros.settings import Settings
from watermamba_tools.bench.stream import water
from watermamba_tools.bench.timing import BenchOptions, Row, race
from watermamba_tools.evaluation.inputs import open_inputs
from watermamba_tools.evaluation.run import evaluate

PAIRS = 90
SIDE = 256


def rows(settings: BenchOptions) -> Iterator[Row]:
    if not find_spec("skimage"):
        raise WaterMambaError("the evaluate suite needs its baseline: pip install scikit-image")
    from skimage.metrics import structural_similarity

    enhancer = Enhancer(settings.model, settings.backend, threads=settings.threads)
    pairs = [(water(SIDE, SIDE, seed), water(SIDE, SIDE, PAIRS + seed)) for seed in range(PAIRS)]

    def baseline() -> None:
        for pair in 2 * pairs:
            structural_similarity(*pair, gaussian_weights=True, use_sample_covariance=False, channel_axis=2)

    with TemporaryDirectory() as folder:
        for side, name in enumerate(("raw", "reference")):
            Path(folder, name).mkdir()
            for number, pair in enumerate(pairs):
                cv2.imwrite(f"{folder}/{name}/{number}.png", pair[side])

        def ours() -> None:
            for track in evaluate(*open_inputs(Path(folder)), enhancer, Settings(threads=settings.threads)):
                track.summaries()

        ours_ms, baseline_ms = race(ours, baseline)
    yield Row(f"Evaluating {PAIRS} pairs, {SIDE} x {SIDE}", ours_ms, "scikit-image's SSIM twice", baseline_ms)
