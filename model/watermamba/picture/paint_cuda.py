"""Works on a frame's pixels on the GPU, with one upload and one download through pinned memory."""

from concurrent.futures import Future
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import triton
from torch import Tensor

from watermamba.errors import BackendError
from watermamba.frames import Floats, Frame, as_pixels
from watermamba.picture import denoising, paint_kernel
from watermamba.picture.correction import IDENTITY, Correction
from watermamba.picture.paint_cpu import CpuPainter
from watermamba.threads import spread_behind

BLOCK = 512
BYTES_PER_THREAD = 3_000_000
"""One core copies about this much into pinned memory while the frame is measured."""
STORAGE = {1: torch.uint8, 2: torch.int16}  # by a sample's size: torch can do little with uint16


def _upload(first: int, stop: int, pixels: Frame, pinned: Tensor, source: Tensor) -> None:
    rows = pinned[first:stop]
    np.copyto(rows.numpy().view(pixels.dtype), pixels[first:stop])
    source[first:stop].copy_(rows, non_blocking=True)


class CudaCanvas:
    """A `denoising.Canvas` whose planes are float32 tensors. Its upload goes on while the caller works.

    With "cpu" for a device, Triton's interpreter can run it.
    """

    def __init__(self, pixels: Frame, threads: int, device: str = "cuda") -> None:
        self.shape, self._pixels = pixels.shape, pixels
        on_gpu = device == "cuda"
        self._pinned = torch.empty(pixels.shape, dtype=STORAGE[pixels.itemsize], pin_memory=on_gpu)
        # The uploading threads' stream, whichever the caller is on.
        self._stream = torch.cuda.default_stream() if on_gpu else None
        with torch.cuda.stream(self._stream):
            self._source = torch.empty_like(self._pinned, device=device)
        threads = min(threads, pixels.nbytes // BYTES_PER_THREAD)
        self._uploads: list[Future[None]] = spread_behind(
            _upload, len(pixels), threads, pixels, self._pinned, self._source
        )
        self._layout = (pixels.shape[2], 256**pixels.itemsize - 1)

    def lightness(self, side: int, masked: Frame | None) -> tuple[Tensor, Floats]:
        height, width, _ = self.shape
        with torch.cuda.stream(self._stream):
            plane = torch.empty((height, width), device=self._source.device)
            self._launch(paint_kernel.lighten, self._source, masked, plane, height, width, *self._layout)
            return plane, F.avg_pool2d(plane[None], side)[0].cpu().numpy()

    def clean(self, plane: Tensor, history: Tensor, field: Floats, settings: denoising.Filter) -> Tensor:
        with torch.cuda.stream(self._stream):
            target, sizes = torch.empty_like(plane), (*plane.shape, *field.shape[:2])
            self._launch(paint_kernel.clean, plane, history, field, target, *sizes, *map(float, settings))
        return target

    def paint(self, correction: Correction, plane: Tensor | None, strength: float, dtype: np.dtype) -> Frame:
        grid, detail = correction.in_levels(self._pixels)
        sizes = (*self.shape[:2], len(grid), 0 if detail is None else len(detail))
        with torch.cuda.stream(self._stream):
            target = torch.empty_like(self._source, dtype=STORAGE[dtype.itemsize])
            scale = np.iinfo(dtype).max / self._layout[1]
            tables = (grid, detail, plane, float(strength), scale, *correction.red_guard)
            self._launch(paint_kernel.paint, self._source, target, *tables, *sizes, *self._layout)
            result = self._pinned.flatten().view(target.dtype)[: target.numel()].view(self.shape)
            result.copy_(target)
        return result.numpy().view(dtype)  # The caller's, until it lets go.

    def _launch(self, kernel: Any, *arguments: Any) -> None:
        """Runs a kernel on every pixel, once the frame is on its way. Arrays are uploaded."""
        device = self._source.device
        given = [
            torch.from_numpy(x).to(device, non_blocking=True) if isinstance(x, np.ndarray) else x
            for x in arguments
        ]
        for upload in self._uploads:
            upload.result()
        kernel[(triton.cdiv(self.shape[0] * self.shape[1], BLOCK),)](*given, BLOCK)


class CudaPainter:
    """Raises at construction if the kernels do not build, or do not agree with the CPU's."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        random = np.random.default_rng(0)
        pixels = as_pixels(random.integers(100, 120, (37, 53, 3), np.uint8))
        change = random.normal(0, 0.1, (3, 4, 4, 4)).astype(np.float32)
        correction = Correction(IDENTITY + change, 1 + change[0, 0], 0.4 + change[0, 1])
        results = []
        for painter in (self, CpuPainter(1)):
            canvas = painter.prepare(pixels)
            plane = denoising.reduce(canvas, None, denoising.Filter(0.03, 0.02), None).plane
            results.append(canvas.paint(correction, plane, 1, pixels.dtype))
        if not np.allclose(results[0], results[1], rtol=0, atol=1):
            raise BackendError("its pixels differ from the CPU's")

    def prepare(self, pixels: Frame) -> CudaCanvas:
        return CudaCanvas(pixels, self.threads)
