"""The network in PyTorch: eagerly on the CPU, or as a CUDA graph."""

import os
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from watermamba import scan, weights
from watermamba.backends.agreement import probe_image
from watermamba.backends.candidates import is_small
from watermamba.backends.compiled import compiled
from watermamba.backends.cuda_graph import HostGraph
from watermamba.backends.heap import keep_freed_memory
from watermamba.net.network import WaterMamba

_forked = False


def _keep_to_one_thread() -> None:
    """In the child of a fork, OpenMP would wait for ever for its parent's threads."""
    global _forked
    _forked = True
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_to_one_thread)


def _load(path: Path, scan_name: str, device: str) -> WaterMamba:
    net = weights.load(path).requires_grad_(False)
    net.use_scan(scan.load(scan_name))
    return net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


class CpuRunner:
    on_gpu = False

    def __init__(self, path: Path, threads: int, scan_name: str = "numba") -> None:
        if threads and not _forked:
            torch.set_num_threads(threads)
        self.name = f"PyTorch {torch.__version__} on the CPU, {scan_name} scan"
        self._net = _load(path, scan_name, "cpu")
        if not is_small(self._net.config):
            keep_freed_memory()

    def __call__(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        with torch.inference_mode():
            return self._net(torch.from_numpy(image)).contiguous().numpy()


class CudaRunner:
    on_gpu = True

    def __init__(self, path: Path, scan_name: str, fuse: bool) -> None:
        how = f"{scan_name} scan, compiled" if fuse else f"{scan_name} scan"
        self.name = f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}, {how}"
        net = _load(path, scan_name, "cuda")
        self.network = compiled(net) if fuse else net
        self._graph = HostGraph(self.network, probe_image(net.config).shape)

    def __call__(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._graph(image)
