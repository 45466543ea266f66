"""The node, `enhance` and `evaluate` give one camera the same pixels, as they all use the feed."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

from camera_messages import distance, image, scene
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.rosbag2 import Reader, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Image
from typer.testing import CliRunner
from waiting import until

from watermamba import Enhancer
from watermamba_ros.feed.images import to_frame
from watermamba_ros.feed.messages import IMAGE
from watermamba_tools.cli import app
from watermamba_tools.evaluation.track import Track
from watermamba_tools.live import peers

ROCKS = np.random.default_rng(0).integers(0, 40, (6, 8, 1), np.uint8).repeat(8, 0).repeat(8, 1)
SHIMMER = [scene(tint=(1.0, 0.8, 0.3)) + ROCKS, scene(tint=(0.92, 0.86, 0.3)) + ROCKS] * 4
TWELVE_BITS = [
    {**image(bgr, "bgr16"), "data": np.rint(bgr * (4095 / 255)).astype("<u2").tobytes()} for bgr in SHIMMER
]
TIMES = [100 + index / 16 for index in range(len(SHIMMER))]


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--threads", "1"], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_a_bag_with_no_stamps_gives_what_the_node_gave_with_them(rig, tmp_path, monkeypatch):
    # Simulated time stands still, so the node goes by the stamps however slowly they are sent.
    node = rig.start(use_sim_time=True, enabled=False).ready()
    camera, viewer = rig.camera("camera/image_raw"), rig.viewer("camera/image_enhanced")
    until(camera.publisher.get_subscription_count)
    until(lambda: viewer.messages, lambda: camera.send(image(SHIMMER[0]), 1))
    camera.through(viewer, image(SHIMMER[0]), 2)
    assert node.set("enabled", True) == ""
    live = np.array(
        [to_frame(camera.through(viewer, *frame)) for frame in zip(TWELVE_BITS, TIMES, strict=True)]
    )

    with Writer(tmp_path / "dive", version=8) as bag:
        topic = bag.add_connection("/camera/image_raw", IMAGE, typestore=get_typestore(Stores.ROS2_HUMBLE))
        for fields, time in zip(TWELVE_BITS, TIMES, strict=True):
            bag.write(topic, round(time * 1e9), serialize_message(peers.message(fields)))
    run("enhance", tmp_path / "dive", tmp_path / "enhanced")
    with Reader(tmp_path / "enhanced") as bag:
        stored = [data for topic, _, data in bag.messages() if topic.topic == "/camera/image_enhanced"]

    scored, add = [], Track.add
    monkeypatch.setattr(Track, "add", lambda *given: (scored.append(given[-1][-1]), add(*given)))
    run("evaluate", tmp_path / "dive")

    assert np.array_equal([to_frame(deserialize_message(bytes(data), Image)) for data in stored], live)
    assert np.array_equal(scored, live)
    stream = Enhancer(threads=1).stream()
    smoothed = np.array([stream(bgr, time) for bgr, time in zip(SHIMMER, TIMES, strict=True)])
    stream.reset()
    assert distance(live, smoothed) < 0.5
    assert distance(smoothed[-1], stream(SHIMMER[-1], 0)) > 0.1  # So the stamps do matter to these pixels.
