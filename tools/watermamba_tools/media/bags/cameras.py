"""A bag's image messages as frames and back, through the node's own conversions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import zstandard
from rosbags.typesys import Stores, get_typestore

from watermamba.errors import FrameError
from watermamba.frames import MAX_PIXELS, Frame
from watermamba_ros.feed.images import image_fields, jpeg_fields, stamp_seconds, to_frame
from watermamba_ros.settings import RULES
from watermamba_tools.media.bags.storage import ZSTD_MAGIC, Message, Topic

Overrides = Mapping[str, Mapping[str, Any]]
"""`encoding` and `bit_depth`, as the node takes them, by topic. Those under "" apply to every topic."""

_STORES = {"cdr": Stores.ROS2_HUMBLE, "ros1": Stores.ROS1_NOETIC}
_IMAGE_TYPES = {
    f"sensor_msgs/{middle}{name}": f"sensor_msgs/msg/{name}"
    for name in ("Image", "CompressedImage")
    for middle in ("msg/", "")
}
_MAX_MESSAGE = 8 * MAX_PIXELS + 2**16


class Picture(NamedTuple):
    message: Message
    image: Any  # The message, parsed.
    frame: Frame

    @property
    def stamp(self) -> float:
        return stamp_seconds(self.image)


def parse_overrides(encodings: Iterable[str], bit_depths: Iterable[str]) -> Overrides:
    """From options of the form `VALUE` or `TOPIC=VALUE`. Raises SettingError."""
    overrides: dict[str, dict[str, Any]] = {}
    for name, options in (("encoding", encodings), ("bit_depth", bit_depths)):
        for topic, _, text in (option.rpartition("=") for option in options):
            value = int(text) if text.isdecimal() else text
            overrides.setdefault(topic, {})[name] = RULES[name].accept(name, value)
    return overrides


def holds_images(topic: Topic) -> bool:
    return topic.type in _IMAGE_TYPES and topic.serialization in _STORES


@cache
def _codec(direction: str, serialization: str) -> Any:
    """Image messages have not changed, so the definitions that a Humble bag lacks are not needed."""
    store = get_typestore(_STORES[serialization])
    for name in _IMAGE_TYPES.values():
        store.get_msgdef(name)  # Compiles it before threads share the store.
    return getattr(store, f"{direction}_{serialization}")


def decode(message: Message, overrides: Overrides) -> Picture:
    """Raises FrameError with the cause."""
    topic, data = message.topic, message.data
    try:
        if data[:4] == ZSTD_MAGIC:
            if zstandard.frame_content_size(data) > _MAX_MESSAGE:
                raise ValueError
            data = zstandard.decompress(data, _MAX_MESSAGE)
        image = _codec("deserialize", topic.serialization)(memoryview(data), _IMAGE_TYPES[topic.type])
    except Exception:  # rosbags lets through whatever its generated parser raises.
        raise FrameError(f"the message is not a whole {topic.type}") from None
    return Picture(
        message, image, to_frame(image, **{**overrides.get("", {}), **overrides.get(topic.name, {})})
    )


def encode(picture: Picture, quality: int) -> Message:
    """The picture's message with its frame in place of the camera's: the same type, header and times."""
    topic = picture.message.topic
    compressed = hasattr(picture.image, "format")
    fields = jpeg_fields(picture.frame, quality) if compressed else image_fields(picture.frame)
    data = _codec("serialize", topic.serialization)(
        replace(picture.image, **fields), _IMAGE_TYPES[topic.type]
    )
    if picture.message.data[:4] == ZSTD_MAGIC:
        data = zstandard.compress(data)
    return picture.message._replace(data=data)
