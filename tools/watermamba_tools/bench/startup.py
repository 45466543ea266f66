"""New processes, once the caches are filled, beside one that only imports torch."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from watermamba_tools.bench.timing import BenchOptions, Row, race

FIRST_FRAME = """
import sys, numpy, watermamba
model, backend, threads = sys.argv[1:]
watermamba.Enhancer(model, backend, threads=int(threads))(numpy.zeros((1080, 1920, 3), numpy.uint8))
"""


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def rows(settings: BenchOptions) -> Iterator[Row]:
    first_frame, usage, torch = race(
        partial(_python, "-c", FIRST_FRAME, settings.model, settings.backend, str(settings.threads)),
        partial(_python, "-m", "watermamba_tools", "--help"),
        partial(_python, "-c", "import torch"),
    )
    yield Row("A second start, to its first 1080p frame", first_frame, "importing torch", torch)
    yield Row("watermamba --help", usage, "importing torch", torch)
