"""The parts that need no running node."""

import os
from itertools import count
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from watermamba_tools.live import loopback, takes
from watermamba_tools.live.ledger import Deliveries, Ledger
from watermamba_tools.live.side_by_side import MAX_SIDE, side_by_side
from watermamba_tools.live.simulated import SimulatedCamera
from watermamba_tools.media import Shot

PIXEL = np.zeros((1, 1, 3), np.uint8)


def test_the_rig_drops_every_setting_that_reaches_other_computers(tmp_path, monkeypatch):
    pytest.importorskip("rclpy")
    outward = ["ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_DOMAIN_ID"]
    outward += ["FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "RMW_IMPLEMENTATION"]
    monkeypatch.setattr(os, "environ", dict.fromkeys(outward, "the user's"))
    loopback.confine_this_process(tmp_path)
    variables = os.environ | loopback.large_segments(tmp_path)
    assert "the user's" not in variables.values()
    assert variables["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    (profile,) = (value for name, value in variables.items() if name.endswith("PROFILES_FILE"))
    assert [kind.text for kind in ElementTree.parse(profile).findall(".//{*}type")] == ["SHM"]


def test_deliveries_count_each_frame_once_and_leave_out_the_pauses():
    deliveries = Deliveries()
    for start in (0, 100):
        ledger = Ledger({number: start + number / 10 for number in range(5)})
        for number, after in ((0, 0.02), (2, 0.02), (2, 0.5), (4, 0.02), (77, 0.02)):
            ledger.arrive(number, start + number / 10 + after)
        deliveries.add(ledger)
    assert deliveries.summary() == "6 of 10 frames (60.0%)"
    assert list(deliveries.delays_ms) == pytest.approx([20] * 6)
    assert (deliveries.rate_in.hertz, deliveries.rate_out.hertz) == pytest.approx((10, 5))


@given(st.lists(st.floats(-1e10, 1e10) | st.floats(0, 2), min_size=2))
def test_stamps_always_advance_and_never_by_long(times):
    stamps = [stamp for stamp, _ in takes.stamped((Shot("a", "", at, PIXEL) for at in times), 7)]
    assert len(stamps) == len(times) and stamps[0] == 7
    assert all(0 < step <= 10**9 for step in np.diff(stamps))


def test_the_first_camera_keeps_its_pace_through_a_jump():
    times = [("a", 5), ("b", 5.01), ("a", 5.1), ("a", 900), ("b", 0), ("a", 900.25)]
    played = takes.stamped((Shot(source, "", at, PIXEL) for source, at in times), 0)
    assert [stamp / 1e9 for stamp, _ in played] == pytest.approx([0, 0.1, 0.2, 0.45])


def test_an_endless_recording_is_read_one_take_at_a_time():
    frames = ((number, np.broadcast_to(PIXEL, (720, 1280, 3))) for number in count())
    first, second = ([stamp for stamp, _ in takes.next_take(frames)] for _ in range(2))
    assert first + second == list(range(2 * 91))


@given(st.integers(1, 2000), st.integers(1, 300), st.booleans(), st.sampled_from([(), (3,)]))
def test_any_frame_goes_side_by_side_untouched(long, short, tall, channels):
    shape = ((long, short) if tall else (short, long)) + channels
    raw, enhanced = np.full(shape, 60, np.uint8), np.full(shape, 180, np.uint8)
    left, right = np.hsplit(side_by_side(raw, enhanced), 2)
    assert max(left.shape[:2]) == min(max(long, short), MAX_SIDE) and left.shape[2] == 3
    assert left.mean() < right.mean()
    assert (raw == 60).all() and (enhanced == 180).all()


def test_the_simulated_water_takes_red_and_contrast_with_distance_and_turns_to_noisy_murk():
    camera = SimulatedCamera()
    frame = camera.frame(0).astype(float)
    near, far = frame[-120:].reshape(-1, 3), frame[130:170].reshape(-1, 3)
    red_shares = [pixels[:, 2].mean() / pixels[:, 1].mean() for pixels in (near, far)]
    assert 0.9 > red_shares[0] > 1.3 * red_shares[1]
    assert near.std(0).mean() > 2 * far.std(0).mean()
    step, leap = (np.abs(camera.frame(time) - frame).mean() for time in (1 / 30, 1.4))
    assert 0 < 2 * step < leap

    murk, next_murk = (camera.frame(time).astype(float) for time in (6, 6 + 1 / 30))
    assert murk[-120:].reshape(-1, 3).std(0).mean() < near.std(0).mean() / 2
    assert 2.5 < (next_murk - murk)[:60].std() / np.sqrt(2) < 3.5  # Fresh noise, in open water.
