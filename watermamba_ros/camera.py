"""One camera's subscription, publishers and diagnostic status."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.lifecycle import LifecycleNode
from rclpy.qos import QoSProfile, ReliabilityPolicy

# The class moved after Humble; this module imports it in every distribution.
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from sensor_msgs.msg import CompressedImage, Image

from watermamba_ros import source
from watermamba_ros.feed.images import stamp_seconds
from watermamba_ros.feed.topics import output_topics
from watermamba_ros.findings import Finding, Level, News
from watermamba_ros.health import Health
from watermamba_ros.output import JpegOutput, Output, RawOutput

INPUT_DEPTH = 5  # Covers a busy moment of the executor; the worker still takes only the newest frame.
DISCOVERY = 2.0  # Seconds after the start in which an empty graph means nothing yet.

OnMessage = Callable[[Any, float], None]
"""Takes a message, and the node's time at its arrival."""


class Camera:
    def __init__(self, node: LifecycleNode, name: str, overrides: dict[str, Any]) -> None:
        self._node = node
        self._name = name
        self.topic = node.resolve_topic_name(name)
        self.overrides = overrides
        self.health = Health()
        raw = RawOutput(node, output_topics(self.topic).raw)
        # The siblings follow the raw output's final name, so that remapping it takes them along.
        self.outputs: list[Output] = [raw, JpegOutput(node, raw.topics[0])]
        self.output_topics = [topic for output in self.outputs for topic in output.topics]
        self._publishers: list[source.Link] = []
        self._link = source.first_guess(self.topic)
        self._subscription: Subscription | None = None
        self._frame_id = ""
        self._news = News()
        self._created = time.monotonic()

    def follow(self, on_message: OnMessage | None) -> None:
        """Looks at the publishers again and subscribes to suit them; with no callback, not at all."""
        self._publishers = [
            source.Link(info.topic_type, info.qos_profile.reliability == ReliabilityPolicy.RELIABLE)
            for info in self._node.get_publishers_info_by_topic(self._name)
        ]
        link = source.follow(self._publishers)
        if on_message is None or (link and link != self._link):
            self._unsubscribe()
        self._link = link or self._link
        if link is None or self._subscription is None:
            self.health.expect(time.monotonic())
        if on_message and self._subscription is None:
            self._subscribe(on_message)

    def status(self, shared: list[Finding], summary: str, backend: str) -> DiagnosticStatus:
        """The camera's diagnostics, with the node's `shared` findings. Logs those that are new."""
        now = time.monotonic()
        present = source.follow(self._publishers) is not None
        remedy = source.transport_remedy(self._link) if present and self._subscription else None
        findings, values = self.health.report(now, remedy)
        if not present:
            findings.append(source.explain_absence(self._publishers, _image_topics(self._node)))
        if now - self._created > DISCOVERY:
            self._log(self._news.among(findings, now))
        findings = sorted(findings + shared, key=lambda finding: -finding.level)
        values |= {
            "backend": backend,
            "input": str(self._link) if present else "none",
            "output": self.output_topics[0],
        }
        return DiagnosticStatus(
            level=bytes([findings[0].level if findings else Level.OK]),
            name=f"{self._node.get_name()}: {self.topic}",
            message=" | ".join(finding.text for finding in findings) or summary,
            hardware_id=self._frame_id or self.topic,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def destroy(self) -> None:
        self._unsubscribe()
        for output in self.outputs:
            output.destroy()

    def _subscribe(self, on_message: OnMessage) -> None:
        def receive(message: Any) -> None:
            stamp, clock = stamp_seconds(message), self._node.get_clock().now().nanoseconds * 1e-9
            self.health.received(time.monotonic(), clock - stamp if stamp and clock else None)
            self._frame_id = message.header.frame_id
            on_message(message, clock)

        def count_lost(event: Any) -> None:
            self.health.lost(time.monotonic(), event.total_count_change)

        reliability = ReliabilityPolicy.RELIABLE if self._link.reliable else ReliabilityPolicy.BEST_EFFORT
        self._subscription = self._node.create_subscription(
            Image if self._link.type == source.IMAGE else CompressedImage,
            self._name,
            receive,
            QoSProfile(depth=INPUT_DEPTH, reliability=reliability),
            # rclpy's default callback would warn of a QoS mismatch that the next look mends.
            event_callbacks=SubscriptionEventCallbacks(message_lost=count_lost, use_default_callbacks=False),
        )

    def _unsubscribe(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _log(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding.level == Level.ERROR:  # rclpy ties each line of code to one severity.
                self._node.get_logger().error(f"{self.topic}: {finding.text}")
            else:
                self._node.get_logger().warning(f"{self.topic}: {finding.text}")


def _image_topics(node: LifecycleNode) -> list[str]:
    """The image topics that other nodes publish."""
    own = {publisher.topic_name for publisher in node.publishers}
    return [
        topic
        for topic, types in node.get_topic_names_and_types()
        if topic not in own and set(types) & set(source.IMAGE_TYPES) and node.count_publishers(topic)
    ]
