"""Parses and writes a bag's camera messages, as ROS serialises them and in Foxglove's JSON and Protobuf."""

import json
from base64 import b64decode, b64encode
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from watermamba.errors import FrameError
from watermamba.frames import MAX_PIXELS
from watermamba_ros.feed.messages import CAMERA_TYPES, DEFINITIONS, FOXGLOVE_RAW_IMAGE
from watermamba_tools.media.bags.storage import ZSTD_MAGIC, Message, Topic

_STORES = {"cdr": Stores.ROS2_HUMBLE, "ros1": Stores.ROS1_NOETIC}
_MAX_MESSAGE = 8 * MAX_PIXELS + 2**16


def ros_type(topic: Topic) -> str:
    """The type as ROS 2 spells it. ROS 1 has `sensor_msgs/Image`, and Foxglove `foxglove.RawImage`."""
    package, _, name = topic.type.replace("foxglove.", "foxglove_msgs/").partition("/")
    return f"{package}/msg/{name.removeprefix('msg/')}"


def holds_images(topic: Topic) -> bool:
    return ros_type(topic) in CAMERA_TYPES


def parse(message: Message) -> Any:
    """An object with the fields that the message has in ROS 2. Raises FrameError with the cause."""
    topic = message.topic
    if topic.serialization not in (*_STORES, "json", "protobuf"):
        raise FrameError(f"images that are serialised as {topic.serialization} cannot be read")
    try:
        data = _unpacked(message)
        if topic.serialization in _STORES:
            return _ros_codec("deserialize", topic.serialization)(memoryview(data), ros_type(topic))
        return _parse_foxglove(topic, bytes(data))
    except Exception:  # The parsers let through whatever their generated code raises.
        raise FrameError(f"the message is not a whole {topic.type}") from None


def rewritten(message: Message, parsed: Any, fields: dict[str, Any]) -> Message:
    """The message with these fields changed, as far as it has them, and the same type, header and times."""
    topic, fields = message.topic, {name: value for name, value in fields.items() if hasattr(parsed, name)}
    if topic.serialization in _STORES:
        fields["data"] = np.frombuffer(fields["data"], np.uint8)
        data = _ros_codec("serialize", topic.serialization)(replace(parsed, **fields), ros_type(topic))
    elif topic.serialization == "json":
        fields["data"] = b64encode(fields["data"]).decode()
        data = json.dumps(json.loads(bytes(_unpacked(message))) | fields).encode()
    else:
        proto = _protobuf_class(topic).FromString(bytes(_unpacked(message)))
        for name, value in (fields | {"data": bytes(fields["data"])}).items():
            setattr(proto, name, value)
        data = proto.SerializeToString()
    return message._replace(data=zstandard.compress(data) if message.data[:4] == ZSTD_MAGIC else data)


def _unpacked(message: Message) -> bytes | memoryview:
    """rosbag2 may compress each message by itself."""
    if message.data[:4] != ZSTD_MAGIC:
        return message.data
    if zstandard.frame_content_size(message.data) > _MAX_MESSAGE:
        raise ValueError
    return zstandard.decompress(message.data, _MAX_MESSAGE)


@cache
def _ros_codec(direction: str, serialization: str) -> Any:
    """Image messages have not changed, so the definitions that a Humble bag lacks are not needed."""
    store = get_typestore(_STORES[serialization])
    for name, definition in DEFINITIONS.items():
        store.register(get_types_from_msg(definition, name))
    for name in CAMERA_TYPES:
        store.get_msgdef(name)  # Compiles it before threads share the store.
    return getattr(store, f"{direction}_{serialization}")


def _parse_foxglove(topic: Topic, data: bytes) -> SimpleNamespace:
    if topic.serialization == "json":
        fields = json.loads(data)
        stamp = fields.get("timestamp") or {}
        fields["data"], seconds, nanoseconds = b64decode(fields["data"]), stamp.get("sec"), stamp.get("nsec")
    else:
        proto = _protobuf_class(topic).FromString(data)
        fields = {name: getattr(proto, name) for name in proto.DESCRIPTOR.fields_by_name}
        seconds, nanoseconds = proto.timestamp.seconds, proto.timestamp.nanos
    raw = {"width": int, "height": int, "step": int, "encoding": str}
    wanted = raw if ros_type(topic) == FOXGLOVE_RAW_IMAGE else {"format": str}
    return SimpleNamespace(
        timestamp=SimpleNamespace(sec=int(seconds or 0), nanosec=int(nanoseconds or 0)),
        data=fields["data"],
        **{name: kind(fields[name]) for name, kind in wanted.items()},
    )


@cache
def _protobuf_class(topic: Topic) -> Any:
    from google.protobuf import descriptor_pb2, message_factory

    return message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(topic.schema).file)[
        topic.type
    ]
