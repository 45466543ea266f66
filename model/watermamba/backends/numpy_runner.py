"""The network in the onnx package's evaluator, which is plain NumPy: slow, but it runs on any board."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.reference import ReferenceEvaluator

from watermamba.backends.cache import load_onnx
from watermamba.backends.candidates import needs_safe_board
from watermamba.backends.onnx_session import INPUT, OUTPUT


class NumpyRunner:
    on_gpu = False
    name = f"NumPy on the CPU, through onnx {onnx.__version__}"

    def __init__(self, path: Path, threads: int, on_status: Callable[[str], None]) -> None:
        self._evaluator = load_onnx(path, threads, on_status, ReferenceEvaluator)
        if reason := needs_safe_board():
            logging.getLogger(__name__).warning("The network runs in NumPy, which is slow. %s.", reason)

    def __call__(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        (output,) = self._evaluator.run([OUTPUT], {INPUT: image})
        return np.asarray(output, np.float32)
