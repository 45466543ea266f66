"""The measures and the verdicts, mostly through the command."""

import cv2
import numpy as np
import pytest

from watermamba_tools.evaluation.area import PictureArea
from watermamba_tools.evaluation.measures import DETAIL, FLATTENED
from watermamba_tools.evaluation.view import ScoredView


def advice(result):
    return {verdict["use"]: verdict["winner"] for verdict in result["verdicts"]}


def murky(image, share):
    return np.uint8(image * share + np.array((110, 120, 70)) * (1 - share))


@pytest.fixture
def dive(save):
    """Saves frames under numbers that sort wrongly as text, and gives the words that evaluate them."""

    def write(frames, name="dive", rate=6):
        paths = [save(f"{name}/{number}.png", frame) for number, frame in enumerate(frames, 8)]
        return paths[0].parent, "--fps", rate

    return write


@pytest.fixture
def pan(seabed):
    return [seabed(0, 360, 240)[:, shift : shift + 320] for shift in range(0, 20, 4)]


def test_a_folder_is_a_sequence_in_the_order_of_its_numbers(document, dive, pan):
    result = document(*dive(pan))
    each = result["sources"][0]["each"]
    assert next(iter(result)) == "verdicts"
    assert each["name"] == ["8.png", "9.png", "10.png", "11.png", "12.png"]
    assert each["stamp"] == pytest.approx(np.arange(5) / 6, abs=1e-5)
    assert [count and count > 200 for count in each["tracked"]["before"]] == [None, None, True, True, True]
    assert "markers" not in each
    assert advice(result)["markers"] is None


def test_frozen_noise_matches_the_next_frame_but_is_not_tracked(document, dive):
    noises = np.random.default_rng(0).integers(60, 200, (4, 150, 200, 1), np.uint8).repeat(3, 3)
    result = document(*dive(noises.repeat(2, 0)), "--strength", 0)
    scores = result["sources"][0]["scores"]
    assert scores["matches"]["before"] > 100
    assert (scores["tracked"]["before"], scores["lost"]["before"]) == (0, 100)
    assert scores["lost"]["seconds"]["before"] == pytest.approx(8 / 6, abs=1e-5)
    assert advice(result)["odometry"] is None


def test_clahe_is_named_when_it_wins_and_a_lower_threshold_helps_raw_frames(document, dive, pan):
    words = (*dive([murky(frame, 0.12) for frame in pan]), "--strength", 0)
    result = document(*words)
    lost = result["sources"][0]["scores"]["lost"]
    assert (lost["before"], lost["clahe"], lost["against_clahe"]) == (100, 0, "worse")
    assert advice(result)["odometry"] == "clahe"
    assert document(*words, "--corner-threshold", 3)["sources"][0]["scores"]["lost"]["before"] == 0


@pytest.mark.parametrize(("level", "thickness"), [(255, 2), (190, 1)])
def test_text_and_bars_change_no_score_much(document, dive, pan, level, thickness):
    def scores(frames, name):
        return {
            key: row["before"] for key, row in document(*dive(frames, name))["sources"][0]["scores"].items()
        }

    frames = [murky(frame, 0.12) for frame in pan]
    covered = [np.pad(frame, ((40, 40), (0, 0), (0, 0))) for frame in frames]
    for frame in covered:
        cv2.putText(
            frame, "DEPTH 12.4m HDG 270", (40, 100), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (level,) * 3, thickness
        )
    plain, overlaid = scores(frames, "plain"), scores(covered, "covered")
    assert overlaid["matches"] == overlaid["keypoints"] == plain["matches"] == 0
    assert overlaid["uiqm"] == pytest.approx(plain["uiqm"], abs=0.1)
    assert overlaid["uciqe"] == pytest.approx(plain["uciqe"], abs=0.02)


def test_a_mask_keeps_the_vehicle_out_of_the_scores(document, dive, save, pan, seabed):
    frames, mask = [murky(frame, 0.12) for frame in pan[:3]], np.full((120, 160), 255, np.uint8)
    for frame in frames:
        frame[120:, :160] = seabed(3, 160, 120)
    mask[60:, :80] = 0
    words = dive(frames)
    plain, masked = (document(*words, *more) for more in ([], ["--mask", save("mask.png", mask)]))
    assert plain["sources"][0]["scores"]["tracked"]["before"] > 100
    assert masked["sources"][0]["scores"]["tracked"]["before"] == 0


@pytest.mark.parametrize("family", ["4X4_50", "6X6_250", "APRILTAG_36h11"])
def test_markers_are_counted_in_the_frames_that_have_one(document, save, pan, family):
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{family}"))
    marker = np.pad(cv2.aruco.generateImageMarker(dictionary, 7, 72), 14, constant_values=255)
    for number, frame in enumerate(frame.copy() for frame in pan[:4]):
        if number != 2:
            frame[60:160, 100:200] = marker[..., None]
        folder = save(f"{number}.png", murky(frame, 0.6)).parent
    result = document(folder, "--strength", 0)
    assert result["sources"][0]["each"]["markers"]["before"] == [100, 100, 0, 100]
    assert advice(result)["markers"] == "raw"


def test_left_to_right_matches(document, write_bag, seabed, pan):
    bag = write_bag({"/left": pan[:2], "/right": [pan[4], seabed(5, 320, 240)]})
    result = document(bag, "--stereo", "/left,/right")
    left, right = result["sources"]
    assert "stereo" not in left["scores"]
    for counts in right["each"]["stereo"].values():
        assert counts[0] > 200 > counts[1] == 0
    assert "stereo" in advice(result)


def test_a_long_recording_is_sampled_and_says_so(document, evaluate, dive, seabed):
    words = dive([seabed(0, 64, 48)] * 25)
    result = document(*words)
    each = result["sources"][0]["each"]
    assert result["sample_every"] == 2
    assert [value is not None for value in each["detail"]["after"]] == [True, False] * 12 + [True]
    assert None not in each["uiqm"]["after"] + each["keypoints"]["before"] + each["matches"]["after"][1:]
    assert each["uiqm"]["clahe"].count(None) == 12
    assert "one frame in 5" in evaluate(*words, "--sample-every", 5).stdout


def test_a_sample_has_the_scores_of_a_full_run(document, dive, seabed):
    words = dive([seabed(0, 240, 130)[:, 2 * n : 2 * n + 180] for n in range(22)], rate=30)
    full, sampled = (document(*words, "--sample-every", every)["sources"][0]["each"] for every in (1, 7))
    for key in ("tracked", "matches", "jitter"):
        assert sampled[key]["clahe"][::7] == full[key]["clahe"][::7]
    assert min(sampled["tracked"]["clahe"][14::7]) > 15


def test_amplified_noise_is_no_detail_and_lost_detail_is_counted(seabed):
    def score(measure, before, after):
        area = PictureArea(np.ones(before.shape[:2]))
        return measure.score(
            ScoredView(after, after, area, None, original=ScoredView(before, before, area, None))
        )

    noise, scene = np.random.default_rng(0).normal(0, 3, (144, 192, 3)), seabed(0, 192, 144)
    assert score(DETAIL, np.uint8(120 + noise), np.uint8((120 + 10 * noise).clip(0, 255))) == 0
    assert score(DETAIL, murky(scene, 0.12), murky(scene, 0.12)) < 5
    assert score(DETAIL, murky(scene, 0.18), scene) > 90
    burnt = scene.copy()
    burnt[:, :48, 0] = 255
    assert score(FLATTENED, scene, burnt) == pytest.approx(25, abs=1)
    assert score(FLATTENED, scene, murky(scene, 0.3)) > 99
    assert score(FLATTENED, scene, scene) == 0


@pytest.mark.parametrize(
    ("option", "why"),
    [
        (["--force"], "no --report"),
        (["--smoothing", 1], "one by one"),
        (["--corner-threshold", 5], "--fps"),
        (["--stereo-tolerance", 1], "not a ROS bag"),
        (["--fps", 30], "folder"),
    ],
)
def test_an_option_without_effect_is_refused(evaluate, save, seabed, option, why):
    error = str(evaluate(save("a.png", seabed()), *option).exception)
    assert f"{option[0]} would have no effect" in error
    assert why in error
