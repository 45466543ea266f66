"""One camera as the node has it: its subscription, its outputs and its diagnostic status."""

import time
from collections.abc import Iterable

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.lifecycle import LifecycleNode

from watermamba_ros.feed.topics import output_topics
from watermamba_ros.health import Health
from watermamba_ros.notices import Notice, RepeatFilter, Severity
from watermamba_ros.output import CameraOutput, JpegOutput, RawOutput
from watermamba_ros.subscription import CameraSubscription
from watermamba_ros.video_output import VideoOutput, video_transports
from watermamba_ros.worker import Worker

DISCOVERY = 2.0  # Seconds after the start in which an empty graph means nothing yet.


class Camera:
    def __init__(self, node: LifecycleNode, name: str, video_worker: Worker) -> None:
        self._node = node
        self.topic = node.resolve_topic_name(name)
        self.frame_id = ""
        self.health = Health()
        self.subscription = CameraSubscription(node, name, self.health)
        self.outputs: list[CameraOutput] = [RawOutput(node, output_topics(self.topic).raw)]
        # The siblings follow the raw output's final name, so that remapping it takes them along.
        [self._raw_topic] = self.outputs[0].topics
        if video_transports():
            self.outputs.append(VideoOutput(node, self._raw_topic, video_worker, self.health))
        self.outputs.append(JpegOutput(node, self._raw_topic))
        self.output_topics = [topic for output in self.outputs for topic in output.topics]
        self._repeats = RepeatFilter()
        self._created = time.monotonic()

    def status(
        self, own: list[Notice], shared: list[Notice], summary: str, values: dict[str, str]
    ) -> DiagnosticStatus:
        """The diagnostics, with more notices of its `own` and the node's `shared` ones. Logs what is new."""
        now = time.monotonic()
        own = [*own, *self.health.notices(now, self.subscription.remedy())]
        if absence := self.subscription.absence():
            own.append(absence)
        if now - self._created > DISCOVERY:
            self._log(self._repeats.new_among(own, now))
        notices = sorted(own + shared, key=lambda notice: -notice.severity)
        values = (
            self.health.values(now) | values | {"input": str(self.subscription), "output": self._raw_topic}
        )
        return DiagnosticStatus(
            level=bytes([notices[0].severity if notices else Severity.OK]),
            name=f"{self._node.get_name()}: {self.topic}",
            message=" | ".join(map(str, notices)) or summary,
            hardware_id=self.frame_id or self.topic,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def destroy(self) -> None:
        self.subscription.close()
        for output in self.outputs:
            output.destroy()

    def _log(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            if notice.severity == Severity.ERROR:  # rclpy ties each line of code to one severity.
                self._node.get_logger().error(f"{self.topic}: {notice}")
            else:
                self._node.get_logger().warning(f"{self.topic}: {notice}")
