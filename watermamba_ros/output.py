"""A camera's output topics. Each kind says which frames it wants, and makes its own message of them."""

from abc import ABC, abstractmethod
from typing import Any

from rclpy.lifecycle import LifecycleNode
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from watermamba_ros.feed.capture import Capture
from watermamba_ros.feed.images import at_most_wide, image_fields, jpeg_fields
from watermamba_ros.feed.topics import COMPRESSED
from watermamba_ros.rate_cap import RateCap
from watermamba_ros.settings import Settings

OUTPUT_DEPTH = 2


class CameraOutput(ABC):
    def __init__(self, node: LifecycleNode) -> None:
        self._node = node
        self._publishers: list[Any] = []

    @property
    def topics(self) -> list[str]:
        return [publisher.topic_name for publisher in self._publishers]

    def wanted(self) -> bool:
        return any(publisher.get_subscription_count() for publisher in self._publishers)

    def due(self, now: float, settings: Settings) -> bool:
        """Whether it wants the frame in hand. It is asked once for each."""
        return self.wanted()

    @abstractmethod
    def send(self, capture: Capture, settings: Settings) -> None:
        """Publishes the capture's enhanced frame. Raises FrameError if this output cannot carry it."""

    def destroy(self) -> None:
        for publisher in self._publishers:
            self._node.destroy_lifecycle_publisher(publisher)

    def _advertise(self, kind: type, topic: str, depth: int = OUTPUT_DEPTH) -> Any:
        publisher: Any = self._node.create_lifecycle_publisher(
            kind,
            topic,
            QoSProfile(depth=depth, reliability=ReliabilityPolicy.RELIABLE),
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
        )
        self._publishers.append(publisher)
        return publisher


def header_of(message: Any) -> Header:
    """Foxglove's messages have a header's two fields, but no header."""
    if hasattr(message, "header"):
        return message.header
    return Header(stamp=message.timestamp, frame_id=message.frame_id)


def publish(publisher: Any, data: Any, **fields: Any) -> None:
    message = publisher.msg_type(**fields)
    # Filling the message's own array is one copy. Assigning is two, or a check of every byte.
    message.data.frombytes(data)
    publisher.publish(message)


class RawOutput(CameraOutput):
    def __init__(self, node: LifecycleNode, topic: str) -> None:
        super().__init__(node)
        self._publisher = self._advertise(Image, topic)

    def send(self, capture: Capture, settings: Settings) -> None:
        publish(self._publisher, header=header_of(capture.message), **image_fields(capture.enhanced))


class JpegOutput(CameraOutput):
    def __init__(self, node: LifecycleNode, raw_topic: str) -> None:
        super().__init__(node)
        self._publisher = self._advertise(CompressedImage, raw_topic + COMPRESSED)
        self._cap = RateCap()

    def due(self, now: float, settings: Settings) -> bool:
        # The cap runs with no listener too, so that the two cameras of a pair choose the same frames.
        return self._cap.admit(now, settings.jpeg_max_rate) and self.wanted()

    def send(self, capture: Capture, settings: Settings) -> None:
        fields = jpeg_fields(at_most_wide(capture.enhanced, settings.tether_width), settings.jpeg_quality)
        publish(self._publisher, header=header_of(capture.message), **fields)
