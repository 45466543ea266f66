"""The choice between the ways to run the network. Nothing heavy is imported until it is chosen."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from watermamba.errors import BackendError, WeightsError

if TYPE_CHECKING:
    from watermamba.backends.candidates import Candidate, Runner
    from watermamba.picture.paint_cpu import CpuPainter
    from watermamba.picture.paint_cuda import CudaPainter

BACKENDS = ("auto", "torch", "onnxruntime", "tensorrt")

log = logging.getLogger(__name__)


def check_name(backend: str) -> None:
    if backend not in BACKENDS:
        raise BackendError(f"there is no back end {backend!r}: choose from {', '.join(BACKENDS)}")


def start(backend: str, path: Path, threads: int, on_status: Callable[[str], None] = log.info) -> Runner:
    """The first of a back end's candidates that works. One on the GPU must also agree with the CPU."""
    from watermamba.backends.candidates import candidates, has_driver, needs_torch

    check_name(backend)
    if backend == "auto" and needs_torch() and has_driver():
        _tell_of_idle_gpu()
    # Building a TensorRT engine takes minutes, so it has to be asked for.
    chosen = ("auto", "torch", "onnxruntime") if backend == "auto" else (backend,)
    wanted = [each for each in candidates(path, threads, on_status) if each.backend in chosen]
    return _first_working(wanted, path, threads, on_status)


@cache
def _tell_of_idle_gpu() -> None:
    log.warning(
        "This computer has NVIDIA's driver but no PyTorch, so WaterMamba runs on the CPU. To use the GPU, "
        "install a CUDA build of PyTorch. To stay on the CPU, choose the back end onnxruntime."
    )


def _first_working(
    wanted: list[Candidate], path: Path, threads: int, on_status: Callable[[str], None]
) -> Runner:
    failure = ""
    lacks = {}  # The last of each back end's, since its candidates need less and less.
    for candidate in wanted:
        if lack := candidate.lacks():
            lacks[candidate.backend] = lack
            continue
        if failure:
            log.warning("%s. Trying %s.", failure, candidate.name)
        on_status(f"starting {candidate.name}")
        try:
            runner = candidate.start()
            if candidate.on_gpu:
                check(runner, path, threads)
            return runner
        except WeightsError:
            raise
        except Exception as error:  # compilers and drivers raise whatever they like
            failure = f"{candidate.name} failed: {error}"
    raise BackendError(failure or ". ".join(lacks.values()))


def check(runner: Runner, path: Path, threads: int) -> None:
    """Raises BackendError unless the runner agrees with the CPU's fastest."""
    from watermamba import weights
    from watermamba.backends.agreement import TOLERANCE, levels_apart, probe_image
    from watermamba.backends.candidates import candidates

    on_cpu = [each for each in candidates(path, threads, log.info) if not each.on_gpu]
    image = probe_image(weights.describe(path).config)
    error = levels_apart(runner(image), _first_working(on_cpu, path, threads, log.info)(image))
    if not error <= TOLERANCE:
        raise BackendError(f"its output is {error:.2f} levels of 255 away from the CPU's")


def gpu_painter_lacks() -> str:
    """What this machine lacks for painting frames on a GPU, or "" if it lacks nothing."""
    from watermamba.backends.candidates import first_unmet, needs_gpu, needs_package

    return first_unmet(needs_gpu, needs_package("triton"))


def gpu_painter(threads: int) -> CudaPainter:
    """Raises unless its kernels build and agree with the CPU's."""
    from watermamba.backends.cache import compiler_cache

    with compiler_cache():
        from watermamba.picture.paint_cuda import CudaPainter

        return CudaPainter(threads)


def painter(runner: Runner, threads: int) -> CpuPainter | CudaPainter:
    """What applies corrections to frames: the GPU, if the network is there and Triton's kernel works."""
    from watermamba.picture.paint_cpu import CpuPainter

    if runner.on_gpu and not gpu_painter_lacks():
        try:
            return gpu_painter(threads)
        except Exception as error:  # as above
            log.warning("Painting frames on the GPU failed: %s. Using the CPU for that.", error)
    return CpuPainter(threads)
