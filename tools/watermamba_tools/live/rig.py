"""Starts the real node on loopback, and plays a camera through it."""

import os
import signal
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from typing import Any

from watermamba_ros import allocator
from watermamba_ros.feed.topics import enhanced_topic
from watermamba_ros.settings import DEFAULT_CAMERAS
from watermamba_tools.live import loopback
from watermamba_tools.live.ledger import Ledger
from watermamba_tools.live.peers import CameraDriver, Listener, stamp_of
from watermamba_tools.live.process import ENHANCE_NODE, NodeProcess, ros_arguments

(CAMERA,) = DEFAULT_CAMERAS
STRAGGLERS = 0.5  # Seconds without a frame after which those still missing count as lost.


class Rig(ExitStack):
    """Whatever it starts ends with it. Fast DDS reads a profile only once in a process."""

    def __init__(self) -> None:
        super().__init__()
        self.namespace = f"/watermamba_rig_{os.getpid()}"
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="watermamba-")))
        self.callback(os.environ.update, dict(os.environ))
        self.callback(os.environ.clear)
        loopback.confine_this_process(self._folder)
        os.environ.update(loopback.large_segments(self._folder))
        allocator.tune_this_process()
        # Terminating the rig must not leave its node running.
        self.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )

    def start(
        self,
        program: Iterable[str] = ENHANCE_NODE,
        variables: Mapping[str, str] | None = None,
        /,
        **parameters: object,
    ) -> NodeProcess:
        arguments = [*program, *ros_arguments(self.namespace, parameters), "-r", "/diagnostics:=diagnostics"]
        log = self._folder / f"{uuid.uuid4().hex}.log"
        node = NodeProcess(arguments, log, {**allocator.VARIABLES, **(variables or {})})
        self.callback(node.stop)
        return node


def wait_for_model(node: NodeProcess, listener: Listener) -> str:
    """Waits until the node enhances and the listener has heard so. Returns its back end."""

    def backends() -> set[str]:
        return {status.values["backend"] for status in listener.latest.copy().values()} - {"none"}

    node.wait_until_ready()
    node.wait_until(backends, "the node's diagnostics")
    return backends().pop()


class Player(ExitStack):
    """One camera into a node, and one listener to `output`, by default the topic named like the camera's."""

    def __init__(self, rig: Rig, node: NodeProcess, topic: str = CAMERA, output: str | None = None) -> None:
        super().__init__()
        self.node = node
        self._ledger = Ledger()
        self._keep: Callable[[int, Any], object] = _discard
        self.camera = self.enter_context(CameraDriver(rig.namespace, topic))
        handlers = {output or enhanced_topic(topic): self._on_frame}
        self.listener = self.enter_context(Listener(rig.namespace, handlers))

    def connect(self, frame: Any) -> None:
        """Sends the frame until it comes out: discovery is then over, and the node has met its format."""
        self.node.wait_until(lambda: self.play([(time.time_ns(), frame)]).arrived, "a frame to come out")

    def repeat(self, frames: Sequence[Any], rate: int, seconds: float) -> Ledger:
        """Plays the messages round and round, stamped from now on."""
        origin = time.time_ns()
        stamps = (origin + number * 10**9 // rate for number in range(round(seconds * rate)))
        return self.play(zip(stamps, cycle(frames)))

    def play(
        self, frames: Iterable[tuple[int, Any]], keep: Callable[[int, Any], object] | None = None
    ) -> Ledger:
        """Sends each message when its stamp falls due, and gives `keep` those that return, by stamp."""
        ledger = self._ledger = Ledger()
        self._keep = keep or _discard
        offset, stamp = None, None
        for stamp, frame in frames:
            offset = time.monotonic() - stamp * 1e-9 if offset is None else offset
            time.sleep(max(0.0, offset + stamp * 1e-9 - time.monotonic()))
            ledger.sent[stamp] = time.monotonic()
            self.camera.send(frame, stamp)
        count, since = -1, 0.0
        while stamp not in ledger.arrived and (count < len(ledger.arrived) or time.monotonic() < since):
            if count < len(ledger.arrived):
                count, since = len(ledger.arrived), time.monotonic() + STRAGGLERS
            time.sleep(0.005)
        self._ledger = Ledger()
        self.node.check()
        return ledger

    def _on_frame(self, frame: Any, now: float) -> None:
        ledger, stamp = self._ledger, stamp_of(frame)
        if stamp in ledger.sent:
            self._keep(stamp, frame)  # First, as `play` returns once the ledger has the last frame.
            ledger.arrive(stamp, now)


def _discard(stamp: int, frame: Any) -> None:
    pass
