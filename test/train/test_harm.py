"""The shipped weights, under the default settings, do no harm."""

import cv2
import numpy as np
import pytest

from watermamba import Enhancer
from watermamba_train.harm import HEIGHT, RATE, WATERS, WIDTH, film, flicker, lag, noise_gain, seabed, water

REEF = seabed(WATERS["blue"])
MURK = seabed(WATERS["green"], clarity=0.15, seed=1)
NIGHT = seabed((30, 25, 10), seed=2)


def lamp(peak, radius):
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return water(WATERS["black"]) + peak * np.exp(-((x - 170) ** 2 + (y - 80) ** 2) / radius**2)[..., None]


def with_diver(scene):
    return cv2.rectangle(scene.copy(), (100, 60), (200, 130), (230, 220, 200), -1)


@pytest.fixture(scope="module")
def enhancer():
    return Enhancer(threads=1)


@pytest.mark.parametrize(
    "scene",
    [*map(water, WATERS.values()), water(WATERS["blue"], slope=0.4), lamp(40, 65)],
    ids=[*WATERS, "steep", "glow"],
)
def test_open_water_keeps_its_noise_and_does_not_flicker(enhancer, scene):
    assert noise_gain(enhancer, scene) <= 2
    assert flicker(enhancer.stream(), scene, frames=20) <= 0.23


def test_a_faint_scene_is_not_taken_for_open_water(enhancer):
    frame = film(MURK, np.random.default_rng(0))
    before, after = (cv2.blur(image, (5, 5))[..., 1].std() for image in (frame, enhancer(frame)))
    assert after > 2 * before


@pytest.mark.parametrize("scene", [REEF, MURK, NIGHT], ids=["reef", "murk", "night"])
def test_specks_cause_no_flicker(enhancer, scene):
    steadied, alone = (flicker(enhancer.stream(smoothing=seconds), scene, 30) for seconds in (0.15, 0))
    assert steadied <= min(0.23, alone / 1.5)


@pytest.mark.parametrize(
    ("before", "after", "fade"),
    [
        pytest.param(REEF, MURK, 1, id="cut"),
        pytest.param(NIGHT, REEF, 15, id="fade"),
        pytest.param(MURK, water(WATERS["green"]), 1, id="to open water"),
        pytest.param(water(WATERS["green"]), MURK, 1, id="from open water"),
        pytest.param(MURK, seabed(WATERS["green"], clarity=0.15, seed=3), 1, id="similar"),
        pytest.param(MURK, MURK + np.array([0, 0, 4]), 1, id="tint"),
        pytest.param(MURK, with_diver(MURK), 1, id="diver"),
    ],
)
def test_a_second_after_a_change_of_scene_the_stream_has_followed(enhancer, before, after, fade):
    assert lag(enhancer, before, after, fade) <= 2


def test_a_cut_is_followed_at_once(enhancer):
    random, stream = np.random.default_rng(0), enhancer.stream(denoise=0)
    stream(film(NIGHT, random), 1)
    frame = film(REEF, random)
    assert cv2.absdiff(stream(frame, 1 + 1 / RATE), enhancer(frame, denoise=0)).max() <= 1
