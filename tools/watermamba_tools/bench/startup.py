"""New processes, with empty caches and with filled ones, beside one that only imports torch."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from watermamba_tools.bench.timing import BenchOptions, Row, race

FIRST_FRAME = """
import sys, numpy, watermamba
model, backend, threads = sys.argv[1:]
watermamba.Enhancer(model, backend, threads=int(threads))(numpy.zeros((1080, 1920, 3), numpy.uint8))
"""


def _python(cache: str, *arguments: str) -> None:
    environment = os.environ | {"XDG_CACHE_HOME": cache, "NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, env=environment)


def rows(settings: BenchOptions) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="watermamba-") as cache:
        python = partial(_python, cache)
        start = partial(python, "-c", FIRST_FRAME, settings.model, settings.backend, str(settings.threads))
        began = time.perf_counter()
        start()
        first = 1000 * (time.perf_counter() - began)
        second, usage, torch = race(
            start, partial(python, "-m", "watermamba_tools", "--help"), partial(python, "-c", "import torch")
        )
    yield Row(
        "A first start, with an empty cache, to its first 1080p frame",
        first,
        "importing torch",
        torch,
        "one run",
    )
    yield Row("A second start, to its first 1080p frame", second, "importing torch", torch)
    yield Row("watermamba --help", usage, "importing torch", torch)
