"""The Triton scan and the `paper` network on a GPU, beside mamba-ssm or else the standard-operator scan."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from watermamba import scan, weights
from watermamba.backends.cuda_graph import record
from watermamba.backends.torch_runner import CudaRunner
from watermamba.config import PRESETS
from watermamba.errors import BackendError
from watermamba_tools.bench.timing import BenchOptions, Row, race

REPEATS = 10


def _gpu_ms(work: Callable[[], object], stream: torch.cuda.Stream) -> float:
    """The time on the GPU, as a graph, so that Python's overhead counts for neither side."""
    graph = record(work, stream)

    def replay() -> None:
        for _ in range(REPEATS):
            graph.replay()
        torch.cuda.synchronize()

    return race(replay, seconds=0.1)[0] / REPEATS


def _passes(function: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> tuple[float, float]:
    """The times of the forward pass, without gradients, and of the backward pass."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # a backward pass runs on its forward pass's stream
        leaves = [x.detach().requires_grad_() for x in inputs]
        y = function(*leaves)
        dy = torch.randn_like(y)
    backward = _gpu_ms(lambda: torch.autograd.grad(y, leaves, dy, retain_graph=True), stream)
    return _gpu_ms(lambda: function(*inputs), stream), backward


def _scan_rows(rival: str) -> Iterator[Row]:
    config = PRESETS["paper"]
    for depth, width in enumerate(config.widths):
        side, features = config.side >> depth, config.expansion * width
        u = torch.randn(1, side, side, features, device="cuda")
        step = torch.randn(1, side, side, 4, features, device="cuda") - 3
        a = -config.state * torch.rand(4, features, config.state, device="cuda")
        b, c = torch.randn(2, 1, side, side, 4, config.state, device="cuda")
        inputs = (u, step, a, b, c)
        rivals = {f"{rival} scan": _passes(scan.load(rival), inputs)}
        if rival == "mamba-ssm":
            from watermamba.scan import mamba

            rivals["mamba-ssm's kernel alone"] = _passes(mamba.Kernel.apply, mamba.arrange(*inputs))
        ours = _passes(scan.load("triton"), inputs)
        for index, way in enumerate(("forward", "backward")):
            for name, times in rivals.items():
                yield Row(f"Scan {way}, {side} x {side} x {features}", ours[index], name, times[index])


@torch.no_grad()
def _network_row(rival: str) -> Row:
    path = weights.locate("paper")
    ours, eager = CudaRunner(path, "triton", fuse=True).network, CudaRunner(path, rival, fuse=False).network
    image = torch.rand(1, 3, 256, 256, device="cuda")
    (baseline,) = race(lambda: eager(image)[0, 0, 0, 0].item())  # reading a value waits for the GPU
    ours_ms = _gpu_ms(lambda: ours(image), torch.cuda.Stream())
    return Row("The paper network, 256 x 256", ours_ms, f"eager, {rival} scan", baseline)


def rows(settings: BenchOptions) -> Iterator[Row]:
    if not torch.cuda.is_available():
        raise BackendError("the gpu suite needs an NVIDIA GPU and a CUDA build of PyTorch")
    rival = next(name for name in scan.available("cuda") if name != "triton")
    yield from _scan_rows(rival)
    yield _network_row(rival)
