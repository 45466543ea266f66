"""Applies a correction on the GPU, with one upload and one download through pinned memory."""

from collections.abc import Callable

import numpy as np
import torch
import triton
from torch import Tensor

from watermamba.errors import BackendError
from watermamba.frames import Floats, Frame, as_pixels
from watermamba.picture import paint_kernel
from watermamba.picture.grid import IDENTITY, Correction
from watermamba.picture.paint_cpu import CpuPainter
from watermamba.threads import spread_behind

BLOCK = 512
BYTES_PER_THREAD = 3_000_000
"""One core copies about this much into pinned memory while the network runs."""
STORAGE = {1: torch.uint8, 2: torch.int16}  # by a sample's size: torch can do little with uint16


def paint(source: Tensor, grid: Floats, detail: Floats | None) -> Tensor:
    """A (H, W, C) frame on the device through `Correction.in_levels`."""
    height, width, channels = source.shape
    target = torch.empty_like(source)
    tables = (
        None if x is None else torch.from_numpy(x).to(source.device, non_blocking=True)
        for x in (grid, detail)
    )
    sizes = (height, width, len(grid), 0 if detail is None else len(detail))
    peak = 256 ** source.element_size() - 1
    paint_kernel.paint[(triton.cdiv(height * width, BLOCK),)](
        source, target, *tables, *sizes, channels, peak, BLOCK
    )
    return target


def _upload(first: int, stop: int, pixels: Frame, pinned: Tensor, source: Tensor) -> None:
    rows = pinned[first:stop]
    np.copyto(rows.numpy().view(pixels.dtype), pixels[first:stop])
    source[first:stop].copy_(rows, non_blocking=True)


class CudaPainter:
    """Raises at construction if the kernel does not build, or does not agree with the CPU's."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        random = np.random.default_rng(0)
        pixels = as_pixels(random.integers(0, 256, (37, 53, 3), np.uint8))
        correction = Correction(IDENTITY + random.normal(0, 0.1, (3, 4, 4, 4)).astype(np.float32))
        ours, expected = (painter.prepare(pixels)(correction) for painter in (self, CpuPainter(1)))
        if not np.allclose(ours, expected, rtol=0, atol=1):
            raise BackendError("its pixels differ from the CPU's")

    def prepare(self, pixels: Frame) -> Callable[[Correction], Frame]:
        """Starts the frame's upload, which goes on while the network runs."""
        pinned = torch.empty(pixels.shape, dtype=STORAGE[pixels.itemsize], pin_memory=True)
        stream = torch.cuda.default_stream()  # the uploading threads', whichever the caller is on
        with torch.cuda.stream(stream):
            source = torch.empty_like(pinned, device=stream.device)
        threads = min(self.threads, pixels.nbytes // BYTES_PER_THREAD)
        uploads = spread_behind(_upload, len(pixels), threads, pixels, pinned, source)

        def apply(correction: Correction) -> Frame:
            tables = correction.in_levels(pixels)
            for upload in uploads:
                upload.result()
            with torch.cuda.stream(stream):
                pinned.copy_(paint(source, *tables))
            return pinned.numpy().view(pixels.dtype)  # the pinned block is the caller's until it lets go

        return apply
