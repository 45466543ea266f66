"""The networks alone, on the back end asked for, beside plain PyTorch on the CPU."""

import time
from collections.abc import Iterator

from watermamba import backends, weights
from watermamba.backends.agreement import probe_image
from watermamba.backends.torch_runner import CpuRunner
from watermamba_tools.bench.timing import BenchOptions, Row, race


def _fast(settings: BenchOptions) -> Row:
    path = weights.locate("fast")
    ours, eager = backends.start(settings.backend, path, settings.threads), CpuRunner(path, settings.threads)
    image = probe_image(weights.describe(path).config)
    ours_ms, eager_ms = race(lambda: ours(image), lambda: eager(image))
    return Row(f"The fast network ({ours.name})", ours_ms, "eager PyTorch", eager_ms)


def _paper(settings: BenchOptions) -> Row:
    path = weights.locate("paper")
    ours = backends.start(settings.backend, path, settings.threads)
    reference = CpuRunner(path, settings.threads, "reference")
    image = probe_image(weights.describe(path).config)
    (ours_ms,) = race(lambda: ours(image))
    start = time.perf_counter()
    reference(image)  # once: it takes many seconds, and has nothing to warm up
    return Row(
        f"The paper network ({ours.name})",
        ours_ms,
        "the reference scan",
        1000 * (time.perf_counter() - start),
    )


def rows(settings: BenchOptions) -> Iterator[Row]:
    yield _fast(settings)
    yield _paper(settings)
