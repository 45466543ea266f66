"""What the diagnostics say: counts and timings, explanations of silence, and what gets logged."""

import pytest

from watermamba_ros.findings import Finding, Level, News
from watermamba_ros.health import MAX_NOTES, Health
from watermamba_ros.source import COMPRESSED_IMAGE, IMAGE, Link, explain_absence, follow, transport_remedy


def texts(health, now, remedy="the remedy"):
    return " ".join(finding.text for finding in health.report(now, remedy).findings)


def test_rates_ages_and_times():
    health = Health()
    for frame in range(300):
        health.received(frame / 30, 0.25)
        if frame % 2:
            health.published(frame / 30, 0.1 if frame % 30 == 1 else 0.01)
    findings, values = health.report(10.0, "the remedy")
    assert findings == []
    assert (values["rate_in_hz"], values["rate_out_hz"]) == ("30.0", "15.0")
    assert values["age_on_arrival_ms"] == "250.0"
    assert (values["processing_median_ms"], values["processing_p99_ms"]) == ("10.0", "100.0")
    later = health.report(20.0, None).values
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
    assert len(health.report(1, None).findings) == MAX_NOTES
    assert health.report(10, None).findings == []


def test_a_cause_is_news_once_whatever_its_figures():
    news = News()
    first, second = (Finding(Level.WARN, f"the data is {size} bytes") for size in (10, 200))
    assert news.among([first, second], 0) == [first]
    assert news.among([second], 50) == news.among([second], 100) == []
    assert news.among([second], 200) == [second]


def test_a_missing_camera_is_not_news_again_when_other_topics_appear():
    first, second = explain_absence([], ["/a"]), explain_absence([], ["/a", "/b"])
    assert News().among([first, second], 0) == [first]


def test_the_subscription_hears_every_publisher():
    reliable, best_effort = Link(IMAGE, True), Link(IMAGE, False)
    assert follow([reliable]) == reliable
    assert follow([reliable, best_effort]) == best_effort
    assert follow([Link(COMPRESSED_IMAGE, True)]).type == COMPRESSED_IMAGE
    assert follow([Link("std_msgs/msg/String", True)]) is None
    assert "publish reliable" in transport_remedy(best_effort)
    assert "publish reliable" not in transport_remedy(reliable)


def test_absence_is_explained():
    assert explain_absence([], ["/b", "/a"]).text.endswith("exist: /a, /b")
    assert "ROS_DOMAIN_ID" in explain_absence([], []).text
    assert (
        "republish" in explain_absence([Link("ffmpeg_image_transport_msgs/msg/FFMPEGPacket", True)], []).text
    )
    assert "String, not images" in explain_absence([Link("std_msgs/msg/String", True)], []).text
