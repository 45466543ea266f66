"""The live rig's parts, arranged for tests: one participant plays every camera and viewer, on loopback."""

import itertools
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from waiting import PATIENCE, until

from watermamba_ros.feed.images import stamp_seconds
from watermamba_tools.live import loopback, peers
from watermamba_tools.live.process import ENHANCE_NODE, NodeProcess, ros_arguments

HERE = Path(__file__).parent
OK, WARN, ERROR = 0, 1, 2
BUILD_PATIENCE = 180.0


class Ros(peers.Listener):
    """Puts this process, and so those that it starts, on loopback. It keeps every camera's diagnostics."""

    def __init__(self):
        logs = tempfile.TemporaryDirectory()
        loopback.confine_this_process(Path(logs.name))
        self.statuses = {}
        self._numbers = itertools.count()
        super().__init__("/", {})
        self.enter_context(logs)

    def rig(self, folder):
        return NamespacedRig(self, f"/rig{os.getpid()}_{next(self._numbers)}", folder)

    def between_callbacks(self, action, *args):
        """Humble's executor fails if another thread destroys what it is about to take from."""
        until(self.executor.create_task(action, *args).done, period=0.002)

    def on_status(self, status):
        self.statuses.setdefault(status.topic, []).append(status)


class NamespacedRig(ExitStack):
    """Topics are relative to the rig's namespace."""

    def __init__(self, ros, namespace, folder):
        super().__init__()
        self.ros, self.namespace, self.folder = ros, namespace, folder
        self._numbers = itertools.count()

    def topic(self, name):
        return f"{self.namespace}/{name}"

    def start(self, *ros_args, faulty=False, with_profile=True, **parameters):
        """With `faulty`, the files that faulty_node.py describes take effect in `self.folder`.

        Without `with_profile`, the node is left to choose its own, which a small /dev/shm has no room for.
        """
        program = [HERE / "faulty_node.py", self.folder] if faulty else ENHANCE_NODE
        arguments = [*program, *ros_arguments(self.namespace, {"threads": 1, **parameters}), *ros_args]
        variables = loopback.large_segments(self.folder) if with_profile else {}
        node = DrivenNode(self, arguments, self.folder / f"node{next(self._numbers)}.log", variables)
        self.callback(lambda: print(node.log))
        self.callback(node.stop)
        return node

    def camera(self, name, kind=Image, reliable=True):
        return self.enter_context(Sender(self.ros, self.topic(name), kind, reliable))

    def viewer(self, name, reliable=True, kind=None):
        kind = kind or peers.message_kind(name)
        return self.enter_context(Viewer(self.ros, self.topic(name), kind, reliable))

    def status(self, name, wanted=lambda status: True, meanwhile=lambda: None, timeout=PATIENCE):
        """The camera's next diagnostic status that is `wanted`: a test, or a part of its message."""
        test = (lambda status: wanted in status.message) if isinstance(wanted, str) else wanted
        history = self.ros.statuses.setdefault(self.topic(name), [])
        start = len(history)
        try:
            return until(lambda: next(filter(test, history[start:]), None), meanwhile, timeout)
        except AssertionError:
            raise AssertionError(f"the last status was {history and vars(history[-1])}") from None


class DrivenNode(NodeProcess):
    """The node's process, with its parameter and lifecycle services."""

    def __init__(self, rig, *arguments):
        super().__init__(*arguments)
        self._rig = rig

    def ready(self):
        self.wait_until_ready(BUILD_PATIENCE)
        return self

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


class Sender(ExitStack):
    def __init__(self, ros, topic, kind, reliable):
        super().__init__()
        self.kind = kind
        self.publisher = ros.node.create_publisher(kind, topic, peers.qos(reliable, depth=10))
        self.callback(ros.between_callbacks, ros.node.destroy_publisher, self.publisher)

    def send(self, fields, stamp=None):
        """Publishes the fields, which camera_messages makes, and returns the message."""
        message = peers.message(fields, self.kind)
        peers.set_stamp(message, time.time_ns() if stamp is None else round(stamp * 1e9))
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
    def __init__(self, ros, topic, kind, reliable):
        super().__init__()
        self.messages = []
        subscription = ros.node.create_subscription(kind, topic, self._keep, peers.qos(reliable, depth=100))
        self.callback(ros.between_callbacks, ros.node.destroy_subscription, subscription)

    def _keep(self, message):
        self.messages.append(message)

    def stamps(self):
        return [stamp_seconds(message) for message in self.messages]
