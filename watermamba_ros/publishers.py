"""How to subscribe to a camera, judged from who publishes it, and why it may be silent."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from watermamba_ros.feed import messages
from watermamba_ros.feed.topics import COMPRESSED, FFMPEG, FOXGLOVE, transport_of
from watermamba_ros.notices import Notice, Severity
from watermamba_ros.transport import remedy_for_lost_frames

USUAL_TYPES = {
    "": messages.IMAGE,
    COMPRESSED: messages.COMPRESSED_IMAGE,
    FFMPEG: messages.FFMPEG_PACKET,
    FOXGLOVE: messages.FOXGLOVE_VIDEO,
}
"""By the ending of the topic's name."""


class Endpoint(NamedTuple):
    """One end of a topic: what a publisher offers, or what a subscription asks for."""

    type: str
    reliable: bool = True
    latched: bool = False

    def __str__(self) -> str:
        reliability = "reliable" if self.reliable else "best effort"
        return f"{self.type.rpartition('/')[2]}, {reliability}{', latched' * self.latched}"


@cache
def message_class(type_name: str) -> Any:
    """The class of a camera's type of message; None for any other type, or if its package is missing."""
    if type_name not in messages.CAMERA_TYPES:
        return None
    package, _, name = type_name.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name, None)
    except ImportError:
        return None


def first_guess(topic: str) -> Endpoint:
    """How to wait for a camera that has not started, so that the usual one loses no frame."""
    usual = USUAL_TYPES[transport_of(topic)]
    return Endpoint(usual if message_class(usual) else messages.IMAGE)


def suited_to(publishers: Sequence[Endpoint]) -> Endpoint | None:
    """The subscription for these publishers, which are in the order they appeared; None if none will do.

    The newest decides the type, since a camera that was killed stays in the graph for 20 s. Best effort
    loses most large frames, but reliable hears nothing from a best-effort publisher. Latching is alike.
    """
    cameras = [each for each in publishers if message_class(each.type)]
    if not cameras:
        return None
    heard = [each for each in cameras if each.type == cameras[-1].type]
    return Endpoint(heard[0].type, all(each.reliable for each in heard), all(each.latched for each in heard))


def explain_absence(publishers: Sequence[Endpoint], camera_topics: Iterable[str]) -> Notice:
    """Why there is nothing to subscribe to."""
    others = ", ".join(sorted(camera_topics))
    hint = f"Image topics that exist: {others}" if others else "No image topic exists; check ROS_DOMAIN_ID"
    if not publishers:
        return Notice(Severity.WARN, "No publisher", hint)
    kind = publishers[-1].type
    if kind not in messages.CAMERA_TYPES:
        return Notice(Severity.ERROR, f"The topic carries {kind}, not images, H.264 or H.265", hint)
    package = f"ros-{os.environ.get('ROS_DISTRO', '$ROS_DISTRO')}-{kind.partition('/')[0].replace('_', '-')}"
    advice = f"Run apt install {package}, and restart the node"
    return Notice(Severity.ERROR, f"The topic carries {kind}, which is not installed", advice)


def transport_remedy(subscription: Endpoint) -> str:
    """What to do about frames that are published but do not arrive."""
    remedy = f"{remedy_for_lost_frames(os.environ)}, or use the camera's compressed topic"
    return remedy if subscription.reliable else f"make the camera publish reliable, {remedy}"
