"""Keeps a subscriber whose process is suspended or killed from slowing a topic's other subscribers.

Fast DDS sends to such a subscriber until its lease ends, 20 s later, and creates and removes its
shared-memory port anew for every fragment: ten to twenty times the cost of sending a frame. A DDS
participant that starts afterwards never discovers it, so frames take a detour through one until then.
"""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from watermamba_ros.findings import Finding, Level
from watermamba_ros.ports import PROCESS, THREAD, PortCounter

CLOG = 12  # Ports created for one frame, at one or two for every 64 kB. A small frame is worth no detour.
CLOGGED_FRAMES = 2  # In a row. A subscriber that leaves in good order may clog one.
SETTLE = 4.0  # Seconds in which a new participant discovers whoever answers. They announce themselves in 3.
LOOK_PERIOD = 0.02
LINGER = 50  # Looks for which an unused detour stays, to finish delivering.
RESEND_LOOKS = 15  # The most that a frame waits at a change of publisher.

_SILENT = "A subscriber is suspended or was killed"
_AVOIDED = f"{_SILENT}. Frames go around it until it answers or DDS drops it"
_SLOWED = f"{_SILENT}, and slows the others until DDS drops it. Frames cannot go around it"


class Publisher(Protocol):
    def publish(self, message: Any) -> None: ...
    def get_subscription_count(self) -> int: ...


Fresh = Callable[[], AbstractContextManager[Publisher]]


class _Detour(threading.Thread):
    """Opens a fresh publisher, offers it while it leaves a subscriber out, and then closes it.

    `known` subscribers are certainly silent. Any more that it lacks may only be undiscovered as yet.
    """

    def __init__(self, direct: Publisher, fresh: Fresh, known: int) -> None:
        super().__init__(name="watermamba-detour")
        self._direct, self._fresh, self._known = direct, fresh, known
        self._closing = threading.Event()
        self.publisher: Publisher | None = None
        self.failure = ""
        self.start()

    def run(self) -> None:
        try:
            with self._fresh() as publisher:
                self._offer(publisher)
        except RuntimeError as error:
            self.failure = str(error)
        finally:
            self.publisher = None

    def close(self) -> None:
        self._closing.set()
        self.join()

    def _offer(self, publisher: Publisher) -> None:
        settled, unused = time.monotonic() + SETTLE, 0
        while unused < LINGER and not self._closing.wait(LOOK_PERIOD):
            silent = self._direct.get_subscription_count() - publisher.get_subscription_count()
            ready = silent > 0 and (silent <= self._known or time.monotonic() > settled)
            self.publisher = publisher if ready else None
            unused = 0 if silent > 0 else unused + 1


class Route:
    """Publishes on `direct`, or on a publisher from `fresh` while a subscriber clogs the way."""

    def __init__(self, direct: Publisher, fresh: Fresh) -> None:
        self._direct, self._fresh = direct, fresh
        self._detour: _Detour | None = None
        self._all_ports = PortCounter(PROCESS)
        self._clogged = 0
        self._diverted = False

    def publish(self, message: Any) -> Finding | None:
        # If the way has cleared meanwhile, whoever the detour leaves out is no longer the culprit.
        detour = self._detour.publisher if self._detour and (self._clogged or self._diverted) else None
        if self._diverted != (detour is not None):
            self._diverted = not self._diverted
            self._let_resending_end()
        counter = PortCounter(THREAD) if self._clogged or detour else None  # Else it only adds delay.
        (detour or self._direct).publish(message)
        # Fast DDS resends on a thread of its own, whose ports may be another topic's fault.
        own, anyones = counter.take() if counter else 0, self._all_ports.take()
        self._clogged = self._clogged + 1 if (own if detour else anyones) >= CLOG else 0
        if self._clogged == CLOGGED_FRAMES:  # Only once, in case a detour is no cure.
            self._open(known=min(own, 1))
        elif self._clogged and self._detour and self._detour.failure:
            return Finding(Level.WARN, f"{_SLOWED}: {self._detour.failure}")
        return Finding(Level.WARN, _AVOIDED) if detour else None

    def close(self) -> None:
        if self._detour:
            self._detour.close()

    def _let_resending_end(self) -> None:
        """Or a frame that one publisher is still mending could arrive after the other's newer ones."""
        for _ in range(RESEND_LOOKS):
            time.sleep(LOOK_PERIOD)
            if not self._all_ports.take():
                return

    def _open(self, known: int) -> None:
        if self._diverted or not (self._detour and self._detour.is_alive()):
            self.close()
            self._detour = _Detour(self._direct, self._fresh, known)
