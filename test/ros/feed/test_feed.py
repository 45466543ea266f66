import cv2
import numpy as np
import pytest
from camera_messages import distance, image, scene, stamped

from watermamba import Enhancer
from watermamba.frames import to_8bit
from watermamba_ros.feed.bit_depth import BitDepth, stretch
from watermamba_ros.feed.capture import NotAPictureError, UnpairedError
from watermamba_ros.feed.feed import Feed
from watermamba_ros.settings import Settings

BGR = scene()
SHIMMER = [scene(tint=(1.0, 0.8, 0.3)), scene(tint=(0.96, 0.83, 0.3))] * 4


@pytest.fixture(scope="module")
def enhancer():
    return Enhancer(threads=1)


def deep(bgr, bits):
    return {**image(bgr, "bgr16"), "data": np.rint(bgr * ((2**bits - 1) / 255)).astype("<u2").tobytes()}


def no_loss(camera, error):
    raise AssertionError(error)


@pytest.mark.parametrize("stamp", [lambda time: time, lambda time: 0, lambda time: 7])
def test_frames_are_smoothed_whatever_their_stamps(enhancer, stamp):
    feed, stream = Feed(["a"], enhancer, Settings(), no_loss), enhancer.stream()
    for index, bgr in enumerate(SHIMMER):
        time = 100 + index / 16
        [capture] = feed("a", stamped(image(bgr), stamp(time)), time, tag=index)
        assert np.array_equal(capture.enhanced, stream(bgr, time))
        assert capture.tag == index
    assert not np.array_equal(capture.enhanced, enhancer(bgr))


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_samples_give_the_picture_that_8_bits_give(enhancer, bits):
    [capture] = Feed(["a"], enhancer, Settings(), no_loss)("a", stamped(deep(BGR, bits)), 0)
    assert np.array_equal(to_8bit(capture.frame), BGR)
    assert distance(to_8bit(capture.enhanced), enhancer(BGR)) < 1


def test_a_given_depth_wins_and_a_frame_from_a_file_keeps_its_range():
    feed = Feed(["a"], None, Settings(), no_loss, overrides={"a": {"bit_depth": 16}})
    assert feed("a", stamped(deep(BGR, 12)), 0)[0].enhanced.max() < 4096
    assert Feed(["a"], None, Settings(), no_loss)("a", BGR.astype(np.uint16), 0)[0].enhanced.max() < 256


def test_the_learnt_depth_never_falls_and_ignores_alpha():
    depth, frames = (
        BitDepth(),
        [np.array([[[peak, 0, 0, 65535]]], np.uint16) for peak in (0, 1024, 9, 4096, 4095)],
    )
    assert [depth.learn(frame) for frame in frames] == [10, 12, 12, 14, 14]
    assert stretch(np.array([[[1023, 341, 2000, 77]]], np.uint16), 10).tolist() == [
        [[65535, 21845, 65535, 77]]
    ]


def test_the_cameras_of_a_pair_share_a_depth_and_are_lost_together(enhancer):
    losses = []
    feed = Feed(["l", "r"], enhancer, Settings(), lambda camera, error: losses.append((camera, type(error))))
    assert feed("r", stamped(deep(BGR, 12), 1), 1) == []
    left, right = feed("l", stamped(deep(BGR // 8, 12), 1), 1)
    assert (left.camera, right.camera) == ("l", "r")
    assert np.array_equal(to_8bit(left.frame), BGR // 8)
    feed("l", stamped({**image(BGR), "encoding": "32FC1"}, 2), 2)
    assert feed("r", stamped(image(BGR), 2), 2) == feed("l", stamped(image(BGR), 3), 3) == feed.finish() == []
    assert losses == [("l", NotAPictureError), ("r", UnpairedError), ("l", UnpairedError)]


@pytest.mark.parametrize(
    "overrides", [{"r": {"strength": 0.5}}, {"l": {"strength": 0.5}, "r": {"strength": 0.1}}]
)
def test_a_pair_has_one_strength(enhancer, overrides):
    feed = Feed(["l", "r"], enhancer, Settings(), no_loss, overrides=overrides)
    feed("l", stamped(image(BGR), 1), 1)
    pair = [capture.enhanced for capture in feed("r", stamped(image(BGR), 1), 1)]
    assert np.array_equal(pair, enhancer.stream(0.5).stereo(BGR, BGR, 1))


def test_each_camera_of_a_pair_has_its_own_mask(enhancer, tmp_path):
    cv2.imwrite(path := str(tmp_path / "mask.png"), np.tile(np.uint8([0, 255, 255, 255]), (3, 1)))
    feed = Feed(["l", "r"], enhancer, Settings(), no_loss, overrides={"r": {"mask": path}})
    feed("l", stamped(image(BGR), 1), 1)
    pair = feed("r", stamped(image(BGR), 1), 1)
    assert [np.array_equal(each.enhanced[:, :16], BGR[:, :16]) for each in pair] == [False, True]
