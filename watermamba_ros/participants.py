"""Publishers in a new DDS participant, for `route`'s detours."""

import ctypes
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from uuid import uuid4

import rclpy
from rclpy.node import Node
from rclpy.parameter import Parameter

from watermamba_ros.shared_memory import TABLES, lack_of_room, largest_segment

# Fast DDS takes at least a second to give up on a port, so a participant this young has not met its owner.
FRESH = 1.0


class Participants:
    """Outputs that clog together share a participant, because each takes a shared-memory segment."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._lock = threading.Lock()
        self._users: Counter[Node] = Counter()
        self._newest: Any = None
        self._started = 0.0

    @contextmanager
    def publisher(self, like: Any) -> Iterator[Any]:
        """A publisher of the same topic and QoS. Raises RuntimeError if DDS cannot start a participant."""
        with ExitStack() as stack:
            with self._lock:
                if self._newest not in self._users or time.monotonic() - self._started > FRESH:
                    self._newest, self._started = _hidden_twin(self._node), time.monotonic()
                node = self._newest
                self._users[node] += 1
            stack.callback(self._leave, node)
            publisher = node.create_publisher(like.msg_type, like.topic_name, like.qos_profile)
            stack.callback(node.destroy_publisher, publisher)
            yield publisher

    def _leave(self, node: Node) -> None:
        with self._lock:
            self._users[node] -= 1
            if not self._users[node]:
                del self._users[node]
                node.destroy_node()
                node.context.shutdown()


def _hidden_twin(node: Node) -> Node:
    """A node that is never spun, in the same domain and security enclave but in a context of its own."""
    # Without a segment it would start all the same, and lose frames over UDP.
    if reason := lack_of_room(largest_segment() + TABLES):
        raise RuntimeError(reason)
    own = node.get_name(), node.get_namespace()
    enclaves = {(name, space): at for name, space, at in node.get_node_names_and_namespaces_with_enclaves()}
    context = rclpy.Context()
    context.init(
        ["--ros-args", "--enclave", enclaves[own]],
        initialize_logging=False,
        domain_id=node.context.get_domain_id(),
    )
    with ExitStack() as on_failure:
        on_failure.callback(context.shutdown)
        with _participant(context):
            twin = rclpy.create_node(
                f"_{node.get_name()}_detour_{uuid4().hex[:8]}",
                namespace=node.get_namespace(),
                context=context,
                enable_rosout=False,
                start_parameter_services=False,
                parameter_overrides=[Parameter("start_type_description_service", value=False)],
            )
        on_failure.pop_all()
    return twin


@contextmanager
def _participant(context: Any) -> Iterator[None]:
    """Starts the context's participant, which lasts as long as any of its nodes.

    rclpy would hold the GIL, and so every frame, while Fast DDS clears a segment. ctypes lets go of it.
    """
    rcl, pointer = ctypes.CDLL("librcl.so"), ctypes.c_void_p
    rcl.rcl_context_get_rmw_context.restype = rcl.rmw_create_node.restype = pointer
    rmw_context = pointer(rcl.rcl_context_get_rmw_context(pointer(context.handle.pointer)))
    first = pointer(rcl.rmw_create_node(rmw_context, b"_starting", b"/"))
    if not first:
        raise RuntimeError("DDS cannot start one more participant")
    try:
        yield
    finally:
        rcl.rmw_destroy_node(first)
