"""Each pixel kernel, on the CPU and the GPU, against a plain reference."""

import os

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from watermamba.frames import as_pixels
from watermamba.net import painting
from watermamba.picture import redness
from watermamba.picture.correction import IDENTITY, Correction, level_off
from watermamba.picture.denoise_cpu import RUN
from watermamba.picture.denoising import Filter
from watermamba.picture.paint_cpu import CpuCanvas
from watermamba.picture.sample import LUMA


def on_cpu(pixels):
    return CpuCanvas(pixels, 2)


def on_cuda(pixels, device="cuda"):
    from watermamba.picture.paint_cuda import CudaCanvas

    return CudaCanvas(pixels, 2, device)


CANVASES = [on_cpu, pytest.param(on_cuda, marks=pytest.mark.cuda)]
if os.environ.get("TRITON_INTERPRET") == "1":
    CANVASES.append(pytest.param(lambda pixels: on_cuda(pixels, "cpu"), id="triton-cpu"))


def rgb_of(pixels):
    return pixels[..., [2, 1, 0] if pixels.shape[2] > 1 else [0, 0, 0]] / np.iinfo(pixels.dtype).max


def values_of(plane):
    return plane / 65535 if isinstance(plane, np.ndarray) else plane.cpu().numpy()


def assert_paints(canvas, shape, dtype, cells, extras, out=None):
    """With `extras`: detail, a plane of other lightness, and less than full strength."""
    out = out or dtype
    random = np.random.default_rng(0)
    peak = np.iinfo(dtype).max
    pixels, other = (as_pixels(random.integers(0, peak + 1, shape).astype(dtype)) for _ in range(2))
    grid = IDENTITY + random.normal(0, 0.2, (3, 4, cells, cells)).astype(np.float32)
    contrast, pivot = random.uniform(0, 1, (2, cells, cells)).astype(np.float32)
    detail = random.normal(0, 0.1, (3, 12, 12)).astype(np.float32) if extras else None
    guard = tuple(map(float, redness.guard(*np.array([0.12, 0.4, 0.6]))))
    strength, plane = (0.7, canvas(other).lightness(1, None)[0]) if extras else (1, None)

    def spread(planes):
        return painting.stretched_to(
            torch.from_numpy(planes).double().reshape(1, -1, *planes.shape[-2:]), given
        )

    given = image = torch.from_numpy(rgb_of(pixels)).permute(2, 0, 1)[None]
    if extras:
        image = given + torch.from_numpy(values_of(plane)) - painting.lightness(given)
    rgb = painting.apply_grid(torch.from_numpy(grid).double().reshape(1, 12, cells, cells), image)
    rgb += level_off(spread(contrast) * painting.lightness(image) - spread(contrast * pivot))
    if extras:
        rgb += spread(detail)
    rgb = painting.keep_grey(rgb, image, guard) if shape[2] > 1 else painting.lightness(rgb).expand_as(rgb)
    rgb = torch.lerp(given, painting.roll_off(rgb, given), strength)
    expected = rgb[0].permute(1, 2, 0).numpy()[..., ::-1] * np.iinfo(out).max

    result = canvas(pixels).paint(
        Correction(grid, contrast, pivot, detail, guard), plane, strength, np.dtype(out)
    )
    assert result.dtype == out
    assert np.abs(result[..., :3] - expected).max() <= 0.5 + 4e-5 * np.iinfo(out).max  # rounding, and float32
    assert np.array_equal(result[..., 3:], (pixels[..., 3:] / peak * np.iinfo(out).max).round())


@pytest.mark.parametrize("canvas", CANVASES)
@pytest.mark.parametrize(
    ("channels", "dtype", "extras"),
    [(3, np.uint8, False), (3, np.uint8, True), (1, np.uint16, True), (4, np.uint16, False)],
)
def test_painting_matches_the_reference(canvas, channels, dtype, extras):
    assert_paints(canvas, (19, 45, channels), dtype, 8, extras)


@pytest.mark.parametrize("canvas", CANVASES)
def test_16_bits_are_painted_straight_to_8(canvas):
    assert_paints(canvas, (19, 45, 4), np.uint16, 8, False, np.uint8)


@pytest.mark.parametrize("canvas", CANVASES[:2])
def test_a_frame_large_enough_for_threads(canvas):
    assert_paints(canvas, (721, 1283, 3), np.uint8, 32, False)


@given(height=st.integers(1, 40), width=st.integers(1, 300), cells=st.integers(1, 32), extras=st.booleans())
def test_any_size(height, width, cells, extras):
    assert_paints(on_cpu, (height, width, 3), np.uint8, cells, extras)


@pytest.mark.parametrize("canvas", CANVASES)
@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (1, np.uint16)])
def test_lightness_matches_the_reference(canvas, channels, dtype):
    random = np.random.default_rng(0)
    pixels = as_pixels(random.integers(0, np.iinfo(dtype).max + 1, (20, 47, channels)).astype(dtype))
    masked = (random.random((20, 47)) < 0.1).astype(np.uint8)
    expected = rgb_of(pixels) @ LUMA * (1 - masked)
    plane, small = canvas(pixels).lightness(3, masked)
    assert np.allclose(values_of(plane), expected, rtol=0, atol=2e-5)
    assert np.allclose(small, expected[:18, :45].reshape(6, 3, 15, 3).mean((1, 3)), rtol=0, atol=2e-5)


def clean_reference(plane, history, field, settings):
    def stands_out(difference, threshold):
        return difference**4 / (difference**4 + threshold**4)

    def bilinear(image, y, x):
        y, x = y.clip(0, image.shape[0] - 1), x.clip(0, image.shape[1] - 1)
        padded, (top, left) = np.pad(image, (0, 1), "edge"), (y.astype(int), x.astype(int))
        upper, lower = (
            padded[row, left] * (1 - x % 1) + padded[row, left + 1] * (x % 1) for row in (top, top + 1)
        )
        return upper * (1 - y % 1) + lower * (y % 1)

    smooth = cv2.GaussianBlur(plane.astype(float), (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    value = smooth + (plane - smooth) * stands_out(plane - smooth, settings.within)
    (height, width), (y, x) = plane.shape, np.indices(plane.shape)
    at = (y + 0.5) * field.shape[0] / height - 0.5, (x // RUN + 0.5) * RUN * field.shape[1] / width - 0.5
    right, down, lighter = (bilinear(field[..., c], *at) for c in range(3))
    change = bilinear(history, y + down, x + right) + lighter - value
    seen = (x + right >= 0) & (x + right < width - 1) & (y + down >= 0) & (y + down < height - 1)
    return value + seen * settings.memory * change * (1 - stands_out(change, settings.over_time))


@pytest.mark.parametrize("canvas", CANVASES)
@pytest.mark.parametrize("memory", [0.0, 0.8])
def test_cleaning_matches_the_reference(canvas, memory):
    random = np.random.default_rng(0)
    now, before = (canvas(as_pixels(random.integers(100, 112, (23, 75, 3), np.uint8))) for _ in range(2))
    plane, history = now.lightness(1, None)[0], before.lightness(1, None)[0]
    field, settings = (
        random.normal(0, (3, 3, 0.005), (2, 3, 3)).astype(np.float32),
        Filter(0.01, 0.015, memory),
    )
    expected = clean_reference(values_of(plane), values_of(history), field, settings)
    assert np.abs(expected - values_of(plane)).mean() > 1e-3
    assert np.allclose(values_of(now.clean(plane, history, field, settings)), expected, rtol=0, atol=3e-5)
