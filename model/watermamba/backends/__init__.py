"""The ways to run the network, and the choice between them. Nothing heavy is imported until it is chosen."""

from __future__ import annotations

import ctypes
import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from watermamba.errors import BackendError, WeightsError

if TYPE_CHECKING:
    from watermamba.frames import Floats
    from watermamba.picture.paint_cpu import CpuPainter
    from watermamba.picture.paint_cuda import CudaPainter

BACKENDS = ("auto", "torch", "onnxruntime", "tensorrt")

log = logging.getLogger(__name__)


class Runner(Protocol):
    """Takes (1, 3, size, size) and gives the network's output. Threads may share it."""

    name: str
    on_gpu: bool

    def __call__(self, image: Floats) -> Floats: ...


def check_name(backend: str) -> None:
    if backend not in BACKENDS:
        raise BackendError(f"there is no back end {backend!r}: choose from {', '.join(BACKENDS)}")


def has_cuda() -> bool:
    try:  # without the driver there is no need to spend a second importing torch
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def _paths(
    backend: str, path: Path, threads: int, on_status: Callable[[str], None]
) -> Iterator[tuple[str, Callable[[], Runner]]]:
    """What a back end can try, the fastest first."""
    from watermamba import weights

    if backend == "tensorrt":
        from watermamba.backends.tensorrt_runner import TensorRTRunner

        yield "TensorRT", partial(TensorRTRunner, path, threads, on_status)
        return
    if backend != "onnxruntime" and has_cuda():
        from watermamba import scan
        from watermamba.backends.torch_runner import CudaRunner

        scans = scan.available("cuda")
        if "triton" in scans:
            yield (
                "PyTorch on CUDA, compiled (minutes, the first time)",
                partial(CudaRunner, path, "triton", True),
            )
        for name in scans:
            yield f"PyTorch on CUDA with the {name} scan", partial(CudaRunner, path, name, False)
    # A thumbnail's network is all overhead, which ONNX Runtime has less of; a full-size one is all scan.
    small = weights.describe(path).config.head == "grid"
    if backend == "onnxruntime" or (backend == "auto" and small and find_spec("onnxruntime")):
        from watermamba.backends.onnx_runner import OnnxRunner

        yield "ONNX Runtime", partial(OnnxRunner, path, threads, on_status)
    if backend != "onnxruntime":
        from watermamba.backends.torch_runner import CpuRunner

        yield "PyTorch on the CPU", partial(CpuRunner, path, threads)


def start(backend: str, path: Path, threads: int, on_status: Callable[[str], None] = log.info) -> Runner:
    """The first of a back end's paths that works. One on the GPU must also agree with the CPU."""
    check_name(backend)
    failure = None
    for name, build in _paths(backend, path, threads, on_status):
        if failure:
            log.warning("%s. Trying %s.", failure, name)
        on_status(f"starting {name}")
        try:
            runner = build()
            if runner.on_gpu:
                from watermamba.backends.torch_runner import check

                check(runner, path, threads)
            return runner
        except WeightsError:
            raise
        except Exception as error:  # compilers and drivers raise whatever they like
            failure = f"{name} failed: {error}"
    raise BackendError(failure)


def painter(runner: Runner, threads: int) -> CpuPainter | CudaPainter:
    """What applies corrections to frames: the GPU, if the network is there and Triton's kernel works."""
    from watermamba.picture.paint_cpu import CpuPainter

    if runner.on_gpu and find_spec("triton"):
        try:
            from watermamba.picture.paint_cuda import CudaPainter

            return CudaPainter(threads)
        except Exception as error:  # as above
            log.warning("Painting frames on the GPU failed: %s. Using the CPU for that.", error)
    return CpuPainter(threads)
