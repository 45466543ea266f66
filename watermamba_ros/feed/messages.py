"""The types of message that carry a camera, and the wrappers of a video packet.

Messages are known only by their fields, so those of rclpy and of rosbags both work.
"""

import re
from typing import Any, NamedTuple

from watermamba.errors import FrameError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FOXGLOVE_VIDEO = "foxglove_msgs/msg/CompressedVideo"
FOXGLOVE_COMPRESSED_IMAGE = "foxglove_msgs/msg/CompressedImage"
FOXGLOVE_RAW_IMAGE = "foxglove_msgs/msg/RawImage"

_FOXGLOVE_HEADER = "builtin_interfaces/Time timestamp\nstring frame_id\n"
DEFINITIONS = {
    FFMPEG_PACKET: (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\n"
        "uint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data\n"
    ),
    FOXGLOVE_VIDEO: _FOXGLOVE_HEADER + "uint8[] data\nstring format\n",
    FOXGLOVE_COMPRESSED_IMAGE: _FOXGLOVE_HEADER + "uint8[] data\nstring format\n",
    FOXGLOVE_RAW_IMAGE: _FOXGLOVE_HEADER
    + "uint32 width\nuint32 height\nstring encoding\nuint32 step\nuint8[] data\n",
}
"""The `.msg` text of the types that ROS does not bring."""
CAMERA_TYPES = (IMAGE, COMPRESSED_IMAGE, *DEFINITIONS)

H264, H265 = "h264", "hevc"  # FFmpeg's names.
_CODECS = {H264: re.compile(r"[hx]\.?264|avc"), H265: re.compile(r"[hx]\.?265|hevc")}
_OTHER_CODECS = re.compile(r"av1|vp[89]|theora")


class Packet(NamedTuple):
    """One frame of H.264, in Annex B."""

    data: bytes
    keyframe: bool
    number: int
    width: int
    height: int


def is_video(message: Any) -> bool:
    """Whether the message holds a video packet, which needs the packets before it, and not a picture."""
    return is_ffmpeg_packet(message) or any(
        names.search(_label(message)) for names in (*_CODECS.values(), _OTHER_CODECS)
    )


def video_codec(message: Any) -> str:
    """H264 or H265. Raises FrameError for any other."""
    for codec, names in _CODECS.items():
        if names.search(_label(message)):
            return codec
    raise FrameError(f"the video is {_label(message)!r}: set the camera to H.264 or H.265")


def sensor_encoding(message: Any) -> str:
    """What ffmpeg_image_transport 3 says that it encoded, as in `h264;yuv420p;bayer_rggb8;bayer_rggb8`."""
    return "".join(message.encoding.lower().split(";")[2:3]) if is_ffmpeg_packet(message) else ""


def packet_fields(kind: str, packet: Packet) -> dict[str, Any]:
    """The fields that carry the packet in a message of this type, which are all but its header's."""
    if kind != FFMPEG_PACKET:
        return {"format": "h264", "data": packet.data}
    return {
        "width": packet.width,
        "height": packet.height,
        # Every version of ffmpeg_image_transport finds a decoder by this name, whatever encoded the packet.
        "encoding": "libx264",
        "pts": packet.number,
        "flags": int(packet.keyframe),
        "is_bigendian": False,
        "data": packet.data,
    }


def is_ffmpeg_packet(message: Any) -> bool:
    return hasattr(message, "pts")


def _label(message: Any) -> str:
    return (message.format if hasattr(message, "format") else message.encoding).lower()[:80]
