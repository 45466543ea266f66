import contextlib
import json
import struct
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace as Message

import numpy as np
import pytest
from camera_messages import compressed, distance, image, samples, scene
from hypothesis import given, settings
from hypothesis import strategies as st

from watermamba.errors import FrameError
from watermamba.frames import to_8bit
from watermamba_ros.feed.images import ENCODINGS, image_fields, jpeg_fields, stamp_seconds, to_frame

BGR = scene()
GREY = samples(BGR, "mono8")
NAMES = [name.replace("uc", "UC") for name in ENCODINGS]
JPEG, PNG, TIFF = (compressed(BGR, label) for label in ("jpeg", "png", "tiff"))


def convert(fields, **options):
    return to_frame(Message(**fields), **options)


@pytest.mark.parametrize("encoding", NAMES)
def test_every_encoding_gives_the_same_picture(encoding):
    frame = convert(image(BGR, encoding))
    assert frame.dtype == (np.uint16 if "16" in encoding else np.uint8)
    expected = GREY if encoding in ("mono8", "mono16", "8UC1") else BGR
    lossy = encoding.startswith(("bayer", "yu", "uy", "nv"))
    assert distance(to_8bit(frame), expected) <= (1.0 if lossy else 0)


@settings(max_examples=200)
@given(st.sampled_from(NAMES), st.integers(2, 12), st.integers(2, 12), st.integers(0, 9), st.booleans())
def test_padding_and_byte_order_change_nothing(encoding, columns, rows, padding, big_endian):
    bgr = np.random.default_rng(0).integers(0, 256, (2 * rows, 2 * columns, 3), np.uint8)
    assert np.array_equal(convert(image(bgr, encoding, padding, big_endian)), convert(image(bgr, encoding)))


@pytest.mark.parametrize(("big_endian", "value"), [(0, 0x0201), (1, 0x0102)])
def test_byte_order_of_deep_samples(big_endian, value):
    fields = {"width": 1, "height": 1, "step": 2, "encoding": "mono16", "data": b"\1\2"}
    assert convert({**fields, "is_bigendian": big_endian}).tolist() == [[value]]


def test_nv12_whose_step_counts_the_chroma_too():
    fields = image(BGR, "nv12")
    assert np.array_equal(convert({**fields, "step": fields["step"] * 3 // 2}), convert(fields))


def test_encoding_overrides_a_wrong_name_and_its_step():
    fields = image(BGR, "yuyv")
    wrong = {**fields, "encoding": "rgb8", "step": 3 * fields["width"]}
    assert np.array_equal(convert(wrong, encoding="yuyv"), convert(fields))
    assert convert({**image(BGR, "mono16"), "encoding": "16UC1"}, encoding="mono16").dtype == np.uint16
    assert distance(convert(compressed(BGR, "rgb8; jpeg compressed rgb8"), encoding="bgr8"), BGR) < 1.5
    with pytest.raises(FrameError, match="3 channel"):
        convert(JPEG, encoding="mono8")


@pytest.mark.parametrize(
    ("label", "stored", "expected"),
    [
        ("jpeg", "bgr8", BGR),
        ("", "bgr8", BGR),
        ("png", "bgra8", BGR),
        ("png", "bgr16", BGR),
        ("jpeg", "mono8", GREY),
        ("rgb8; jpeg compressed bgr8", "bgr8", BGR),
        ("rgb8; jpeg compressed rgb8", "rgb8", BGR),
        ("bgra8; jpeg compressed bgr8", "bgr8", BGR),
        ("mono16; png compressed ", "mono16", GREY),
        ("bayer_grbg8; jpeg compressed ", "bayer_grbg8", BGR),
        ("bayer_rggb16; png compressed bayer_rggb16", "bayer_rggb16", BGR),
        ("bayer_rggb8; jpeg compressed mono8", "bayer_rggb8", BGR),
        ("bgr8; tiff compressed ", "bgr8", BGR),
        ("mono16; tiff compressed ", "mono16", GREY),
        ("bayer_rggb8; jpeg compressed bgr8", "bgr8", BGR),
    ],
)
def test_compressed_formats_give_the_same_picture(label, stored, expected):
    assert distance(to_8bit(convert(compressed(samples(BGR, stored), label))), expected) < 1.5


def test_jpeg_as_cameras_write_it():
    thumbnail = compressed(scene(8, 8), "jpeg")["data"]
    segment = b"\xff\xe2" + struct.pack(">H", len(thumbnail) + 2) + thumbnail
    data = JPEG["data"][:2] + segment + b"\xff" + JPEG["data"][2:]
    assert np.array_equal(convert({**JPEG, "data": data + bytes(100)}), convert(JPEG))
    with pytest.raises(FrameError, match="cut short"):
        convert({**JPEG, "data": data[:-50]})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({**image(BGR), "data": bytes(100)}, "100 bytes"),
        ({**image(BGR), "step": 10}, "step is 10"),
        ({**image(BGR), "width": 0}, "0"),
        ({**image(BGR, "yuyv"), "width": 63}, "odd size"),
        ({**image(BGR, "mono16"), "encoding": "16UC1"}, "depth"),
        ({**image(BGR, "bgra8"), "encoding": "32FC1"}, "depth"),
        ({**image(BGR), "encoding": "cmyk"}, "unknown encoding 'cmyk'"),
        ({**image(BGR), "encoding": "h264"}, "video packet"),
        ({"format": "h264", "data": b"\0\0\0\1"}, "video packet"),
        ({**PNG, "format": "16UC1; compressedDepth png"}, "depth"),
        ({**JPEG, "data": b""}, "not JPEG, PNG or TIFF"),
        ({**JPEG, "data": JPEG["data"][:-200]}, "cut short"),
        ({**PNG, "data": PNG["data"][:-200]}, "cut short"),
        ({**PNG, "data": PNG["data"][:60] + PNG["data"][-12:]}, "corrupt"),
    ],
)
def test_broken_frames_name_their_cause(fields, cause):
    with pytest.raises(FrameError, match=cause):
        convert(fields)


def test_a_huge_frame_is_refused_before_it_is_allocated():
    size_at = JPEG["data"].index(b"\xff\xc0") + 5
    jpeg, png = bytearray(JPEG["data"]), bytearray(PNG["data"])
    struct.pack_into(">HH", jpeg, size_at, 20000, 20000)
    struct.pack_into(">II", png, 16, 20000, 20000)
    tiff = b"MM\0*" + struct.pack(">IH" + 2 * "HHII", 8, 2, 256, 4, 1, 20000, 257, 4, 1, 20000)
    raw = {**image(BGR), "width": 20000, "height": 20000, "step": 60000}
    tracemalloc.start()
    try:
        for fields in ({**JPEG, "data": jpeg}, {**PNG, "data": png}, {**TIFF, "data": tiff}, raw):
            with pytest.raises(FrameError, match="20000"):
                convert(fields)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


@settings(max_examples=300)
@given(st.sampled_from(NAMES), *[st.integers(0, 8)] * 2, st.integers(0, 70), st.integers(0, 600))
def test_any_image_gives_a_frame_of_its_size_or_a_frame_error(encoding, width, height, step, size):
    fields = {**image(BGR), "encoding": encoding, "width": width, "height": height, "step": step}
    with contextlib.suppress(FrameError):
        assert convert({**fields, "data": bytes(size)}).shape in ((height, width), (height, width, 3))


@settings(max_examples=200)
@given(st.sampled_from([JPEG, PNG, TIFF]), st.integers(0, 400), st.binary(max_size=6))
def test_any_damage_gives_a_frame_or_a_frame_error(fields, at, damage):
    with contextlib.suppress(FrameError):
        assert convert({**fields, "data": fields["data"][:at] + damage + fields["data"][at + 3 :]}).size


def test_bgr8_is_never_copied():
    data = BGR.reshape(-1)
    assert np.shares_memory(image_fields(convert({**image(BGR), "data": data}))["data"], data)


@pytest.mark.parametrize(("source", "encoding"), [("bgr16", "bgr8"), ("mono8", "mono8"), ("mono16", "mono8")])
def test_outputs_are_8_bit_and_read_back(source, encoding):
    frame, expected = convert(image(BGR, source, padding=2)), samples(BGR, encoding)
    assert image_fields(frame)["encoding"] == encoding
    assert np.array_equal(convert(image_fields(frame)), expected)
    assert jpeg_fields(frame, 95)["format"] == f"{encoding}; jpeg compressed {encoding}"
    assert distance(convert(jpeg_fields(frame, 95)), expected) < 1.5


def test_a_frame_too_wide_for_jpeg_is_refused():
    assert jpeg_fields(np.zeros((1, 65500), np.uint8), 80)["data"].size
    with pytest.raises(FrameError, match="JPEG cannot hold"):
        jpeg_fields(np.zeros((1, 65501), np.uint8), 80)


def test_rosbags_messages_work_both_ways():
    typesys = pytest.importorskip("rosbags.typesys")
    store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    header = store.types["std_msgs/msg/Header"](store.types["builtin_interfaces/msg/Time"](3, 5 * 10**8), "a")
    for kind, fields in (("Image", image_fields(BGR)), ("CompressedImage", jpeg_fields(BGR, 100))):
        name = f"sensor_msgs/msg/{kind}"
        message = store.deserialize_cdr(store.serialize_cdr(store.types[name](header, **fields), name), name)
        assert distance(to_frame(message), BGR) < 1.5
        assert stamp_seconds(message) == 3.5


def test_conversions_and_names_need_neither_ros_nor_torch():
    code = "import sys, watermamba_ros.feed.images, watermamba_ros.feed.topics; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rclpy", "sensor_msgs", "torch"} & set(modules)


CV_BRIDGE = """
import json, sys
from cv_bridge import CvBridge
from sensor_msgs.msg import Image

def convert(fields, encoding):
    message = Image(**{**fields, "data": bytes.fromhex(fields["data"])})
    return CvBridge().imgmsg_to_cv2(message, encoding).tolist()

json.dump([convert(*case) for case in json.load(sys.stdin)], sys.stdout)
"""


def test_pixels_equal_those_of_cv_bridge():
    """cv_bridge is tied to the system's NumPy, so the system's Python runs it (apt: python3-cv-bridge)."""
    system = {"env": {}, "capture_output": True, "text": True}
    if subprocess.run(["/usr/bin/python3", "-c", "import cv_bridge, sensor_msgs.msg"], **system).returncode:
        pytest.skip("needs cv_bridge in the system's Python")
    names = [name for name in NAMES if name.startswith(("rgb", "bgr", "mono", "bayer")) or name == "yuv422"]
    messages = [image(scene(32, 24), name) for name in names]
    for fields in messages:
        fields["data"] = np.random.default_rng(0).bytes(len(fields["data"]))
    frames = [image_fields(convert(fields)) for fields in messages]
    cases = [
        ({**fields, "data": fields["data"].hex()}, frame["encoding"])
        for fields, frame in zip(messages, frames, strict=True)
    ]
    answer = subprocess.run(
        ["/usr/bin/python3", "-c", CV_BRIDGE], input=json.dumps(cases), check=True, **system
    )
    for name, ours, theirs in zip(names, frames, json.loads(answer.stdout), strict=True):
        assert np.array_equal(ours["data"], np.ravel(theirs)), name
