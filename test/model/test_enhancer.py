from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from watermamba import Enhancer, weights
from watermamba.config import PRESETS
from watermamba.errors import FrameError, InferenceError
from watermamba.net.network import WaterMamba


def scene(height=90, width=160, seed=0):
    random = np.random.default_rng(seed)
    ramp = np.linspace(0.4, 1, height)[:, None, None] * np.linspace(1, 0.6, width)[:, None]
    return (random.uniform(0.6, 1, (height, width, 3)) * ramp * (210, 190, 80)).astype(np.uint8)


def apart(a, b):
    return np.abs(a.astype(float) - b).max()


@pytest.fixture(scope="module")
def enhancer():
    return Enhancer()


@pytest.fixture(scope="module")
def small_paper(tmp_path_factory):
    torch.manual_seed(0)
    net = WaterMamba(replace(PRESETS["paper"], size=32))
    torch.nn.init.normal_(net.head.weight, std=0.05)
    path = tmp_path_factory.mktemp("weights") / "paper.safetensors"
    weights.save(net, path, {})
    return path


@given(
    size=st.tuples(st.integers(1, 300), st.integers(1, 300)),
    channels=st.sampled_from([(), (1,), (3,), (4,)]),
    dtype=st.sampled_from([np.uint8, np.uint16]),
)
def test_any_frame_keeps_its_shape_type_and_alpha(enhancer, size, channels, dtype):
    frame = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, size + channels, dtype)
    before = frame.copy()
    result = enhancer(frame)
    assert (result.shape, result.dtype) == (frame.shape, frame.dtype)
    assert not np.shares_memory(result, frame)
    assert np.array_equal(frame, before)
    assert frame.flags.writeable
    assert result.flags.writeable
    assert np.array_equal(np.atleast_3d(result)[..., 3:], np.atleast_3d(frame)[..., 3:])
    assert np.array_equal(enhancer(frame, strength=0), frame)


def test_8k_gets_the_colours_of_its_small_version(enhancer):
    small = np.kron(scene(18, 32), np.ones((12, 12, 1), np.uint8))
    large = enhancer(small.repeat(20, 0).repeat(20, 1))
    assert large.shape == (4320, 7680, 3)
    assert np.abs(large[10::20, 10::20].astype(int) - enhancer(small)).mean() < 1


def test_depth_alpha_and_memory_layout_do_not_change_the_colours(enhancer):
    frame = scene()
    expected = enhancer(frame)
    assert apart(expected, frame) > 10
    assert apart(enhancer(frame.astype(np.uint16) * 257) / 257, expected) < 2
    assert np.array_equal(enhancer(np.dstack([frame, frame[..., 0]]))[..., :3], expected)
    assert np.array_equal(enhancer(np.asfortranarray(frame)), expected)


@pytest.mark.parametrize("strength", [0, 1])
def test_a_stream_gives_16_bit_frames_in_8_bits_if_asked(enhancer, strength):
    frame, mask = scene().astype(np.uint16) * 257, np.ones((90, 160), bool)
    frame[:12], mask[:, :20] = 1000, False
    result = enhancer.stream(strength, mask=mask, as_8bit=True)(frame, 0)
    assert result.dtype == np.uint8
    assert apart(result, enhancer(frame, strength, mask=mask) / 257) <= 1


def test_half_strength_is_half_way(enhancer):
    frame = scene()
    full = enhancer(frame)
    unclipped = (full > 0) & (full < 255)
    assert apart(enhancer(frame, 0.5)[unclipped], (full / 2 + frame / 2)[unclipped]) <= 1


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (None, "NumPy array"),
        (np.zeros((4, 4, 3), np.float32), "uint8 or uint16"),
        (np.zeros((4, 4), ">u2"), "uint8 or uint16"),
        (np.zeros((3, 8, 8), np.uint8), r"\(H, W, 3\)"),
        (np.zeros(5, np.uint8), r"\(H, W, 3\)"),
        (np.zeros((0, 4, 3), np.uint8), "pixels"),
        (np.broadcast_to(np.uint8(0), (10**6, 10**6, 3)), "pixels"),
    ],
)
def test_a_wrong_frame_is_told_what_was_expected(enhancer, frame, expected):
    with pytest.raises(FrameError, match=expected):
        enhancer(frame)


@pytest.mark.parametrize("strength", [-0.1, 1.1, float("nan")])
def test_a_wrong_strength_is_refused(enhancer, strength):
    with pytest.raises(ValueError, match="strength"):
        enhancer(scene(), strength)


def test_a_stream_smooths_by_its_stamps(enhancer):
    before, after = scene(), scene() + np.array([0, 0, 2], np.uint8)

    def lag(stamp):
        stream = enhancer.stream(denoise=0)
        stream(before, 10)
        return np.abs(stream(after, stamp).astype(int) - enhancer(after, denoise=0)).mean()

    assert lag(10.03) > lag(10.5) > lag(30) == 0
    assert lag(10) == lag(0) == lag(float("nan")) == 0


def test_a_stereo_pair_gives_a_point_one_colour(enhancer):
    wide = scene(90, 200)
    left, right = enhancer.stream().stereo(wide[:, :160], wide[:, 40:], 1)
    assert apart(left[:, 41:-1], right[:, 1:119]) <= 1
    assert apart(left, wide[:, :160]) > 10


def test_a_fault_raises_and_leaves_the_smoothing_sound(enhancer, monkeypatch):
    stream = enhancer.stream()
    expected = stream(scene(), 1)
    with monkeypatch.context() as patch, pytest.raises(InferenceError):
        patch.setattr(
            type(enhancer._runner), "__call__", lambda *_: np.full((1, 12, 8, 8), np.nan, np.float32)
        )
        stream(scene(), 1.1)
    assert np.array_equal(stream(scene(), 1.2), expected)


def test_threads_can_share_an_enhancer(enhancer):
    frames = [scene(500, 700, seed) // (seed + 1) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(enhancer, frames))
    assert all(np.array_equal(result, enhancer(frame)) for result, frame in zip(results, frames, strict=True))


def test_the_residual_head_gives_its_own_pixels_at_its_own_size(small_paper):
    frame = cv2.resize(scene(6, 6), (32, 32))  # With no noise to limit the correction.
    with torch.no_grad():
        rgb = weights.load(small_paper).enhance(
            torch.from_numpy(frame[..., ::-1] / 255).float().permute(2, 0, 1)[None]
        )
    expected = rgb[0].permute(1, 2, 0).flip(2).clamp(0, 1).numpy() * 255
    enhancer = Enhancer(small_paper, "torch")
    assert apart(expected, frame) > 10
    assert np.abs(enhancer(frame, denoise=0) - expected).mean() <= 0.6
    assert np.abs(enhancer(frame, 0.5, denoise=0) - (expected + frame) / 2).mean() <= 0.6
    larger = enhancer(cv2.resize(frame, (160, 160)), denoise=0)
    assert np.abs(larger[2::5, 2::5] - expected).mean() <= 1
