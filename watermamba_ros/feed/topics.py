"""Which topics are read and what the enhanced ones are called: in the node, launch files and bags alike."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from watermamba_ros.process import SettingError

COMPRESSED, FFMPEG, FOXGLOVE = TRANSPORTS = "/compressed", "/ffmpeg", "/foxglove"
DEFAULT_CAMERAS = ("camera/image_raw",)


class Outputs(NamedTuple):
    raw: str
    compressed: str


def transport_of(topic: str) -> str:
    """The ending that image_transport gave the topic, such as `/compressed`; empty for raw images."""
    return next((ending for ending in TRANSPORTS if topic.endswith(ending)), "")


def output_topics(camera: str) -> Outputs:
    """A camera's two outputs. They stay beside its `camera_info`, which is valid for them too."""
    raw = camera.removesuffix(transport_of(camera)).removesuffix("_raw") + "_enhanced"
    return Outputs(raw, raw + COMPRESSED)


def enhanced_topic(camera: str) -> str:
    """The output that is named like the camera's own topic: `/compressed` gives `/compressed`."""
    return output_topics(camera).raw + transport_of(camera)


def clash(inputs: Sequence[str], outputs: Sequence[str]) -> str | None:
    """A topic that two cameras would share, or that the node would feed back to itself."""
    counts = Counter([*inputs, *outputs])
    return next((topic for topic, count in counts.items() if count > 1), None)


def topic_list(name: str, value: Any) -> tuple[str, ...]:
    """The topics in the setting `name`, which is a list or separated by commas."""
    items = value.split(",") if isinstance(value, str) else () if value is None else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise SettingError(f"{name} must be a list of topics, not {value!r}")
    return tuple(item.strip() for item in items if item.strip())


def camera_groups(cameras: tuple[str, ...], stereo: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The topics that are enhanced together: each stereo pair, then each other camera alone."""
    if len(stereo) % 2:
        raise SettingError(f"stereo needs a left and a right topic for each pair, not {list(stereo)}")
    groups: list[tuple[str, ...]] = list(zip(stereo[::2], stereo[1::2], strict=True))
    if not groups or cameras != DEFAULT_CAMERAS:
        groups += [(camera,) for camera in cameras if camera not in stereo]
    if not groups:
        raise SettingError("cameras is empty: name at least one image topic")
    return groups
