import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from watermamba_tools.evaluation import features
from watermamba_tools.evaluation.area import PictureArea
from watermamba_tools.evaluation.features import BUDGET, Features, verified_matches
from watermamba_tools.evaluation.measures import KEYPOINTS
from watermamba_tools.evaluation.view import ScoredView


def detect(image):
    return features.detect(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), None, 20)


@pytest.mark.parametrize(("degrees", "shift"), [(0, 0), (0, 6), (5, 3)])
def test_a_still_or_moving_camera_keeps_its_matches(seabed, degrees, shift):
    image = seabed(0, 320, 240)
    motion = np.add(cv2.getRotationMatrix2D((160, 120), degrees, 1), (0, 0, shift))
    moved = cv2.warpAffine(image, motion, (320, 240))
    assert 300 < verified_matches(detect(image), detect(moved)) <= BUDGET


def test_another_scene_has_no_matches(seabed):
    assert verified_matches(*(detect(seabed(seed, 320, 240)) for seed in (0, 1))) == 0


def test_only_matches_that_fit_one_motion_count():
    random = np.random.default_rng(0)
    descriptors, points = random.integers(0, 256, (300, 32), np.uint8), random.uniform(0, 700, (300, 2))
    moved = points + random.uniform(5, 60, (300, 1)) * (1, 0)  # Sideways, past points at many depths.
    moved[200:] = random.uniform(0, 700, (100, 2))
    assert 200 <= verified_matches(Features(points, descriptors), Features(moved, descriptors)) < 210


def test_the_count_of_keypoints_has_no_cap_and_falls_with_contrast(seabed):
    image = seabed(0, 320, 240)
    area = PictureArea(np.ones((240, 320)))
    clear, dim, dark = (
        KEYPOINTS.score(ScoredView(each, each, area, 20)) for each in (image, image // 4, image // 9)
    )
    assert clear > 2 * BUDGET > dim > dark


@given(st.integers(1, 130), st.integers(1, 130), st.sampled_from([1, 40, 256]))
def test_any_frame_may_follow_any_other(seabed, height, width, spread):
    odd = detect(np.random.default_rng(0).integers(0, spread, (height, width, 3), np.uint8))
    usual = detect(seabed())
    assert verified_matches(odd, usual) == verified_matches(usual, odd) == 0
    assert verified_matches(odd, odd) <= len(odd.points)
