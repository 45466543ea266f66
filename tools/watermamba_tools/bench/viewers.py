"""What a listener gets from the real node while a second viewer goes wrong, beside what it got before."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from watermamba_ros.feed.images import image_fields
from watermamba_ros.feed.topics import enhanced_topic
from watermamba_ros.process import shipped
from watermamba_ros.transport import VIEWER_PROFILE, profile_variable
from watermamba_tools.bench.footage import water
from watermamba_tools.bench.timing import BenchOptions, Row
from watermamba_tools.live import require_ros
from watermamba_tools.live.ledger import Ledger, percentile

if TYPE_CHECKING:
    from watermamba_tools.live.rig import Rig

WIDTH, HEIGHT, RATE = 1920, 1080, 30
BEFORE, AFTER = 3.0, 20.0  # Seconds. DDS drops a viewer that has not answered for 20.
FAULTS = {  # The signal that causes each, and whether the viewer has the viewer's profile.
    "slow": (signal.SIGUSR1, False),
    "stuck in its callback": (signal.SIGUSR2, False),
    "suspended": (signal.SIGSTOP, False),
    "killed": (signal.SIGKILL, False),
    "suspended, with the viewer's profile": (signal.SIGSTOP, True),
    "killed, with the viewer's profile": (signal.SIGKILL, True),
}


def _ledgers(
    rig: "Rig", settings: BenchOptions, messages: list[Any], fault: int, short_lease: bool
) -> tuple[Ledger, Ledger]:
    """Before and after the fault, on a node of its own."""
    from watermamba_tools.live import viewer as program
    from watermamba_tools.live.rig import CAMERA, Player, wait_for_model

    with ExitStack() as stack:
        node = rig.start(model=settings.model, backend=settings.backend, threads=settings.threads)
        profile = {profile_variable(os.environ): str(shipped(VIEWER_PROFILE))} if short_lease else {}
        viewer = rig.start(["-m", program.__name__, enhanced_topic(CAMERA)], profile)
        stack.callback(node.stop)
        stack.callback(viewer.stop)
        player = stack.enter_context(Player(rig, node))
        wait_for_model(node, player.listener)
        player.connect(messages[0])
        viewer.wait_until(
            lambda: player.repeat(messages, RATE, 1).arrived and viewer.last_words()[-1:].isdigit(),
            "the viewer's first frame",
        )
        before = player.repeat(messages, RATE, BEFORE)
        os.kill(viewer.pid, fault)
        return before, player.repeat(messages, RATE, AFTER)


def rows(settings: BenchOptions) -> Iterator[Row]:
    require_ros()
    from watermamba_tools.live.peers import message
    from watermamba_tools.live.rig import Rig

    messages = [message(image_fields(water(WIDTH, HEIGHT, seed))) for seed in range(3)]
    with Rig() as rig:
        found = {name: _ledgers(rig, settings, messages, *fault) for name, fault in FAULTS.items()}
    for name, (before, after) in found.items():
        delays, pause = (
            after.delays_ms(),
            after.longest_gap(min(after.sent.values()), max(after.sent.values())),
        )
        yield Row(
            f"Median delay of {WIDTH} x {HEIGHT} at {RATE} Hz beside a viewer that is {name}",
            percentile(delays, 50),
            "the same beside a healthy viewer",
            percentile(before.delays_ms(), 50),
            f"delivered {len(delays)} of {len(after.sent)} frames; the longest pause {1000 * pause:.0f} ms",
        )
