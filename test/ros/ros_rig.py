"""Runs `enhance_node` in a process of its own, and plays its cameras and viewers over DDS on loopback."""

import array
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage, Image
from waiting import PATIENCE, until

from watermamba_ros.feed.images import stamp_seconds

HERE = Path(__file__).parent
OK, WARN, ERROR = 0, 1, 2
BUILD_PATIENCE = 180.0


def stay_on_loopback():
    """Sets this process's environment, which the processes that it starts inherit."""
    for name in (
        "FASTRTPS_DEFAULT_PROFILES_FILE",
        "FASTDDS_DEFAULT_PROFILES_FILE",
        "FASTDDS_BUILTIN_TRANSPORTS",
        "CYCLONEDDS_URI",
        "ROS_DISCOVERY_SERVER",
        "ROS_STATIC_PEERS",
    ):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)


def qos(reliable, depth=10):
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=policy)


class Ros(ExitStack):
    def __init__(self):
        super().__init__()
        stay_on_loopback()
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("rig", context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self.statuses = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self._numbers = itertools.count()
        self._stop = threading.Event()
        thread = threading.Thread(target=self._spin)
        thread.start()
        for step in (context.shutdown, self.node.destroy_node, thread.join, self._stop.set):
            self.callback(step)

    def rig(self, folder):
        return Rig(self, f"/rig{os.getpid()}_{next(self._numbers)}", folder)

    def between_callbacks(self, action, *args):
        """Humble's executor fails if another thread destroys what it is about to take from."""
        until(self.executor.create_task(action, *args).done, period=0.002)

    def _spin(self):
        while not self._stop.is_set():
            self.executor.spin_once(timeout_sec=0.1)

    def _on_diagnostics(self, report):
        for status in report.status:
            self.statuses.setdefault(status.name.partition(": ")[2], []).append(Status(status))


class Status:
    def __init__(self, status):
        self.name, self.message, self.hardware_id = status.name, status.message, status.hardware_id
        self.level = status.level[0]
        self.values = {pair.key: pair.value for pair in status.values}

    def count(self, name):
        return int(self.values[f"frames_{name}"])


class Rig(ExitStack):
    """Topics are relative to the rig's namespace."""

    def __init__(self, ros, namespace, folder):
        super().__init__()
        self.ros, self.namespace, self.folder = ros, namespace, folder

    def topic(self, name):
        return f"{self.namespace}/{name}"

    def start(self, *ros_args, faulty=False, **parameters):
        """With `faulty`, the files that faulty_node.py describes take effect in `self.folder`."""
        program = [HERE / "faulty_node.py", self.folder] if faulty else ["-m", "watermamba_ros.main"]
        return self.enter_context(NodeProcess(self, program, ros_args, {"threads": 1, **parameters}))

    def camera(self, name, kind=Image, reliable=True):
        return self.enter_context(Camera(self.ros, self.topic(name), kind, reliable))

    def viewer(self, name, reliable=True):
        return self.enter_context(Viewer(self.ros, self.topic(name), reliable))

    def status(self, name, wanted=lambda status: True, meanwhile=lambda: None, timeout=PATIENCE):
        """The camera's next diagnostic status that is `wanted`: a test, or a part of its message."""
        test = (lambda status: wanted in status.message) if isinstance(wanted, str) else wanted
        history = self.ros.statuses.setdefault(self.topic(name), [])
        start = len(history)
        try:
            return until(lambda: next(filter(test, history[start:]), None), meanwhile, timeout)
        except AssertionError:
            raise AssertionError(f"the last status was {history and vars(history[-1])}") from None


class NodeProcess(ExitStack):
    def __init__(self, rig, program, ros_args, parameters):
        super().__init__()
        self._rig = rig
        self._log = rig.folder / "node.log"
        command = [sys.executable, *program, "--ros-args", "-r", f"__ns:={rig.namespace}", *ros_args]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value)}"]
        environment = {**os.environ, "ROS_LOG_DIR": str(rig.folder)}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        self.callback(lambda: print(self.log))
        self.callback(self.process.kill)
        self.callback(self.stop)

    @property
    def log(self):
        return self._log.read_text()

    def ready(self):
        until(lambda: "is ready on" in self.log or self.process.poll() is not None, timeout=BUILD_PATIENCE)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def call(self, kind, service, request):
        client = self._rig.ros.node.create_client(kind, self._rig.topic(f"watermamba/{service}"))
        try:
            assert client.wait_for_service(PATIENCE)
            future = client.call_async(request)
            until(future.done)
            return future.result()
        finally:
            self._rig.ros.between_callbacks(self._rig.ros.node.destroy_client, client)

    def set(self, name, value):
        """Returns the reason for a refusal, or an empty string."""
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        [result] = self.call(SetParameters, "set_parameters", request).results
        assert result.successful != bool(result.reason)
        return result.reason

    def state(self):
        return self.call(GetState, "get_state", GetState.Request()).current_state.label

    def change(self, label):
        request = ChangeState.Request()
        request.transition.label = label
        return self.call(ChangeState, "change_state", request).success


class Camera(ExitStack):
    def __init__(self, ros, topic, kind, reliable):
        super().__init__()
        self.kind = kind
        self.publisher = ros.node.create_publisher(kind, topic, qos(reliable))
        self.callback(ros.between_callbacks, ros.node.destroy_publisher, self.publisher)

    def send(self, fields, stamp=None):
        """Publishes the fields, which camera_messages makes, and returns the message."""
        message = self.kind(**{**fields, "data": array.array("B", fields["data"])})
        nanoseconds = time.time_ns() if stamp is None else round(stamp * 1e9)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds, 10**9)
        message.header.frame_id = "optical"
        self.publisher.publish(message)
        return message

    def connect(self, viewer, fields):
        """Sends until a frame comes out, and returns that. The way is then clear for `through`."""
        start = time.time()
        return until(
            lambda: next((m for m in viewer.messages[::-1] if stamp_seconds(m) >= start), None),
            lambda: self.send(fields),
        )

    def through(self, viewer, fields, stamp=None):
        """Sends one frame, and returns what comes out with its header."""
        start = len(viewer.messages)
        header = self.send(fields, stamp).header
        return until(
            lambda: next((m for m in viewer.messages[start:] if m.header == header), None), period=0.003
        )


class Viewer(ExitStack):
    def __init__(self, ros, topic, reliable):
        super().__init__()
        self.messages = []
        kind = CompressedImage if topic.endswith("/compressed") else Image
        subscription = ros.node.create_subscription(kind, topic, self._keep, qos(reliable, depth=100))
        self.callback(ros.between_callbacks, ros.node.destroy_subscription, subscription)

    def _keep(self, message):
        self.messages.append(message)

    def stamps(self):
        return [stamp_seconds(message) for message in self.messages]
