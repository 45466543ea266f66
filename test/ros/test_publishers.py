import pytest

pytest.importorskip("rclpy")

from watermamba_ros import publishers
from watermamba_ros.feed.messages import COMPRESSED_IMAGE, FFMPEG_PACKET, IMAGE
from watermamba_ros.publishers import Endpoint, explain_absence, suited_to, transport_remedy

TEXT = Endpoint("std_msgs/msg/String")


def test_the_subscription_hears_every_publisher_of_the_newest_type():
    reliable, best_effort, latched = Endpoint(IMAGE), Endpoint(IMAGE, False), Endpoint(IMAGE, latched=True)
    assert suited_to([latched]) == latched
    assert suited_to([reliable, latched]) == reliable
    assert suited_to([best_effort, reliable]) == best_effort
    assert suited_to([best_effort, Endpoint(COMPRESSED_IMAGE), TEXT]) == Endpoint(COMPRESSED_IMAGE)
    assert suited_to([TEXT]) is None
    assert "publish reliable" in transport_remedy(best_effort)
    assert "publish reliable" not in transport_remedy(reliable)


def test_absence_is_explained(monkeypatch):
    assert explain_absence([], ["/b", "/a"]).advice.endswith("exist: /a, /b")
    assert "ROS_DOMAIN_ID" in explain_absence([], []).advice
    assert "String, not images" in explain_absence([TEXT], []).problem
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    monkeypatch.setattr(publishers, "message_class", lambda kind: None)
    assert suited_to([Endpoint(FFMPEG_PACKET)]) is None
    assert "ros-jazzy-ffmpeg-image-transport-msgs" in explain_absence([Endpoint(FFMPEG_PACKET)], []).advice
