"""The network in ONNX Runtime, on the CPU. With a graph that is ready or cached, this needs no torch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from watermamba import weights
from watermamba.backends.cache import load_onnx
from watermamba.backends.onnx_session import Session, import_onnxruntime


class OnnxRunner:
    on_gpu = False

    def __init__(self, path: Path, threads: int, on_status: Callable[[str], None]) -> None:
        self.name = f"ONNX Runtime {import_onnxruntime().__version__} on the CPU"
        load = partial(Session, config=weights.describe(path).config, threads=threads)
        self._session = load_onnx(path, threads, on_status, load)

    def __call__(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._session(image)
