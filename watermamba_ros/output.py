"""A camera's output topics."""

import time
from functools import partial
from typing import Any

from rclpy.lifecycle import LifecycleNode
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import Image

from watermamba_ros.health import Health
from watermamba_ros.participants import Participants
from watermamba_ros.route import Route

OUTPUT_DEPTH = 2


class Output:
    def __init__(self, node: LifecycleNode, kind: type, topic: str) -> None:
        self._node, self._kind = node, kind
        self.publisher: Any = node.create_lifecycle_publisher(
            kind,
            topic,
            QoSProfile(depth=OUTPUT_DEPTH, reliability=ReliabilityPolicy.RELIABLE),
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
        )
        self.topic: str = self.publisher.topic_name

    def wanted(self) -> bool:
        return self.publisher.get_subscription_count() > 0

    def send(self, header: Any, fields: dict[str, Any]) -> None:
        data = fields.pop("data")
        message = self._kind(header=header, **fields)
        # Filling the message's own array is one copy. Assigning is two, or a check of every byte.
        message.data.frombytes(data)
        self._publish(message)

    def destroy(self) -> None:
        self._node.destroy_lifecycle_publisher(self.publisher)

    def _publish(self, message: Any) -> None:
        self.publisher.publish(message)


class RawOutput(Output):
    """Only raw frames take detours. A JPEG has few fragments, and a tether may be slow to rediscover."""

    def __init__(self, node: LifecycleNode, topic: str, participants: Participants, health: Health) -> None:
        super().__init__(node, Image, topic)
        self._route = Route(self.publisher, partial(participants.publisher, self.publisher))
        self._health = health

    def destroy(self) -> None:
        self._route.close()
        super().destroy()

    def _publish(self, message: Any) -> None:
        # A detour's publisher knows no lifecycle.
        if self.publisher.is_activated and (finding := self._route.publish(message)):
            self._health.note(time.monotonic(), finding)
