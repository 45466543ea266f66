"""Bags with video packets, and with Foxglove's messages. They are made and read back without our code."""

import json
import struct
from base64 import b64decode, b64encode
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory, timestamp_pb2
from made_media import difference, scene
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from watermamba_tools.media import open_recording

PACKET, VIDEO = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo"
ISAAC = "sensor_msgs/msg/CompressedImage"
ROS = get_typestore(Stores.ROS2_HUMBLE)
for name, fields in {
    PACKET: "std_msgs/Header header,int32 width,int32 height,string encoding,uint64 pts,uint8 flags,"
    "bool is_bigendian,uint8[] data",
    VIDEO: "builtin_interfaces/Time timestamp,string frame_id,uint8[] data,string format",
}.items():
    ROS.register(get_types_from_msg(fields.replace(",", "\n"), name))
FRAMES = [np.roll(scene(), 2 * number, axis=1) for number in range(12)]
STEP = 10**8


def packets(kind, encoder="libx264", b_frames=0):
    """Serialised messages in the order of sending, with a keyframe every four."""
    context = av.CodecContext.create(encoder, "w")
    context.width, context.height, context.pix_fmt, context.time_base = 64, 48, "yuv420p", Fraction(1, 10)
    params = f"keyint=4:scenecut=0:b-adapt=0:bframes={b_frames}" + ":log-level=none" * (encoder == "libx265")
    context.options = {"crf": "8", f"{encoder[3:]}-params": params}
    pictures = [av.VideoFrame.from_ndarray(frame, "bgr24") for frame in FRAMES]
    for number, picture in enumerate(pictures):
        picture.pts = number
    for packet in (packet for picture in (*pictures, None) for packet in context.encode(picture)):
        stamp = ROS.types["builtin_interfaces/msg/Time"](*divmod(10**9 + packet.pts * STEP, 10**9))
        header, data = ROS.types["std_msgs/msg/Header"](stamp, "cam"), np.frombuffer(bytes(packet), np.uint8)
        values = {
            PACKET: (header, 64, 48, encoder, packet.pts, int(packet.is_keyframe), False, data),
            VIDEO: (stamp, "cam", data, f"h{encoder[4:]}"),
            ISAAC: (header, "h264", data),
        }[kind]
        yield bytes(ROS.serialize_cdr(ROS.types[kind](*values), kind))


def record(path, topic, kind, messages, serialization="cdr", schema=b""):
    """None stands for a message that was lost. A JSON channel runs beside the camera, as in BlueOS."""
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.NONE)
        writer.start()
        camera = writer.register_channel(topic, serialization, writer.register_schema(kind, "", schema))
        other = writer.register_channel("mavlink/out", "json", 0)
        for number, data in enumerate(messages):
            writer.add_message(other, 10**9 + number * STEP, b"{}", 0)
            if data:
                writer.add_message(camera, 10**9 + number * STEP, data, 0)
        writer.finish()
    return path


def recorded(path, topic):
    with path.open("rb") as file:
        return [message.data for _, _, message in make_reader(file).iter_messages([topic])]


def played(messages):
    decoder = av.CodecContext.create("h264", "r")
    pictures = [each for message in messages for each in decoder.decode(av.Packet(bytes(message.data)))]
    return [picture.to_ndarray(format="bgr24") for picture in pictures + decoder.decode(None)]


@pytest.mark.parametrize(
    ("kind", "topic", "output", "encoder", "b_frames"),
    [
        (PACKET, "/image_raw/ffmpeg", "/image_enhanced/ffmpeg", "libx264", 2),
        (VIDEO, "/image_raw/foxglove", "/image_enhanced/foxglove", "libx265", 0),
        (ISAAC, "/image_compressed", "/image_compressed_enhanced", "libx264", 0),
    ],
)
def test_a_video_camera_gains_a_topic_in_its_own_wrapper(
    enhance, enhancer, tmp_path, kind, topic, output, encoder, b_frames
):
    source = record(tmp_path / "in.mcap", topic, kind, packets(kind, encoder, b_frames))
    assert "warning" not in enhance(source, tmp_path / "out.mcap").text
    assert recorded(tmp_path / "out.mcap", topic) == recorded(source, topic)
    messages = [ROS.deserialize_cdr(data, kind) for data in recorded(tmp_path / "out.mcap", output)]
    stamps = [each.timestamp if kind == VIDEO else each.header.stamp for each in messages]
    assert [each.sec * 10 + each.nanosec // STEP for each in stamps] == list(range(10, 22))
    stream = enhancer.stream()
    for number, (frame, result) in enumerate(zip(FRAMES, played(messages), strict=True)):
        assert difference(result, stream(frame, number / 10)) < 8


def test_a_blueos_recording_with_a_gap_and_a_power_cut(enhance, tmp_path):
    messages = [None if number in (0, 5) else data for number, data in enumerate(packets(VIDEO))]
    source = record(tmp_path / "in.mcap", "video/cam/stream", "foxglove.CompressedVideo", messages)
    data = bytearray(source.read_bytes())
    chunk = 8 + 9 + struct.unpack_from("<Q", data, 9)[0]
    data[chunk + 1 : chunk + 37] = b"\xff" * 8 + bytes(28)  # Its length and sizes were never filled in.
    source.write_bytes(data[: data.index(messages[-1]) + 5])
    status, text = enhance(source, tmp_path / "out.mcap")
    assert (status, "cut short" in text, "left out 5 frames: the video had to wait" in text) == (
        0,
        True,
        True,
    )
    assert len(recorded(tmp_path / "out.mcap", "video/cam/stream_enhanced")) == 4
    assert enhance(source, tmp_path / "out.mp4", "--strength=0").status == 0
    for shot, number in zip(open_recording(tmp_path / "out.mp4").shots(), (4, 8, 9, 10), strict=True):
        assert shot.stamp == pytest.approx((number - 4) / 10, abs=1e-3)
        assert difference(shot.frame, FRAMES[number]) < 5


def test_foxgloves_json(enhance, enhancer, tmp_path):
    data = b64encode(cv2.imencode(".png", scene())[1]).decode()
    fields = {"timestamp": {"sec": 1, "nsec": 5}, "frame_id": "cam", "format": "png", "data": data}
    source = record(
        tmp_path / "in.mcap", "/a", "foxglove.CompressedImage", [json.dumps(fields).encode()], "json"
    )
    enhance(source, tmp_path / "out.mcap")
    (result,) = map(json.loads, recorded(tmp_path / "out.mcap", "/a_enhanced"))
    assert result | {"data": data} == fields | {"format": "jpeg"}
    assert difference(cv2.imdecode(np.frombuffer(b64decode(result["data"]), "u1"), 1), enhancer(scene())) < 3


def test_foxgloves_protobuf(enhance, enhancer, tmp_path):
    files = descriptor_pb2.FileDescriptorSet()
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    file = files.file.add(
        name="a.proto", package="foxglove", dependency=[files.file[0].name], syntax="proto3"
    )
    fields = file.message_type.add(name="RawImage").field
    fields.add(name="timestamp", number=1, type="TYPE_MESSAGE", type_name=".google.protobuf.Timestamp")
    types = {
        "width": "FIXED32",
        "height": "FIXED32",
        "encoding": "STRING",
        "step": "FIXED32",
        "data": "BYTES",
    }
    for number, (name, kind) in enumerate(types.items(), 2):
        fields.add(name=name, number=number, type=f"TYPE_{kind}")
    raw_image = message_factory.GetMessages(files.file)["foxglove.RawImage"]
    pixels = scene()[..., ::-1].tobytes()
    image = raw_image(timestamp={"seconds": 7}, width=64, height=48, encoding="rgb8", step=192, data=pixels)
    messages, schema = [image.SerializeToString()], files.SerializeToString()
    enhance(
        record(tmp_path / "in.mcap", "/a", "foxglove.RawImage", messages, "protobuf", schema),
        tmp_path / "o.mcap",
    )
    (result,) = map(raw_image.FromString, recorded(tmp_path / "o.mcap", "/a_enhanced"))
    assert (result.timestamp.seconds, result.encoding) == (7, "bgr8")
    assert result.data == enhancer(scene()).tobytes()
