from pathlib import Path
from types import SimpleNamespace

import pytest

pytest.importorskip("rclpy")

from camera_messages import image, scene
from waiting import until

from watermamba_ros import participants, shared_memory
from watermamba_ros.participants import Participants


def segments():
    """Fast DDS's, that this process has created."""
    links = (link.resolve().name for link in Path("/proc/self/fd").iterdir())
    return {name for name in links if name.endswith("_el") and "port" not in name}


def test_a_publisher_is_like_the_original_and_reaches_its_subscribers(rig, ros):
    camera, viewer = rig.camera("a", reliable=False), rig.viewer("a", reliable=False)
    original = camera.publisher
    with Participants(ros.node).publisher(original) as camera.publisher:
        assert camera.publisher.qos_profile == original.qos_profile
        assert camera.connect(viewer, image(scene())).encoding == "bgr8"
    until(lambda: ros.node.count_publishers(rig.topic("a")) == 1)


@pytest.mark.parametrize(("fresh", "count"), [(600, 1), (0, 2)])
def test_only_a_fresh_participant_is_shared_and_none_leaves_its_segment(rig, ros, monkeypatch, fresh, count):
    monkeypatch.setattr(participants, "FRESH", fresh)
    source, before = Participants(ros.node), segments()
    with source.publisher(rig.camera("a").publisher), source.publisher(rig.camera("b").publisher):
        assert len(segments() - before) == count
    assert segments() == before


def test_none_starts_without_room_for_its_segment(rig, ros, monkeypatch):
    usage = SimpleNamespace(free=shared_memory.TABLES)
    monkeypatch.setattr(shared_memory.shutil, "disk_usage", lambda path: usage)
    opening = Participants(ros.node).publisher(rig.camera("a").publisher)
    with pytest.raises(RuntimeError, match="has 8 MiB free"), opening:
        pass
