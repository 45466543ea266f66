"""Plays a recording through the real node, and films what comes out beside what went in.

It goes take by take: read, play live, encode. So memory is bounded, and neither the decoder nor the encoder
competes with the node. The stamps run on from take to take, so the node's smoothing sees one unbroken stream.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import cv2
import numpy as np

from watermamba.files import Output
from watermamba.frames import Frame
from watermamba_ros.feed.images import image_fields, to_frame
from watermamba_tools.live import LiveError
from watermamba_tools.live.ledger import Deliveries
from watermamba_tools.live.peers import message
from watermamba_tools.live.rig import Player, Rig, wait_for_model
from watermamba_tools.live.side_by_side import side_by_side
from watermamba_tools.live.takes import next_take, stamped
from watermamba_tools.media import Recording
from watermamba_tools.media.video import VideoWriter

JPEG = (cv2.IMWRITE_JPEG_QUALITY, 90)


class _Film:
    """Writes the video, and keeps the delivered frames that are nearest to the numbers in `stills`."""

    def __init__(self, writer: VideoWriter, remark: str, stills: Sequence[int]) -> None:
        self._writer, self._remark, self._wanted = writer, remark, stills
        self._number = 0
        self._shown: Any = None
        self.stills: dict[int, Frame] = {}

    def add(self, stamp: int, raw: Any, enhanced: Any | None) -> None:
        """In place of a frame that was not delivered the last one stays up, as it would in a viewer."""
        self._shown = enhanced or self._shown
        if self._shown:
            both = side_by_side(to_frame(raw), to_frame(self._shown), self._remark)
            self._writer.write(both, stamp * 1e-9)
            for wanted in self._wanted:
                if enhanced and (self._number <= wanted or wanted not in self.stills):
                    self.stills[wanted] = both
        self._number += 1


def run(
    recording: Recording,
    video: Output,
    picture: Output,
    remark: str,
    stills: Sequence[int],
    say: Callable[[str], object],
    **parameters: object,
) -> Deliveries:
    """The picture shows the frames with the numbers in `stills`, one above another."""
    deliveries = Deliveries()
    with VideoWriter(video) as writer, Rig() as rig, closing(recording.shots()) as shots:
        film = _Film(writer, remark, stills)
        say("Starting the node. The first start also compiles the model.")
        node = rig.start(**parameters)
        player = rig.enter_context(Player(rig, node))
        frames = stamped(shots, time.time_ns())
        while take := {stamp: message(image_fields(frame)) for stamp, frame in next_take(frames)}:
            if not deliveries.sent:
                first = next(iter(take.values()))
                say(f"It runs on {wait_for_model(node, player.listener)}.")
                say(f"Playing {recording.path.name}, {first.width} x {first.height}, into it over DDS.")
                player.connect(first)
            enhanced: dict[int, Any] = {}
            deliveries.add(player.play(take.items(), enhanced.__setitem__))
            for stamp in list(take):
                film.add(stamp, take.pop(stamp), enhanced.pop(stamp, None))
            say(f"  {deliveries.sent} frames played")
        if not film.stills:
            raise LiveError(f"no frame of {recording.path} came out of the node")
    with picture.writing() as partial:
        partial.write_bytes(cv2.imencode(".jpg", np.vstack([*film.stills.values()]), JPEG)[1].tobytes())
    return deliveries
