"""What the diagnostics say: counts and timings, explanations of silence, and what gets logged."""

import pytest

from watermamba_ros.health import MAX_NOTES, Health
from watermamba_ros.notices import Notice, RepeatFilter, Severity
from watermamba_ros.publishers import explain_absence


def texts(health, now, remedy="the remedy"):
    return " ".join(map(str, health.notices(now, remedy)))


def test_rates_ages_and_times():
    health = Health()
    for frame in range(300):
        health.received(frame / 30, 0.25)
        if frame % 2:
            health.published(frame / 30, 0.1 if frame % 30 == 1 else 0.01)
    values = health.values(10.0)
    assert texts(health, 10.0) == ""
    assert (values["rate_in_hz"], values["rate_out_hz"]) == ("30.0", "15.0")
    assert values["age_on_arrival_ms"] == "250.0"
    assert (values["processing_median_ms"], values["processing_p99_ms"]) == ("10.0", "100.0")
    later = health.values(20.0)
    assert (later["rate_in_hz"], later["processing_p99_ms"], later["frames_received"]) == (
        "0.0",
        "unknown",
        "300",
    )


def test_silence_and_loss_name_the_remedy_only_while_frames_are_expected():
    health = Health()
    health.expect(100)
    assert texts(health, 101) == texts(health, 110, remedy=None) == ""
    assert "lost in transport: the remedy" in texts(health, 110)
    health.received(110, None)
    health.lost(110, 40)
    assert texts(health, 110) == "40 frames were lost in transport in 5 s: the remedy"


@pytest.mark.parametrize(("unpaired", "warning"), [(2, ""), (70, "70% of the frames have no stereo partner")])
def test_the_share_of_unpaired_frames_is_told(unpaired, warning):
    health = Health()
    for frame in range(100):
        health.received(frame / 30, None)
        if frame < unpaired:
            health.unpaired(frame / 30)
    assert texts(health, 3.4).partition(" and ")[0] == warning


def test_faults_fade_and_cannot_pile_up():
    health = Health()
    for index in range(100):
        health.rejected(0, f"unknown encoding x{index}")
    assert len(health.notices(1, None)) == MAX_NOTES
    assert health.notices(10, None) == []


def test_a_cause_is_logged_once_whatever_its_figures():
    log = RepeatFilter()
    first, second = (Notice(Severity.WARN, f"the data is {size} bytes") for size in (10, 200))
    assert log.new_among([first, second], 0) == [first]
    assert log.new_among([second], 50) == log.new_among([second], 100) == []
    assert log.new_among([second], 200) == [second]


def test_a_missing_camera_is_not_logged_again_when_other_topics_appear():
    first, second = explain_absence([], ["/a"]), explain_absence([], ["/a", "/b"])
    assert RepeatFilter().new_among([first, second], 0) == [first]


@pytest.mark.parametrize(("seconds", "warning"), [(0.1, ""), (0.2, "Frames come out 6 frames late")])
def test_a_lag_that_breaks_matching_with_camera_info_is_told(seconds, warning):
    health = Health()
    for frame in range(60):
        health.received(frame / 30, None)
        health.published(frame / 30, seconds)
    assert texts(health, 2).partition(".")[0] == warning
