"""The checks behind `watermamba doctor`. PyTorch is used if it is there, and is not needed."""

import platform
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from watermamba import Enhancer, backends, onnx_metadata, weights
from watermamba.backends.agreement import TOLERANCE, levels_apart, probe_image
from watermamba.backends.candidates import TENSORRT_PACKAGES, Candidate, candidates, needs_gpu, needs_torch
from watermamba.backends.onnx_session import import_onnxruntime
from watermamba.errors import BackendError
from watermamba.files import cache_dir
from watermamba.frames import Floats
from watermamba.threads import CORES

LIBRARIES = ("numpy", "cv2", "numba", "onnxruntime", "av", "torch", "onnx", "triton", *TENSORRT_PACKAGES)
TIMING_SECONDS = 0.3

Example = tuple[Floats, Floats | None]
"""An input for the network, and the output to expect if that is known."""


@dataclass(frozen=True)
class Check:
    """One line of the doctor's report."""

    name: str
    text: str
    broken: bool = False


def environment() -> Iterator[tuple[str, str]]:
    """Names, and their versions or descriptions."""
    yield "Python", platform.python_version()
    for name in LIBRARIES:
        yield name, _version(name)
    yield "CPU", f"{platform.machine()}, {CORES} cores, {platform.system()} {platform.release()}"
    if lack := needs_gpu():
        yield "GPU", lack
    else:
        import torch

        for gpu in map(torch.cuda.get_device_properties, range(torch.cuda.device_count())):
            memory = f"{gpu.total_memory / 2**30:.0f} GiB"
            yield "GPU", f"{gpu.name}, sm_{gpu.major}{gpu.minor}, {memory}, CUDA {torch.version.cuda}"
    try:
        yield "Cache", str(cache_dir())
    except RuntimeError as error:  # a user with no home
        yield "Cache", f"none: {error}"


def _version(name: str) -> str:
    if not find_spec(name):
        return "not installed"
    try:
        return (import_onnxruntime() if name == "onnxruntime" else import_module(name)).__version__
    except Exception as error:  # a broken installation raises anything; its back end's check will fail
        return f"cannot be imported: {error}"


def checks(path: Path, backend: str, threads: int, on_status: Callable[[str], None]) -> Iterator[Check]:
    """Each of a back end's candidates, the GPU's painter, and last a whole frame.

    The whole frame goes the way that the node would take, so it fails if the back end is absent.
    """
    example = cache(partial(_example, path, threads))
    for candidate in candidates(path, threads, on_status):
        if backend in ("auto", candidate.backend):
            yield _attempt(candidate.name, partial(_run_network, candidate, example), candidate.lacks())
    if backend != "onnxruntime":
        yield _attempt("painter, GPU", _start_gpu_painter, backends.gpu_painter_lacks())
    yield _attempt("a whole 720p frame", partial(_enhance_frame, path, backend, threads))


def _attempt(name: str, work: Callable[[], str], lack: str = "") -> Check:
    if lack:
        return Check(name, f"skipped: {lack}")
    try:
        return Check(name, f"ok {work()}")
    except Exception as error:  # whatever went wrong is what the user came to learn
        return Check(name, f"FAILED: {error}", broken=True)


def _example(path: Path, threads: int) -> Example:
    """From PyTorch's reference scan, or else the result of PyTorch's that the exported graph carries."""
    image = probe_image(weights.describe(path).config)
    if not (weights.is_graph(path) or needs_torch()):
        from watermamba.backends.torch_runner import CpuRunner

        return image, CpuRunner(path, threads, "reference")(image)
    metadata = onnx_metadata.read(weights.graph(path) or b"")
    if "example_output" not in metadata:
        return image, None
    image, output = (onnx_metadata.array_from_text(metadata[f"example_{key}"]) for key in ("image", "output"))
    return image, output


def _run_network(candidate: Candidate, example: Callable[[], Example]) -> str:
    runner = candidate.start()
    image, expected = example()
    if expected is None:
        return f"{_time(partial(runner, image))}, with no result of PyTorch's to compare with"
    levels = levels_apart(runner(image), expected)
    if not levels <= TOLERANCE:
        raise BackendError(f"{levels:.2f} levels of 255 away from PyTorch's reference")
    return f"{_time(partial(runner, image))}, {levels:.4f} levels of 255 away"


def _start_gpu_painter() -> str:
    backends.gpu_painter(CORES)
    return "(its pixels agree with the CPU's)"


def _enhance_frame(path: Path, backend: str, threads: int) -> str:
    """The painter has separate code for 8 and for 16 bits, so each is held against the other."""
    patches = np.random.default_rng(0).uniform(0.3, 1, (18, 32, 1)) * (200, 180, 70)
    frame = cv2.resize(patches.astype(np.uint8), (1280, 720))
    enhancer = Enhancer(path, backend, threads=threads)
    enhanced = enhancer(frame)
    if np.array_equal(enhanced, frame):
        raise BackendError("a blue-green frame came back unchanged")
    levels = np.abs(enhancer(frame.astype(np.uint16) * 257) / 257 - enhanced).mean()
    if not levels <= TOLERANCE:
        raise BackendError(f"the 8-bit and 16-bit results are {levels:.2f} levels of 255 apart")
    return f"{_time(partial(enhancer, frame))}, with {enhancer.backend}"


def _time(work: Callable[[], object]) -> str:
    times: list[float] = []
    while sum(times) < TIMING_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return f"{statistics.median(times) * 1000:9.2f} ms"
