"""The network as a TensorRT engine, built on the GPU that runs it. PyTorch lends memory and streams.

Only calls that TensorRT 10.3 to 11 and TensorRT-RTX all have are used.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from watermamba.backends.cache import cached, digest, load_onnx, onnx_key
from watermamba.backends.candidates import INSTALL_TENSORRT, TENSORRT_PACKAGES, release
from watermamba.backends.cuda_graph import HostGraph
from watermamba.backends.onnx_session import INPUT, OUTPUT
from watermamba.errors import BackendError

OLDEST = (10, 3)


def import_tensorrt() -> ModuleType:
    """TensorRT, or else TensorRT-RTX. Raises BackendError if there is neither, or it is too old."""
    name = next((name for name in TENSORRT_PACKAGES if find_spec(name)), TENSORRT_PACKAGES[0])
    try:
        trt = import_module(name)
    except ImportError as error:
        raise BackendError(f"TensorRT cannot be imported ({error}): {INSTALL_TENSORRT}") from error
    # TensorRT-RTX counts its versions from 1.
    if name == "tensorrt" and release(trt.__version__) < OLDEST:
        raise BackendError(
            f"TensorRT {trt.__version__} is too old: install 10.3 or later, which JetPack has from 6.2"
        )
    return trt


@cache
def _logger(trt: ModuleType) -> Any:
    """TensorRT goes on using the first logger that it is given, so there is one, and it is kept."""
    return trt.Logger(trt.Logger.ERROR)


def build_engine(trt: ModuleType, model: bytes) -> bytes:
    """A serialised float32 engine for an ONNX model. With TensorRT-RTX this needs no GPU."""
    builder = trt.Builder(_logger(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, _logger(trt))
    if not parser.parse(model):
        errors = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot read the ONNX model: {errors}")
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # its 10-bit products would not agree with the other back ends
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BackendError("TensorRT could not build an engine; it wrote why to standard error")
    return bytes(engine)


class TensorRTRunner:
    on_gpu = True

    def __init__(self, path: Path, threads: int, on_status: Callable[[str], None]) -> None:
        trt = import_tensorrt()
        library = "TensorRT" if trt.__name__ == "tensorrt" else "TensorRT-RTX"
        self.name = f"{library} {trt.__version__} on {torch.cuda.get_device_name()}"
        self._runtime = trt.Runtime(_logger(trt))

        def build() -> bytes:
            model = load_onnx(path, threads, on_status, bytes)
            on_status("building the TensorRT engine, which takes minutes the first time")
            return build_engine(trt, model)

        gpu = f"{self.name} {torch.cuda.get_device_capability()}"
        key = digest(onnx_key(path).encode(), gpu.encode(), Path(__file__).read_bytes())
        self._engine, self._context = cached(key, ".engine", build, self._load)
        self._output = torch.empty(tuple(self._engine.get_tensor_shape(OUTPUT)), device="cuda")
        self._graph = HostGraph(self._enqueue, tuple(self._engine.get_tensor_shape(INPUT)))

    def _load(self, serialised: bytes) -> tuple[Any, Any]:
        engine = self._runtime.deserialize_cuda_engine(serialised)
        context = None if engine is None else engine.create_execution_context()
        if context is None:
            raise BackendError(f"{self.name} could not load the engine; it wrote why to standard error")
        return engine, context

    def _enqueue(self, image: Tensor) -> Tensor:
        self._context.set_tensor_address(INPUT, image.data_ptr())
        self._context.set_tensor_address(OUTPUT, self._output.data_ptr())
        if not self._context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
            raise BackendError(f"{self.name} could not run the engine; it wrote why to standard error")
        return self._output

    def __call__(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._graph(image)
