"""Viewers that go wrong, in processes of their own, over real DDS."""

import os
import signal

import pytest

pytest.importorskip("rclpy")

from camera_messages import compressed, scene
from ros_rig import OK
from sensor_msgs.msg import CompressedImage
from waiting import until

from watermamba_ros.transport import for_viewer
from watermamba_tools.live.process import NodeProcess

HD = compressed(scene(1280, 720), "jpeg")  # Small on the way in, as this process has no large segment.
EYES = ("front", "down")


class Dive:
    """The node with two cameras, and a healthy viewer of each."""

    def __init__(self, rig):
        self.rig = rig
        self.node = rig.start(cameras=[f"{eye}/image_raw" for eye in EYES]).ready()
        self.cameras = [rig.camera(f"{eye}/image_raw", CompressedImage) for eye in EYES]
        self.viewers = [rig.viewer(f"{eye}/image_enhanced") for eye in EYES]
        for camera, viewer in zip(self.cameras, self.viewers, strict=True):
            camera.connect(viewer, HD)
        self.stamps = [[] for _ in EYES]

    def send(self):
        for camera, viewer, stamps in zip(self.cameras, self.viewers, self.stamps, strict=True):
            camera.send(HD)
            count = len(viewer.messages)
            stamps += viewer.stamps()[:count]
            del viewer.messages[:count]

    def flow(self, frames=8):
        """Sends until each viewer has that many more."""
        goal = [len(stamps) + frames for stamps in self.stamps]
        until(lambda: all(len(got) >= due for got, due in zip(self.stamps, goal, strict=True)), self.send)

    def other_viewer(self, eye="front"):
        """Its process, and a count of its frames."""
        log = self.rig.folder / f"{eye}.log"
        topic = self.rig.topic(f"{eye}/image_enhanced")
        process = NodeProcess(["-m", "watermamba_tools.live.viewer", topic], log)
        self.rig.callback(process.stop)

        def frames():
            return sum(map(str.isdigit, log.read_text().splitlines()))

        until(frames, self.send)
        return process, frames

    def status(self, wanted, eye="front"):
        return self.rig.status(f"{eye}/image_raw", wanted, self.send)


@pytest.fixture
def dive(rig):
    dive = Dive(rig)
    yield dive
    assert dive.node.stop() == 0
    assert "Traceback" not in dive.node.log


def suspend(dive, *processes):
    """Between frames: a process that is stopped inside Fast DDS's lock holds up its publisher for seconds."""
    dive.status(lambda status: status.level == OK)
    dive.rig.status("front/image_raw")
    for process in processes:
        os.kill(process.pid, signal.SIGSTOP)


def test_a_viewer_stuck_in_its_callback_holds_nothing_up(dive):
    process, frames = dive.other_viewer()
    os.kill(process.pid, signal.SIGUSR2)
    dive.flow()
    seen = frames()
    dive.flow(40)  # Far more frames than any queue on the way to it holds.
    assert frames() == seen


def test_the_viewers_profile_has_it_dropped_early_and_found_again(dive, monkeypatch):
    for name, value in for_viewer(os.environ).items():
        monkeypatch.setenv(name, value)
    process, frames = dive.other_viewer()
    topic = dive.rig.topic("front/image_enhanced")
    suspend(dive, process)
    until(lambda: dive.rig.ros.node.count_subscribers(topic) == 1, timeout=15)  # The default lease is 20 s.
    dive.flow()
    seen = frames()
    os.kill(process.pid, signal.SIGCONT)
    until(lambda: frames() > seen + 3, dive.send)
