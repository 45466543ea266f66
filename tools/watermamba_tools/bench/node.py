"""The real node over DDS, beside an rclpy node that only republishes.

Both run throughout and take turns to be sent frames, so that the machine's load falls on them alike.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, cycle
from typing import TYPE_CHECKING, Any

from watermamba import Enhancer
from watermamba.frames import Frame
from watermamba_ros.feed.images import image_fields
from watermamba_tools.bench.footage import clear_clip, murky_clip
from watermamba_tools.bench.timing import BenchOptions, Row, race
from watermamba_tools.live import require_ros
from watermamba_tools.live.ledger import Deliveries, Ledger, percentile

if TYPE_CHECKING:
    from watermamba_tools.live.rig import Player

WIDTH, HEIGHT = 1920, 1080
TURNS, TURN_SECONDS = 4, 2.5
SETTLE = 1.0  # Seconds for the node to notice that its listener has gone.


@dataclass
class _Footage:
    """What a camera sends, round and round."""

    name: str
    rate: int
    messages: list[Any]
    enhancement_ms: float  # With no node and no DDS.


def _footage(name: str, rate: int, frames: list[Frame], enhancer: Enhancer) -> _Footage:
    from watermamba_tools.live.peers import message

    stream, turns, stamps = enhancer.stream(), cycle(frames), count(1, 1 / rate)
    [milliseconds] = race(lambda: stream(next(turns), next(stamps)), seconds=TURN_SECONDS / 2)
    return _Footage(name, rate, [message(image_fields(frame)) for frame in frames], milliseconds)


def _turn(player: "Player", footage: _Footage, seconds: float) -> tuple[Ledger, float]:
    """What came out, and the share of a core that the node took meanwhile."""
    start, cpu = time.monotonic(), player.node.cpu_seconds()
    ledger = player.repeat(footage.messages, footage.rate, seconds)
    end = max(*ledger.sent.values(), *ledger.arrived.values())
    return ledger, (player.node.cpu_seconds() - cpu) / (end - start)


def _live_row(ours: "Player", relay: "Player", footage: _Footage) -> Row:
    for player in (ours, relay):
        player.connect(footage.messages[0])
        _turn(player, footage, TURN_SECONDS / 5)  # Every queue's memory is touched once.
    deliveries, loads = [Deliveries(), Deliveries()], [0.0, 0.0]
    for _ in range(TURNS):
        for index, player in enumerate((ours, relay)):
            ledger, load = _turn(player, footage, TURN_SECONDS)
            deliveries[index].add(ledger)
            loads[index] += load / TURNS
    delay, relay_delay = (percentile(each.delays_ms, 50) for each in deliveries)
    baseline = relay_delay + footage.enhancement_ms
    peak, relay_peak = (player.node.megabytes(peak=True) for player in (ours, relay))
    note = (
        f"{delay / baseline:.2f}x the delay of {relay_delay:.2f} + {footage.enhancement_ms:.2f} ms; "
        f"delivered {deliveries[0].summary()} sent at {deliveries[0].rate_in.hertz:.1f} Hz, "
        f"on {loads[0]:.0%} of a core and at most {peak:.0f} MB; "
        f"the relay {deliveries[1].summary()}, on {loads[1]:.0%} and {relay_peak:.0f} MB"
    )
    what = f"The node's median delay, {WIDTH} x {HEIGHT} at {footage.rate} Hz in {footage.name}"
    return Row(what, delay, "a relay plus one enhancement", baseline, note)


def _idle_row(ours: "Player", relay: "Player", footage: _Footage) -> Row:
    """The cameras keep sending."""
    for player in (ours, relay):
        player.listener.close()
    time.sleep(SETTLE)
    load, relay_load = _turn(ours, footage, TURNS * TURN_SECONDS)[1], _turn(relay, footage, TURN_SECONDS)[1]
    what = "The node's CPU time a second with no listener"
    return Row(what, 1000 * load, "a relay", 1000 * relay_load, f"{load:.2%} of a core")


def rows(settings: BenchOptions) -> Iterator[Row]:
    require_ros()
    from watermamba_tools.live import relay as baseline
    from watermamba_tools.live.rig import Player, Rig, wait_for_model

    with Rig() as rig:
        # First, so that the node finds its caches filled, and compiling does not count in its memory.
        enhancer = Enhancer(settings.model, settings.backend, threads=settings.threads)
        clear = _footage("clear water", 60, clear_clip(WIDTH, HEIGHT), enhancer)
        murky = _footage("murk", 30, murky_clip(WIDTH, HEIGHT), enhancer)
        node = rig.start(model=settings.model, backend=settings.backend, threads=settings.threads)
        ours = rig.enter_context(Player(rig, node))
        relay = rig.enter_context(Player(rig, rig.start(["-m", baseline.__name__]), baseline.CAMERA))
        wait_for_model(node, ours.listener)
        found = [_live_row(ours, relay, clear), _live_row(ours, relay, murky), _idle_row(ours, relay, clear)]
    yield from found
