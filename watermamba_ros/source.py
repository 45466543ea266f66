"""How to subscribe to a camera, judged from who publishes it, and why it may be silent."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from watermamba_ros.feed.topics import COMPRESSED
from watermamba_ros.findings import Finding, Level
from watermamba_ros.transport import remedy_for_lost_frames

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE)
_VIDEO_TYPES = ("FFMPEGPacket", "CompressedVideo", "theora_image_transport/msg/Packet")


class Link(NamedTuple):
    """One end of a topic: what a publisher offers, or what a subscription asks for."""

    type: str
    reliable: bool

    def __str__(self) -> str:
        return f"{self.type.rpartition('/')[2]}, {'reliable' if self.reliable else 'best effort'}"


def first_guess(topic: str) -> Link:
    """How to wait for a camera that has not started, so that the usual one loses no frame."""
    return Link(COMPRESSED_IMAGE if topic.endswith(COMPRESSED) else IMAGE, reliable=True)


def follow(publishers: Sequence[Link]) -> Link | None:
    """The subscription that suits these publishers, or None if none of them sends images.

    Best effort loses most large frames, but reliable hears nothing from a best-effort publisher.
    """
    for kind in IMAGE_TYPES:
        if offers := [publisher.reliable for publisher in publishers if publisher.type == kind]:
            return Link(kind, all(offers))
    return None


def explain_absence(publishers: Sequence[Link], image_topics: Iterable[str]) -> Finding:
    """Why there is nothing to follow."""
    if publishers and publishers[0].type.endswith(_VIDEO_TYPES):
        return Finding(Level.ERROR, f"The topic carries video ({publishers[0].type}): republish it as images")
    others = ", ".join(sorted(image_topics))
    hint = f"Image topics that exist: {others}" if others else "No image topic exists; check ROS_DOMAIN_ID"
    if publishers:
        return Finding(Level.ERROR, f"The topic carries {publishers[0].type}, not images. {hint}")
    return Finding(Level.WARN, f"No publisher. {hint}")


def transport_remedy(link: Link) -> str:
    """What to do about frames that are published but do not arrive."""
    remedy = f"{remedy_for_lost_frames(os.environ)}, or use the camera's compressed topic"
    return remedy if link.reliable else f"make the camera publish reliable, {remedy}"
