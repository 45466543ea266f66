"""Every way to run a network, the fastest first. `start` takes the first that works; `doctor` tries all."""

from __future__ import annotations

import ctypes
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from watermamba import weights
from watermamba.backends.cache import compiler_cache
from watermamba.errors import NEEDS_TORCH
from watermamba.heads import HEADS

if TYPE_CHECKING:
    from watermamba.config import Config
    from watermamba.frames import Floats

TENSORRT_PACKAGES = ("tensorrt", "tensorrt_rtx")
INSTALL_TENSORRT = "pip install tensorrt, or on a Jetson, sudo apt install python3-libnvinfer"
CPUS = Path("/sys/devices/system/cpu")

Need = Callable[[], str]
"""Says what this machine lacks for one purpose, or gives "" if it lacks nothing."""


class Runner(Protocol):
    """Takes the network's input for one image and gives its output. Threads may share it."""

    name: str
    on_gpu: bool

    def __call__(self, image: Floats) -> Floats: ...


@dataclass(frozen=True)
class Candidate:
    """One way to run the network."""

    backend: str
    """The back end that it belongs to. "auto" tries all but TensorRT, and also has one of its own."""
    name: str
    start: Callable[[], Runner]
    needs: tuple[Need, ...] = ()
    on_gpu: bool = False

    def lacks(self) -> str:
        return first_unmet(*self.needs)


def first_unmet(*needs: Need) -> str:
    """The needs are asked in order, so a later one may import what an earlier one has found."""
    return next(filter(None, (need() for need in needs)), "")


def is_small(config: Config) -> bool:
    """Whether the network's time goes on starting its operators, and not on its scans."""
    return not HEADS[config.head].restores_pixels


def has_driver() -> bool:
    """Whether NVIDIA's driver is installed. Without it, nobody need spend a second importing torch."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def needs_package(name: str) -> Need:
    return lambda: "" if find_spec(name) else f"{name} is not installed: pip install {name}"


def needs_torch() -> str:
    return "" if find_spec("torch") else NEEDS_TORCH


def needs_gpu() -> str:
    if not has_driver():
        return "no NVIDIA GPU was found: install its driver, if there is one"
    try:
        import torch
    except (ImportError, OSError) as error:  # a vendor's build may not find its CUDA libraries
        return f"PyTorch cannot be imported ({error}): install a CUDA build of PyTorch"
    return "" if torch.cuda.is_available() else "PyTorch sees no GPU: install a CUDA build of PyTorch"


def needs_safe_board() -> str:
    """Before 1.27, importing ONNX Runtime aborts the process on an Arm board with a core switched off.

    Jetsons switch cores off in their low-power modes, and Python 3.10's last ONNX Runtime is 1.23.
    """
    if platform.machine() != "aarch64" or not CPUS.is_dir():
        return ""
    online, present = ((CPUS / name).read_text().strip() for name in ("online", "present"))
    found = (each.version for name in ("onnxruntime", "onnxruntime-gpu") for each in distributions(name=name))
    old = next((version for version in found if release(version) < (1, 27)), None)
    if online == present or not old:
        return ""
    return (
        f"ONNX Runtime {old} would crash, because only cores {online} of {present} are on: switch them all "
        "on (on a Jetson, with nvpmodel), or install PyTorch, or onnxruntime 1.27 or later"
    )


def _needs_scan(name: str) -> str:
    from watermamba import scan

    return "" if name in scan.available("cuda") else f"{name} is not installed, or is too old"


def release(version: str) -> tuple[int, ...]:
    """The first two numbers of a library's version."""
    return tuple(map(int, version.split(".")[:2]))


def _needs_tensorrt() -> str:
    found = any(find_spec(name) for name in TENSORRT_PACKAGES)
    return "" if found else f"TensorRT is not installed: {INSTALL_TENSORRT}"


def _build(module: str, runner: str, *arguments: Any) -> Runner:
    """Imports a runner's module only now, since each brings a large library with it."""
    return getattr(import_module(f"watermamba.backends.{module}"), runner)(*arguments)


def candidates(path: Path, threads: int, on_status: Callable[[str], None]) -> list[Candidate]:
    """The ways to run the network in a weights file or an exported file, whether or not they can work."""
    small = is_small(weights.describe(path).config)

    def needs_tensors() -> str:
        return "PyTorch needs the .safetensors file, not the exported one" if weights.is_graph(path) else ""

    def on_cuda(scan: str, fuse: bool = False) -> Candidate:
        name = f"torch, GPU, {scan} scan{', compiled' if fuse else ''}"
        start = compiler_cache()(partial(_build, "torch_runner", "CudaRunner", path, scan, fuse))
        return Candidate("torch", name, start, (needs_tensors, needs_gpu, partial(_needs_scan, scan)), True)

    def on_cpu(scan: str) -> Candidate:
        start = partial(_build, "torch_runner", "CpuRunner", path, threads, scan)
        return Candidate("torch", f"torch, CPU, {scan} scan", start, (needs_tensors, needs_torch))

    arguments = (path, threads, on_status)
    onnx_runtime = Candidate(
        "onnxruntime",
        "onnxruntime",
        partial(_build, "onnx_runner", "OnnxRunner", *arguments),
        (needs_package("onnxruntime"), needs_safe_board),
    )
    numpy = Candidate(
        "auto", "numpy", partial(_build, "numpy_runner", "NumpyRunner", *arguments), (needs_package("onnx"),)
    )
    tensorrt = Candidate(
        "tensorrt",
        "tensorrt",
        partial(_build, "tensorrt_runner", "TensorRTRunner", *arguments),
        (_needs_tensorrt, needs_gpu),
        on_gpu=True,
    )
    cuda = [on_cuda(scan) for scan in ("triton", "mamba-ssm", "chunked")]
    cpu = [on_cpu(scan) for scan in ("numba", "chunked")]
    if small:  # ONNX Runtime starts an operator soonest, and compiling would take minutes to gain little
        return [tensorrt, *cuda, onnx_runtime, *cpu, numpy]
    return [tensorrt, on_cuda("triton", fuse=True), *cuda, *cpu, onnx_runtime]
