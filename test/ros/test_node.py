"""One running node with several cameras, over real DDS."""

import re
import time

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from camera_messages import compressed, distance, image, samples, scene
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from ros_rig import ERROR, OK, WARN
from sensor_msgs.msg import CompressedImage, Image
from waiting import until

from watermamba import Enhancer, weights
from watermamba.frames import to_8bit
from watermamba_ros.feed.images import stamp_seconds, to_frame
from watermamba_ros.settings import RULES
from watermamba_tools.live import peers
from watermamba_tools.live.process import NodeProcess

BGR = scene()
FRAME = image(BGR)
GREEN = scene(tint=(0.4, 1.0, 0.2))
CAMERAS = [
    "main",
    "other",
    "late",
    "broken",
    "deep",
    "shallow",
    "lazy",
    "silent",
    "absent",
    "lossy",
    "latched",
]
CAMERAS += ["reborn", "gentle", "masked"]


@pytest.fixture(scope="module")
def rig(ros, tmp_path_factory):
    with ros.rig(tmp_path_factory.mktemp("node")) as rig:
        yield rig


@pytest.fixture(scope="module", autouse=True)
def node(rig):
    file = rig.folder / "parameters.yaml"
    cv2.imwrite(str(rig.folder / "mask.png"), np.tile(np.uint8([0] * 8 + [255] * 24), (24, 1)))
    file.write_text(
        "/**:\n  ros__parameters:\n    overrides:\n"
        f"      {rig.topic('deep/image_raw')}: {{encoding: mono16}}\n"
        "      deep/image_raw: {bit_depth: 14, jpeg_quality: 9}\n"
        f"      masked/image_raw: {{mask: {rig.folder / 'mask.png'}}}\n"
        "      nowhere/image_raw: {strength: 0.5}\n"
        "    strenght: 0.5\n"
    )
    node = rig.start(
        "--params-file",
        file,
        cameras=[f"{name}/image_raw" for name in CAMERAS],
        smoothing=0.0,
        stereo=["left/image_raw", "right/image_raw"],
        **{
            f"qos_overrides.{rig.topic('lazy/image_enhanced')}.publisher.reliability": "best_effort",
        },
    ).ready()
    yield node
    assert node.stop() == 0
    assert "Traceback" not in node.log


@pytest.fixture(scope="module")
def enhancer():
    return Enhancer(threads=1)


def connected(rig, name, fields=FRAME):
    camera, viewer = rig.camera(f"{name}/image_raw"), rig.viewer(f"{name}/image_enhanced")
    camera.connect(viewer, fields)
    return camera, viewer


@pytest.fixture(scope="module")
def main(rig):
    return connected(rig, "main")


def show(link, fields, stamp=0.0):
    """The frame that comes out."""
    camera, viewer = link
    return to_frame(camera.through(viewer, fields, stamp))


@pytest.fixture
def setting(node):
    """Sets live parameters for one test."""
    changed = set()

    def change(name, value):
        changed.add(name)
        assert node.set(name, value) == ""

    yield change
    for name in changed:
        node.set(name, 0.0 if name == "smoothing" else RULES[name].default)


def test_it_activates_itself_and_publishes_the_enhancers_pixels_with_the_header(node, main, enhancer):
    camera, viewer = main
    output = camera.through(viewer, FRAME, stamp=12.5)
    assert node.state() == "active"
    assert (output.header.frame_id, stamp_seconds(output), output.encoding) == ("optical", 12.5, "bgr8")
    assert distance(to_frame(output), enhancer(BGR)) < 0.1
    assert distance(to_frame(output), BGR) > 3


def test_encoding_and_size_may_change_from_frame_to_frame(main, enhancer):
    for index, encoding in enumerate(["rgb8", "bayer_grbg16", "mono8", "yuyv", "nv21", "rgba16", "bgr8"]):
        bgr = scene(64 + 10 * index, 48 + 2 * index)
        fields = image(bgr, encoding, padding=6)
        given = to_frame(peers.message(fields))  # Enhancing would magnify what the encoding has lost.
        assert distance(to_8bit(given), samples(bgr, "mono8") if encoding == "mono8" else bgr) < 4, encoding
        assert distance(show(main, fields), to_8bit(enhancer(given))) < 0.5, encoding


def test_strength_and_enabled_change_live(main, setting):
    full = show(main, FRAME)
    setting("strength", 0.5)
    assert distance(show(main, FRAME), (full.astype(float) + BGR) / 2) < 1.5
    setting("strength", 0)
    assert np.array_equal(show(main, image(BGR, "rgb16")), BGR)
    setting("strength", 1)
    setting("enabled", False)
    assert np.array_equal(show(main, FRAME), BGR)


def test_each_camera_has_its_own_smoothing_which_changes_live(rig, main, setting):
    other = connected(rig, "other")
    near = scene(tint=(0.94, 0.84, 0.3))  # Too like BGR to be taken for a cut.
    alone = show(main, image(near))
    show(main, FRAME)
    setting("smoothing", 60.0)
    show(other, image(GREEN))  # On a shared stream, this cut would end the smoothing.
    assert not np.array_equal(show(main, image(near)), alone)
    setting("smoothing", 0.0)
    assert np.array_equal(show(main, image(near), 1.2), alone)


def test_parameters_are_described_and_bad_values_refused(node):
    request = DescribeParameters.Request(names=list(RULES))
    described = {d.name: d for d in node.call(DescribeParameters, "describe_parameters", request).descriptors}
    assert all(described[name].description for name in RULES)
    assert described["strength"].floating_point_range[0].to_value == 1.0
    assert "1.0" in node.set("strength", 2.0)
    assert "from 0.0 to 1.0" in node.set("strength", 2)
    assert "one of" in node.set("encoding", "rgb")
    assert "unconfigured" in node.set("backend", "torch")


def test_a_camera_may_start_late_and_restart_with_another_qos_or_type(rig, node):
    viewer = rig.viewer("late/image_enhanced")
    for options, fields, link in [
        ({"reliable": False}, FRAME, "Image, best effort"),
        ({}, FRAME, "Image, reliable"),
        ({"kind": CompressedImage}, compressed(BGR, "jpeg"), "CompressedImage, reliable"),
    ]:
        with rig.camera("late/image_raw", **options) as camera:
            rig.status("late/image_raw", lambda status, link=link: status.values["input"] == link)
            assert to_frame(camera.connect(viewer, fields)).shape == BGR.shape


KILLED_CAMERA = """
import sys, time, rclpy
from sensor_msgs.msg import Image
rclpy.init()
publisher = (node := rclpy.create_node("killed")).create_publisher(Image, sys.argv[1], 1)
time.sleep(600)
"""


def test_a_killed_camera_may_return_as_another_type_while_dds_still_lists_it(rig, ros):
    topic, viewer = rig.topic("reborn/image_raw"), rig.viewer("reborn/image_enhanced")
    killed = NodeProcess(["-c", KILLED_CAMERA, topic], rig.folder / "killed.log")
    rig.callback(killed.stop)
    rig.status("reborn/image_raw", lambda status: status.values["input"] == "Image, reliable")
    until(lambda: ros.node.count_publishers(topic))
    killed.process.kill()
    rig.camera("reborn/image_raw", CompressedImage).connect(viewer, compressed(BGR, "jpeg"))
    assert ros.node.count_publishers(topic) == 2


def test_a_latched_frame_is_heard(rig, ros):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    ros.node.create_publisher(Image, rig.topic("latched/image_raw"), latched).publish(peers.message(FRAME))
    viewer = rig.viewer("latched/image_enhanced")
    assert distance(to_frame(until(lambda: viewer.messages)[0]), BGR) > 3


def test_settings_that_have_no_effect_are_named_once(rig, node, main, setting):
    setting("bit_depth", 12)
    until(lambda: "bit_depth has no effect" in node.log, lambda: show(main, FRAME))
    rig.status("main/image_raw", meanwhile=lambda: show(main, FRAME))
    assert set(re.findall(r"(\S+) has no effect", node.log)) == {
        "strenght",
        "overrides.deep/image_raw.jpeg_quality",
        "overrides.nowhere/image_raw.strength",
        "bit_depth",
    }
    assert node.log.count(" has no effect") == 4
    assert "the nearest is strength" in node.log


def test_one_camera_may_have_its_own_strength_which_changes_live(rig, node, main):
    gentle, name = connected(rig, "gentle"), f"overrides.{rig.topic('gentle/image_raw')}.strength"
    assert node.set(name, 0.5) == ""
    assert distance(show(gentle, FRAME), (show(main, FRAME).astype(float) + BGR) / 2) < 1.5
    assert "from 0.0 to 1.0" in node.set(name, 2.0)


def test_one_camera_may_have_a_mask_and_one_that_does_not_fit_blinds_nobody(rig, node):
    masked, square = connected(rig, "masked"), scene(48, 48)
    frame = show(masked, FRAME)
    assert np.array_equal(frame[:, :16], BGR[:, :16])
    assert distance(frame[:, 16:], BGR[:, 16:]) > 3
    assert "unconfigured" in node.set(f"overrides.{rig.topic('masked/image_raw')}.mask", "other.png")
    assert np.array_equal(show(masked, image(square)), square)
    assert rig.status("masked/image_raw", "the mask").level == ERROR


def test_denoise_changes_live(main, setting, enhancer):
    noisy = scene(256, 192) // 2 + np.random.default_rng(0).integers(0, 12, (192, 256, 3), np.uint8)
    quiet = show(main, image(noisy))
    setting("denoise", 0)
    assert (
        distance(show(main, image(noisy)), enhancer(noisy, denoise=0))
        < 0.1
        < distance(quiet, enhancer(noisy, denoise=0))
    )


def test_the_log_says_who_may_use_the_weights(node):
    assert weights.describe(weights.locate("fast")).terms in node.log


def test_broken_frames_are_counted_and_each_cause_logged_once(rig, node):
    link = camera, _ = connected(rig, "broken")
    broken = [{**FRAME, "data": bytes(size)} for size in (10, 20)] + [{**FRAME, "encoding": "32FC1"}]
    for count, fields in enumerate(broken, 1):
        camera.send(fields)
        status = rig.status("broken/image_raw", lambda status, count=count: status.count("rejected") == count)
    assert status.level == WARN
    assert "depth image" in status.message
    assert show(link, FRAME).shape == BGR.shape
    rig.status("broken/image_raw", "depth image", lambda: camera.send(broken[2]))
    assert node.log.count("the data is") == node.log.count("depth image") == 1


def test_bit_depth_is_learnt_and_can_be_set_for_one_camera(rig, setting):
    grey = samples(BGR, "mono8")
    twelve_bits = {**image(BGR, "mono16"), "data": np.rint(grey * (4095 / 255)).astype("<u2").tobytes()}
    setting("strength", 0)
    deep, shallow = connected(rig, "deep", twelve_bits), connected(rig, "shallow", twelve_bits)
    assert distance(show(deep, {**twelve_bits, "encoding": "16UC1"}), grey / 4) < 1
    assert np.array_equal(show(shallow, twelve_bits), grey)


def test_diagnostics_tell_age_from_processing_time(rig, main, enhancer):
    camera, _ = main
    status = rig.status(
        "main/image_raw",
        lambda status: status.level == OK and 2000 <= float(status.values["age_on_arrival_ms"]) < 3000,
        lambda: camera.send(FRAME, time.time() - 2),
    )
    assert (status.name, status.hardware_id) == (f"watermamba: {rig.topic('main/image_raw')}", "optical")
    assert (status.message, status.values["backend"]) == ("Enhancing", enhancer.backend)
    assert float(status.values["rate_in_hz"]) > 0 < float(status.values["rate_out_hz"])
    assert 0 < float(status.values["processing_median_ms"]) <= float(status.values["processing_p99_ms"])


def test_a_burst_ends_on_the_newest_frame_and_none_comes_twice(rig, main):
    camera, viewer = main
    show(main, FRAME)
    before = rig.status("main/image_raw")
    viewer.messages.clear()
    for index in range(1, 40):
        camera.send(FRAME, index)
    show(main, FRAME, 40)
    stamps = viewer.stamps()
    assert stamps == sorted(set(stamps))
    after = rig.status(
        "main/image_raw", lambda s: s.count("published") == before.count("published") + len(stamps)
    )
    assert after.count("received") == after.count("published") + after.count("dropped")


def test_outputs_are_made_only_for_listeners_and_take_qos_overrides(rig, ros, setting):
    camera = rig.camera("lazy/image_raw")
    status = rig.status("lazy/image_raw", "Idle", lambda: camera.send(FRAME))
    assert status.count("received") == camera.publisher.get_subscription_count() == 0
    offers = [
        ros.node.get_publishers_info_by_topic(rig.topic(name))[0].qos_profile.reliability
        for name in ("lazy/image_enhanced", "lazy/image_enhanced/compressed")
    ]
    assert offers == [ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE]
    with rig.viewer("lazy/image_enhanced", reliable=False) as viewer:
        camera.connect(viewer, FRAME)
    until(lambda: camera.publisher.get_subscription_count() == 0)


def test_the_jpeg_has_a_quality_a_width_and_a_rate_cap_that_spare_the_raw_output(rig, main, setting):
    camera, _ = main
    setting("jpeg_max_rate", 0)
    with rig.viewer("main/image_enhanced/compressed") as tether:
        camera.connect(tether, FRAME)
        raw = show(main, FRAME)
        until(lambda: tether.stamps()[-1] == 0)
        good = tether.messages[-1]
        assert good.format == "bgr8; jpeg compressed bgr8"
        assert distance(to_frame(good), raw) < 3
        setting("jpeg_quality", 5)
        assert len(camera.through(tether, FRAME, 1).data) < len(good.data)
        setting("tether_width", 32)
        assert to_frame(camera.through(tether, FRAME, 2)).shape == (24, 32, 3)
        setting("jpeg_max_rate", 0.001)
        for stamp in range(3, 12):
            assert show(main, FRAME, stamp).shape == BGR.shape
        assert tether.stamps()[-1] == 2


def test_stereo_frames_go_in_pairs_with_one_transform(rig):
    cameras = [rig.camera(f"{eye}/image_raw") for eye in ("left", "right")]
    viewers = [rig.viewer(f"{eye}/image_enhanced") for eye in ("left", "right")]
    wide = scene(96, 48)
    views = [image(wide[:, :64]), image(wide[:, 32:])]

    def send(stamp, frames=views):
        for camera, fields in zip(cameras, frames, strict=True):
            if fields:
                camera.send(fields, stamp)

    until(lambda: all(viewer.messages for viewer in viewers), lambda: send(time.time()))
    send(1, [views[0], None])
    send(2, [{**views[0], "step": 1}, views[1]])
    rig.status("left/image_raw", lambda status: status.count("rejected") == 1)
    send(3)
    until(lambda: all(viewer.stamps()[-1] == 3 for viewer in viewers))
    assert not {1, 2} & {stamp for viewer in viewers for stamp in viewer.stamps()}
    left, right = (to_frame(viewer.messages[-1]) for viewer in viewers)
    assert np.array_equal(left[:, 32:], right[:, :32])
    assert distance(left, wide[:, :64]) > 3
    rig.status("left/image_raw", "stereo_tolerance", lambda: send(time.time(), [views[0], None]))


def test_silence_is_explained(rig, node, main):
    rig.camera("silent/image_raw", reliable=False)
    rig.viewer("silent/image_enhanced")
    absent = rig.status("absent/image_raw", rig.topic("silent/image_raw"))
    assert absent.message.startswith("No publisher")
    assert "image_enhanced" not in absent.message
    assert node.log.count(f"{rig.topic('absent/image_raw')}: No publisher") == 1
    silent = rig.status("silent/image_raw", "lost in transport")
    assert WARN <= silent.level < ERROR
    assert "shared-memory segment" in silent.message
    assert f"{rig.topic('silent/image_raw')}: The camera has a publisher" in node.log


def test_hd_frames_that_best_effort_loses_are_counted(rig):
    """Without a profile, Fast DDS has half a megabyte of shared memory for a frame of six."""
    hd = image(scene(1920, 1080))
    with rig.camera("lossy/image_raw", reliable=False) as camera, rig.viewer("lossy/image_enhanced"):
        status = rig.status("lossy/image_raw", "frames were lost in transport", lambda: camera.send(hd))
    assert status.count("lost") > 2
    assert "publish reliable" in status.message
