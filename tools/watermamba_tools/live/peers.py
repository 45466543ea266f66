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

from watermamba_ros.feed.topics import COMPRESSED

DEPTH = 5


def message(fields: dict[str, Any]) -> Any:
    """An Image or a CompressedImage, of the fields that `watermamba_ros.feed.images` makes."""
    kind = CompressedImage if "format" in fields else Image
    made = kind(**{name: value for name, value in fields.items() if name != "data"})
    made.data.frombytes(fields["data"])
    return made


def stamp_of(frame: Any) -> int:
    """In nanoseconds, which are exact."""
    return frame.header.stamp.sec * 10**9 + frame.header.stamp.nanosec


def _kind(topic: str) -> type:
    return CompressedImage if topic.endswith(COMPRESSED) else Image


class _Peer(ExitStack):
    def __init__(self, name: str, namespace: str) -> None:
        super().__init__()
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.callback(self._context.shutdown)
        self._node = rclpy.create_node(
            name,
            namespace=namespace,
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self.callback(self._node.destroy_node)


class Camera(_Peer):
    def __init__(self, namespace: str, topic: str, reliable: bool = True) -> None:
        super().__init__(topic.partition("/")[0], namespace)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=DEPTH, reliability=policy)
        self._publisher: Any = self._node.create_publisher(_kind(topic), topic, qos)

    def send(self, frame: Any, stamp: int) -> None:
        frame.header.stamp.sec, frame.header.stamp.nanosec = divmod(stamp, 10**9)
        self._publisher.publish(frame)


class Listener(_Peer):
    """Calls `handlers[topic]` with each message and the steady time of its arrival, on its own thread."""

    def __init__(self, namespace: str, handlers: Mapping[str, Callable[[Any, float], object]]) -> None:
        super().__init__("listener", namespace)
        self.status: dict[str, dict[str, str]] = {}  # Each camera's latest diagnostic values.
        self._namespace = namespace
        self._node.create_subscription(DiagnosticArray, "diagnostics", self._on_diagnostics, DEPTH)
        for topic, handler in handlers.items():
            self._subscribe(topic, handler)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._stop = threading.Event()
        thread = threading.Thread(target=self._spin, name="listener")
        thread.start()
        for step in (self._executor.shutdown, thread.join, self._stop.set):
            self.callback(step)

    def _subscribe(self, topic: str, handler: Callable[[Any, float], object]) -> None:
        def receive(frame: Any) -> None:
            handler(frame, time.monotonic())

        self._node.create_subscription(_kind(topic), topic, receive, DEPTH)

    def _on_diagnostics(self, report: Any) -> None:
        for status in report.status:
            camera = status.name.partition(f"{self._namespace}/")[2]
            self.status[camera] = {pair.key: pair.value for pair in status.values}

    def _spin(self) -> None:
        while not self._stop.is_set():
            self._executor.spin_once(timeout_sec=0.2)
