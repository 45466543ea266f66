"""Gives one clock to a stream that was joined from several, as `cat a.ts b.ts` and camcorders make them."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av

MAX_GAP = 3600  # Seconds. A longer one is a clock being set, and MP4 could not hold it.
MAX_OVERLAP = Fraction(1, 50)


def joined_packets(container: Any) -> Iterator[Any]:
    """Every track's packets. Where the clock starts again, all tracks go on together."""
    may_restart = container.format.flags & av.format.Flags.ts_discont.value
    offsets = [Fraction(0)]  # One for each part.
    last: dict[int, Fraction] = {}  # Each track's latest time.
    end = Fraction(0)
    for packet in _packets(container):
        if may_restart and packet.dts is not None and packet.stream.type in ("video", "audio"):
            time = packet.dts * packet.time_base
            previous = last.get(packet.stream.index, time + offsets[-1])
            # Another track may have reached the new part first. After a glitch, the old offset fits again.
            fitting = [each for each in offsets[-2:] if -MAX_OVERLAP <= time + each - previous <= MAX_GAP]
            if not fitting:
                offsets.append(end - time)
            offset = min(fitting or offsets[-1:])
            last[packet.stream.index] = time + offset
            end = max(end, time + offset + (packet.duration or 0) * packet.time_base)
            shift = round(offset / packet.time_base)
            packet.dts += shift
            packet.pts = None if packet.pts is None else packet.pts + shift
        yield packet


def _packets(container: Any) -> Iterator[Any]:
    with suppress(IndexError):  # PyAV raises it after the last packet if a new track appeared on the way.
        yield from (packet for packet in container.demux() if packet.size)
