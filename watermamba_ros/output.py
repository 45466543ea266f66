"""A camera's output topics."""

from typing import Any

from rclpy.lifecycle import LifecycleNode
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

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
        self.publisher.publish(message)

    def destroy(self) -> None:
        self._node.destroy_lifecycle_publisher(self.publisher)
