"""H.264 and H.265 into the node and out of it, over real DDS, with real type support for each wrapper."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

import cv2
from camera_messages import distance, image, packets, pan
from ros_rig import WARN
from waiting import until

from watermamba_ros.feed import messages
from watermamba_ros.feed.images import stamp_seconds, to_frame
from watermamba_ros.output import header_of
from watermamba_ros.publishers import message_class
from watermamba_tools.live import peers

FRAMES = pan(30)
CAMERAS = ["a/image_raw/ffmpeg", "b/stream", "c/image_compressed", "d/image", "e/image_raw"]
CLEAN = 3.5


@pytest.fixture(scope="module")
def rig(ros, tmp_path_factory):
    with ros.rig(tmp_path_factory.mktemp("video")) as rig:
        yield rig


@pytest.fixture(scope="module", autouse=True)
def node(rig):
    with pytest.MonkeyPatch.context() as patch:
        if not (find_spec("foxglove_msgs") and find_spec("ffmpeg_image_transport_msgs")):
            if not shutil.which("g++"):
                pytest.skip("needs both message packages, or g++ to build them")
            folder = rig.folder / "packages"
            subprocess.run([sys.executable, Path(__file__).with_name("type_support.py"), folder], check=True)
            patch.syspath_prepend(folder)
            patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
            message_class.cache_clear()
        node = rig.start(cameras=CAMERAS, strength=0.0).ready()
        yield node
    assert node.stop() == 0
    assert "Traceback" not in node.log


class Link:
    """A camera of any type of message, and a viewer of its raw output."""

    def __init__(self, rig, topic, kind, output):
        self.rig, self.topic, self.kind = rig, topic, kind
        self.publisher = rig.camera(topic, message_class(kind)).publisher
        self.viewer = rig.viewer(output)
        rig.status(topic, lambda status: status.values["input"].startswith(kind.rpartition("/")[2] + ","))
        until(self.publisher.get_subscription_count)

    def send(self, fields, number):
        message = peers.message(fields, message_class(self.kind))
        header = getattr(message, "header", message)
        stamp = header.stamp if hasattr(message, "header") else message.timestamp
        header.frame_id, stamp.sec, stamp.nanosec = "optical", 1, number * 10**7
        self.publisher.publish(message)

    def shown(self, last):
        """The frames that came out by their numbers, once the one numbered `last` has."""
        until(lambda: any(each.header.stamp.nanosec == last * 10**7 for each in self.viewer.messages))
        return {each.header.stamp.nanosec // 10**7: to_frame(each) for each in self.viewer.messages}


@pytest.mark.parametrize(
    ("topic", "output", "kind", "encoder", "label"),
    [
        (
            CAMERAS[0],
            "a/image_enhanced",
            messages.FFMPEG_PACKET,
            "libx265",
            {"encoding": "hevc;yuv420p;bgr8;bgr8"},
        ),
        (CAMERAS[1], "b/stream_enhanced", messages.FOXGLOVE_VIDEO, "libx264", {"format": "h264"}),
        (CAMERAS[2], "c/image_compressed_enhanced", messages.COMPRESSED_IMAGE, "libx264", {"format": "h264"}),
    ],
    ids=["ffmpeg", "foxglove", "isaac"],
)
def test_it_joins_a_video_late_and_outlasts_a_loss(rig, topic, output, kind, encoder, label):
    link, sent = Link(rig, topic, kind, output), packets(FRAMES, encoder)

    def send(start, stop):
        for number, data in sent[start:stop]:
            link.send({**label, "data": data}, number)

    send(3, 8)
    assert rig.status(topic, "Waiting for a keyframe").level == WARN
    send(8, 14)
    link.shown(13)
    send(15, 30)
    shown = link.shown(29)
    assert set(shown) <= {*range(10, 14), *range(20, 30)}
    assert max(distance(frame, FRAMES[number]) for number, frame in shown.items()) < CLEAN
    assert {each.header.frame_id for each in link.viewer.messages} == {"optical"}


def test_foxgloves_images_are_cameras_too(rig):
    link, fields = (
        Link(rig, "d/image", messages.FOXGLOVE_RAW_IMAGE, "d/image_enhanced"),
        image(FRAMES[0], "rgb8"),
    )
    del fields["is_bigendian"]
    link.send(fields, 7)
    assert np.array_equal(link.shown(7)[7], FRAMES[0])


def played(folder, received):
    """As OpenCV's own build of FFmpeg decodes them."""
    (folder / "out.h264").write_bytes(b"".join(bytes(each.data) for each in received))
    video = cv2.VideoCapture(str(folder / "out.h264"))
    return [video.read()[1] for _ in received]


def test_both_wrappers_carry_one_stream_which_a_new_listener_can_play_at_once(rig, node):
    camera = rig.camera("e/image_raw")
    ffmpeg = rig.viewer("e/image_enhanced/ffmpeg", kind=message_class(messages.FFMPEG_PACKET))
    camera.connect(ffmpeg, image(FRAMES[0]))
    assert not camera.through(ffmpeg, image(FRAMES[0]), 1).is_bigendian
    foxglove = rig.viewer("e/image_enhanced/foxglove", kind=message_class(messages.FOXGLOVE_VIDEO))
    until(lambda: foxglove.messages, lambda: camera.through(ffmpeg, image(FRAMES[0])))
    sent = [camera.through(ffmpeg, image(frame)) for frame in FRAMES[:9]]
    until(lambda: stamp_seconds(foxglove.messages[-1]) == stamp_seconds(sent[-1]))
    assert [(header_of(each), each.data) for each in foxglove.messages[-9:]] == [
        (m.header, m.data) for m in sent
    ]
    assert np.all(np.diff([each.pts for each in ffmpeg.messages]) == 1)
    assert (ffmpeg.messages[0].flags, sent[0].encoding, foxglove.messages[0].format) == (1, "libx264", "h264")
    assert distance(np.array(played(rig.folder, foxglove.messages)[-9:]), np.array(FRAMES[:9])) < CLEAN

    assert node.set("tether_width", 80) == ""
    narrow = camera.through(ffmpeg, image(FRAMES[0]))
    assert (narrow.width, narrow.height, narrow.flags) == (80, 48, 1)
    assert node.set("video_bitrate", 50_000) == ""
    assert len(camera.through(ffmpeg, image(FRAMES[0])).data) < len(narrow.data)
