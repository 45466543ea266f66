import os

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from watermamba.frames import as_pixels
from watermamba.net.network import apply_grid
from watermamba.picture.grid import IDENTITY, LUMA, Correction
from watermamba.picture.paint_cpu import CpuPainter


def on_cpu(pixels, correction):
    return CpuPainter(2).prepare(pixels)(correction)


def on_cuda(pixels, correction):
    from watermamba.picture.paint_cuda import CudaPainter

    return CudaPainter(2).prepare(pixels)(correction)


def interpreted(pixels, correction):
    from watermamba.picture.paint_cuda import STORAGE, paint

    source = torch.from_numpy(pixels.copy()).view(STORAGE[pixels.itemsize])
    return paint(source, *correction.in_levels(pixels)).numpy().view(pixels.dtype)


PAINTERS = [on_cpu, pytest.param(on_cuda, marks=pytest.mark.cuda)]
if os.environ.get("TRITON_INTERPRET") == "1":
    PAINTERS.append(pytest.param(interpreted, id="triton-cpu"))


def assert_paints(painter, shape, dtype, cells, with_detail):
    random = np.random.default_rng(0)
    peak = np.iinfo(dtype).max
    pixels = as_pixels(random.integers(0, peak + 1, shape).astype(dtype))
    grid = IDENTITY + random.normal(0, 0.2, (3, 4, cells, cells)).astype(np.float32)
    detail = random.normal(0, 0.1, (3, 12, 12)).astype(np.float32) if with_detail else None

    image = torch.from_numpy(pixels[..., [2, 1, 0] if shape[2] > 1 else [0, 0, 0]] / peak).permute(2, 0, 1)[
        None
    ]
    rgb = apply_grid(torch.from_numpy(grid).double().reshape(1, 12, cells, cells), image)
    if with_detail:
        rgb += F.interpolate(torch.from_numpy(detail).double()[None], shape[:2], mode="bilinear")
    rgb = rgb[0].permute(1, 2, 0).numpy()
    expected = (rgb[..., ::-1] if shape[2] > 1 else rgb @ LUMA[:, None]).clip(0, 1) * peak

    result = painter(pixels, Correction(grid, detail))
    assert result.dtype == dtype
    assert np.abs(result[..., :3] - expected).max() <= 0.5 + 2e-5 * peak  # rounding, and float32
    assert np.array_equal(result[..., 3:], pixels[..., 3:])


@pytest.mark.parametrize("painter", PAINTERS)
@pytest.mark.parametrize(
    ("channels", "dtype", "with_detail"),
    [(3, np.uint8, False), (3, np.uint8, True), (1, np.uint16, True), (4, np.uint16, False)],
)
def test_matches_the_reference(painter, channels, dtype, with_detail):
    assert_paints(painter, (19, 45, channels), dtype, 8, with_detail)


@pytest.mark.parametrize("painter", PAINTERS[:2])
def test_a_frame_large_enough_for_threads(painter):
    assert_paints(painter, (1081, 1923, 3), np.uint8, 8, False)


@given(
    height=st.integers(1, 40), width=st.integers(1, 300), cells=st.integers(1, 16), with_detail=st.booleans()
)
def test_any_size(height, width, cells, with_detail):
    assert_paints(on_cpu, (height, width, 3), np.uint8, cells, with_detail)
