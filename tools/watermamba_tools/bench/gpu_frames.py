"""A whole frame on a GPU, from host memory back to host memory, beside its transfers and the CPU."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import torch

from watermamba import Enhancer
from watermamba.errors import BackendError
from watermamba.frames import Frame
from watermamba_tools.bench.stream import CLIPS, playing
from watermamba_tools.bench.timing import BenchOptions, Row, race

SIZES = [(640, 480), (1920, 1080), (3840, 2160)]
FRAMES = 200


def _transfers(frame: Frame) -> Callable[[], None]:
    pinned = torch.empty(frame.shape, dtype=torch.uint8, pin_memory=True)

    def there_and_back() -> None:
        np.copyto(pinned.numpy(), frame)
        pinned.copy_(pinned.cuda(non_blocking=True))

    return there_and_back


def _processor_ms(call: Callable[[], object]) -> float:
    """The processor time of all threads, a call."""
    start = time.process_time()
    for _ in range(FRAMES):
        call()
    return 1000 * (time.process_time() - start) / FRAMES


def rows(options: BenchOptions) -> Iterator[Row]:
    if not torch.cuda.is_available():
        raise BackendError("the gpu_frames suite needs an NVIDIA GPU and a CUDA build of PyTorch")
    enhancers = [Enhancer(options.model, name, threads=options.threads) for name in ("torch", "onnxruntime")]
    for kind, make in CLIPS.items():
        for width, height in SIZES:
            clip = make(width, height, 4)
            calls = [playing(enhancer, clip) for enhancer in enhancers]
            gpu, cpu, transfers = race(*calls, _transfers(clip[0]), seconds=1)
            busy = " ms against ".join(f"{_processor_ms(call):.2f}" for call in calls)
            note = f"the transfers alone take {transfers:.2f} ms; processor time is {busy} ms"
            yield Row(f"A frame on the GPU, {kind}, {width} x {height}", gpu, "on the CPU", cpu, note)
