"""The node's neighbours. Each is a DDS participant of its own, as a separate program would be."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage, Image

from watermamba_ros.feed.topics import transport_of
from watermamba_ros.publishers import USUAL_TYPES, message_class

DEPTH = 5


def message(fields: dict[str, Any], kind: type | None = None) -> Any:
    """A message of the fields that `watermamba_ros.feed` makes: by default an Image or a CompressedImage."""
    kind = kind or (CompressedImage if "format" in fields else Image)
    made = kind(**{name: value for name, value in fields.items() if name != "data"})
    made.data.frombytes(fields["data"])
    return made


def stamp_of(frame: Any) -> int:
    """In nanoseconds, which are exact."""
    return frame.header.stamp.sec * 10**9 + frame.header.stamp.nanosec


def set_stamp(frame: Any, nanoseconds: int) -> None:
    frame.header.stamp.sec, frame.header.stamp.nanosec = divmod(nanoseconds, 10**9)


def message_kind(topic: str) -> Any:
    """The class that goes with the ending of the topic's name; None if its package is not installed."""
    return message_class(USUAL_TYPES[transport_of(topic)])


def qos(reliable: bool, depth: int = DEPTH) -> QoSProfile:
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=policy)


class CameraStatus:
    """What the node's diagnostics say of one camera."""

    def __init__(self, status: Any) -> None:
        self.name, self.message, self.hardware_id = status.name, status.message, status.hardware_id
        self.topic = status.name.partition(": ")[2]
        self.level = status.level[0]
        self.values: dict[str, str] = {pair.key: pair.value for pair in status.values}

    def count(self, name: str) -> int:
        return int(self.values[f"frames_{name}"])


class _Peer(ExitStack):
    def __init__(self, name: str, namespace: str) -> None:
        super().__init__()
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.callback(self._context.shutdown)
        self.node = rclpy.create_node(
            name,
            namespace=namespace,
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self.callback(self.node.destroy_node)


class CameraDriver(_Peer):
    def __init__(self, namespace: str, topic: str, reliable: bool = True) -> None:
        super().__init__(topic.partition("/")[0], namespace)
        self._publisher: Any = self.node.create_publisher(message_kind(topic), topic, qos(reliable))

    def send(self, frame: Any, stamp: int) -> None:
        set_stamp(frame, stamp)
        self._publisher.publish(frame)


class Listener(_Peer):
    """Calls `handlers[topic]` with each message and the steady time of its arrival, on its own thread."""

    def __init__(self, namespace: str, handlers: Mapping[str, Callable[[Any, float], object]]) -> None:
        super().__init__("listener", namespace)
        self.latest: dict[str, CameraStatus] = {}  # By the camera's full topic.
        self.node.create_subscription(DiagnosticArray, "diagnostics", self._on_diagnostics, 2 * DEPTH)
        for topic, handler in handlers.items():
            self._subscribe(topic, handler)
        self.executor = SingleThreadedExecutor(context=self._context)
        self.executor.add_node(self.node)
        self._stop = threading.Event()
        thread = threading.Thread(target=self._spin, name="listener")
        thread.start()
        for step in (self.executor.shutdown, thread.join, self._stop.set):
            self.callback(step)

    def on_status(self, status: CameraStatus) -> None:
        self.latest[status.topic] = status

    def _subscribe(self, topic: str, handler: Callable[[Any, float], object]) -> None:
        def receive(frame: Any) -> None:
            handler(frame, time.monotonic())

        self.node.create_subscription(message_kind(topic), topic, receive, DEPTH)

    def _on_diagnostics(self, report: Any) -> None:
        for status in report.status:
            self.on_status(CameraStatus(status))

    def _spin(self) -> None:
        while not self._stop.is_set():
            self.executor.spin_once(timeout_sec=0.1)
