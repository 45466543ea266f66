"""The subscription to one camera, which changes to suit whoever publishes it."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# The class moved after Humble; this module imports it in every distribution.
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from watermamba_ros import publishers
from watermamba_ros.feed.images import stamp_seconds
from watermamba_ros.feed.messages import CAMERA_TYPES, FOXGLOVE_RAW_IMAGE, IMAGE
from watermamba_ros.health import Health
from watermamba_ros.notices import Notice
from watermamba_ros.publishers import Endpoint

INPUT_DEPTH = 5  # Covers a busy moment of the executor; the worker still takes only the newest frame.
COMPRESSED_DEPTH = 240  # These may be video, of which every packet counts.

OnMessage = Callable[[Any, float], None]
"""Takes a message, and the node's time at its arrival."""


class CameraSubscription:
    def __init__(self, node: Node, name: str, health: Health) -> None:
        self._node, self._name, self._health = node, name, health
        self._publishers: dict[bytes, Endpoint] = {}  # By their IDs, in the order that they appeared.
        self._endpoint = publishers.first_guess(node.resolve_topic_name(name))
        self._subscription: Subscription | None = None

    def __str__(self) -> str:
        return str(self._suited() or "none")

    def follow(self, on_message: OnMessage | None) -> None:
        """Looks at the publishers again and subscribes to suit them; with no callback, not at all."""
        self._look()
        suited = self._suited()
        if on_message is None or (suited and suited != self._endpoint):
            self.close()
        self._endpoint = suited or self._endpoint
        if suited is None or self._subscription is None:
            self._health.expect(time.monotonic())
        if on_message and self._subscription is None:
            self._subscribe(on_message)

    def absence(self) -> Notice | None:
        """Why there is no camera to hear, if there is none."""
        if self._suited():
            return None
        return publishers.explain_absence(list(self._publishers.values()), _camera_topics(self._node))

    def remedy(self) -> str | None:
        """The advice for lost frames, or None while no frames are expected."""
        return publishers.transport_remedy(self._endpoint) if self._subscription and self._suited() else None

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _suited(self) -> Endpoint | None:
        return publishers.suited_to(list(self._publishers.values()))

    def _look(self) -> None:
        present = {
            bytes(info.endpoint_gid): Endpoint(
                info.topic_type,
                info.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
                info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            )
            for info in self._node.get_publishers_info_by_topic(self._name)
        }
        self._publishers = {gid: known for gid, known in self._publishers.items() if gid in present} | present

    def _subscribe(self, on_message: OnMessage) -> None:
        def receive(message: Any) -> None:
            stamp, clock = stamp_seconds(message), self._node.get_clock().now().nanoseconds * 1e-9
            self._health.received(time.monotonic(), clock - stamp if stamp and clock else None)
            on_message(message, clock)

        def count_lost(event: Any) -> None:
            self._health.lost(time.monotonic(), event.total_count_change)

        kind, reliable, latched = self._endpoint
        self._subscription = self._node.create_subscription(
            publishers.message_class(kind),
            self._name,
            receive,
            QoSProfile(
                depth=INPUT_DEPTH if kind in (IMAGE, FOXGLOVE_RAW_IMAGE) else COMPRESSED_DEPTH,
                reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            ),
            # rclpy's default callback would warn of a QoS mismatch that the next look mends.
            event_callbacks=SubscriptionEventCallbacks(message_lost=count_lost, use_default_callbacks=False),
        )


def _camera_topics(node: Node) -> list[str]:
    """The image and video topics that other nodes publish."""
    own = {publisher.topic_name for publisher in node.publishers}
    return [
        topic
        for topic, types in node.get_topic_names_and_types()
        if topic not in own and set(types) & set(CAMERA_TYPES) and node.count_publishers(topic)
    ]
