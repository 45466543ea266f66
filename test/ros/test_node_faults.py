"""Starting, stopping, the lifecycle and the faults of a GPU, each with a node of its own."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

import rclpy
from camera_messages import distance, image, scene
from ros_rig import BUILD_PATIENCE, ERROR, OK, WARN
from waiting import until

from watermamba_ros.feed.images import stamp_seconds, to_frame

BGR = scene()
FRAME = image(BGR)
CAMERA, OUTPUT = "camera/image_raw", "camera/image_enhanced"


def is_raw(message):
    return np.array_equal(to_frame(message), BGR)


def test_raw_frames_pass_through_a_long_build_and_every_fault(rig):
    slow_build, fault = rig.folder / "slow_build", rig.folder / "fault"
    slow_build.touch()
    node = rig.start(faulty=True, warmup_wait=0.5)
    camera, viewer = rig.camera(CAMERA), rig.viewer(OUTPUT)

    def send():
        return camera.through(viewer, FRAME)

    assert is_raw(camera.connect(viewer, FRAME))
    building = rig.status(CAMERA, "until the model is ready: building the engine", send)
    assert (building.level, building.values["backend"]) == (WARN, "none")
    slow_build.unlink()
    node.ready()
    enhanced = to_frame(send())
    assert distance(enhanced, BGR) > 3

    # One bad frame costs nothing but itself.
    fault.touch()
    assert is_raw(send())
    fault.unlink()
    assert distance(to_frame(send()), enhanced) < 0.1
    failed = rig.status(CAMERA, "illegal memory access", send)
    assert (failed.level, failed.count("failed")) == (ERROR, 1)
    assert node.log.count("is ready on") == 1

    # A fault that stays has the model rebuilt.
    slow_build.touch()
    fault.touch()
    assert all(is_raw(send()) for _ in range(10))
    assert rig.status(CAMERA, "while the model is rebuilt", send).level == ERROR
    fault.unlink()
    slow_build.unlink()
    rig.status(CAMERA, lambda status: status.level == OK, send, BUILD_PATIENCE)
    assert distance(to_frame(send()), enhanced) < 0.1

    # If it cannot be rebuilt, the node exits to be restarted.
    (rig.folder / "broken_build").touch()
    fault.touch()
    assert until(node.process.poll, lambda: camera.send(FRAME)) == 1
    assert "cannot be rebuilt" in node.log
    assert "the device is lost" in node.log


def test_nan_a_vast_frame_and_a_flood_from_one_camera_cost_the_other_nothing(rig):
    rig.start(faulty=True, cameras="fast,slow", smoothing=60).ready()
    fast, fast_viewer = rig.camera("fast"), rig.viewer("fast_enhanced")
    slow, slow_viewer = rig.camera("slow"), rig.viewer("slow_enhanced")
    fast.connect(fast_viewer, FRAME)
    enhanced = to_frame(slow.connect(slow_viewer, FRAME))
    slow.through(slow_viewer, FRAME)

    (rig.folder / "nan").touch()
    assert is_raw(slow.through(slow_viewer, FRAME))
    (rig.folder / "nan").unlink()
    assert distance(to_frame(slow.through(slow_viewer, FRAME)), enhanced) < 0.1
    assert rig.status("slow", "not finite").level == ERROR

    fast.send({**FRAME, "width": 60_000, "height": 60_000, "step": 180_000})
    assert rig.status("fast", "60000 x 60000").count("rejected") == 1

    (rig.folder / "slow").touch()
    for _ in range(5):
        fast.send(FRAME)
        stamp = stamp_seconds(slow.send(FRAME))
        until(lambda stamp=stamp: stamp in slow_viewer.stamps(), lambda: fast.send(FRAME), period=0.005)
    rig.status("fast", lambda status: status.count("dropped") > 5)


def test_autostart_waits_for_the_model_and_a_hung_frame_ends_the_node(rig):
    node = rig.start(faulty=True, warmup_wait=BUILD_PATIENCE, stall_timeout=3600)
    camera, viewer = rig.camera(CAMERA), rig.viewer(OUTPUT)
    until(lambda: viewer.messages, lambda: camera.send(FRAME), BUILD_PATIENCE)
    assert not is_raw(viewer.messages[0])
    (rig.folder / "hang").touch()
    stalled = rig.status(CAMERA, "Stalled", lambda: camera.send(FRAME))
    assert stalled.level == ERROR
    assert stalled.count("dropped") > 5
    assert node.set("stall_timeout", 1) == ""
    assert until(node.process.poll) == 1
    assert "stall_timeout" in node.log


def test_a_lifecycle_manager_drives_it_and_sigterm_stops_it_in_mid_build(rig):
    (rig.folder / "slow_build").touch()
    remaps = ["-r", f"{CAMERA}:=front/image_raw", "-r", "front/image_enhanced:=pilot"]
    node = rig.start(
        *remaps, faulty=True, autostart=False, model="missing.safetensors", use_sim_time=True, warmup_wait=9
    )
    camera, viewer = rig.camera("front/image_raw"), rig.viewer("pilot/compressed")
    assert node.state() == "unconfigured"
    assert not node.change("configure")
    assert node.set("model", "fast") == ""
    for _ in range(2):
        assert node.change("configure")
        assert camera.publisher.get_subscription_count() == 0
        assert node.change("activate")
        camera.connect(viewer, FRAME)
        assert node.change("deactivate")
        until(lambda: camera.publisher.get_subscription_count() == 0)
        assert node.change("cleanup")
    assert node.change("configure")
    rig.status("front/image_raw")  # Simulated time has not started, and reports come all the same.
    until(lambda: "warmup_wait has no effect: autostart is false" in node.log)
    held = [str(link.resolve()) for link in Path(f"/proc/{node.process.pid}/fd").iterdir()]
    locks = [Path(name) for name in held if re.fullmatch(r"/dev/shm/fast\w+_[0-9a-f]{16}_el", name)]
    assert locks or "fastrtps" not in rclpy.get_rmw_implementation_identifier()
    assert node.stop(signal.SIGTERM) == 0
    assert not any(lock.exists() for lock in locks), "its shared memory was left behind"
    assert "Traceback" not in node.log


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "/nowhere/reef.safetensors"}, "/nowhere/reef.safetensors"),
        ({"mask": "/nowhere/gripper.png"}, "/nowhere/gripper.png"),
        ({"backend": "cuda"}, "backend must be one of"),
        ({"strength": 7.0}, "strength"),
        ({"cameras": "a/image_raw,a/image_raw/compressed"}, "a/image_enhanced would be used twice"),
        ({"cameras": "front camera"}, "'front camera' is not a topic"),
    ],
)
def test_a_bad_setup_fails_at_start_with_the_cause(rig, parameters, message):
    node = rig.start(**parameters)
    assert until(node.process.poll) == 2
    assert message in node.log
    assert "Traceback" not in node.log


def test_a_parameters_file_that_does_not_parse_is_a_bad_setup(rig):
    (rig.folder / "dive.yaml").write_text("strength: 0.5\n")
    node = rig.start("--params-file", rig.folder / "dive.yaml")
    assert until(node.process.poll) == 2
    assert "dive.yaml" in node.log
    assert "Traceback" not in node.log


def test_a_named_back_end_that_is_missing_says_what_to_install(rig, monkeypatch):
    (rig.folder / "tensorrt.py").write_text("raise ModuleNotFoundError(name='tensorrt')")
    monkeypatch.setenv("PYTHONPATH", str(rig.folder), prepend=":")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    node = rig.start(backend="tensorrt")
    assert until(node.process.poll, timeout=BUILD_PATIENCE) == 2
    assert "install" in node.log.partition("The model cannot start")[2].lower()
    assert "Traceback" not in node.log
