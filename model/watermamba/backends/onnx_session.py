"""An exported network, loaded in ONNX Runtime for the CPU."""

import ctypes
import os
from types import ModuleType
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from watermamba.backends.candidates import is_small, needs_safe_board
from watermamba.config import Config
from watermamba.errors import BackendError
from watermamba.threads import CORES

INPUT, OUTPUT = "image", "output"
"""The names of the model's two tensors."""
REORDERING_OPTIMISERS = ["ReshapeFusion", "TransposeOptimizer", "TransposeOptimizer_CPUExecutionProvider"]

_sessions: WeakSet[object] = WeakSet()


def _never_free_sessions() -> None:
    """In the child of a fork a session still runs, but freeing it waits for ever for its parent's threads."""
    for session in _sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_free_sessions)


def import_onnxruntime() -> ModuleType:
    """ONNX Runtime, without the usage reports that its recent releases send to Microsoft by default."""
    if reason := needs_safe_board():
        raise BackendError(reason)
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError as error:
        raise BackendError(f"ONNX Runtime is not available ({error}): pip install onnxruntime") from error
    return onnxruntime


class Session:
    def __init__(self, model: bytes, config: Config, threads: int) -> None:
        ort = import_onnxruntime()
        options = ort.SessionOptions()
        # A thumbnail's operators each take less time than waking a thread does.
        small = is_small(config)
        options.intra_op_num_threads = 1 if small else threads or CORES
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A long scan's memory is bounded only if its nodes run in the order written, and each buffer
        # is freed after its last use. In a small network, MatMulAddFusion only adds nodes.
        options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
        options.enable_mem_reuse = False
        options.enable_mem_pattern = small
        disabled = ["MatMulAddFusion"] if small else REORDERING_OPTIMISERS
        options.log_severity_level = 3  # errors only
        try:
            self._session = ort.InferenceSession(
                model, options, providers=["CPUExecutionProvider"], disabled_optimizers=disabled
            )
        except Exception as error:  # its errors share no narrower base
            raise BackendError(f"ONNX Runtime cannot load the model: {error}") from error
        _sessions.add(self._session)

    def __call__(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._session.run([OUTPUT], {INPUT: image})[0]
