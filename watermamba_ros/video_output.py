"""A camera's H.264 topics: one encoder, and a wrapper for each message package that is installed."""

import time
from functools import cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from rclpy.lifecycle import LifecycleNode

from watermamba.errors import FrameError
from watermamba_ros.feed.capture import Capture
from watermamba_ros.feed.images import at_most_wide
from watermamba_ros.feed.messages import FFMPEG_PACKET, packet_fields
from watermamba_ros.feed.topics import FFMPEG, FOXGLOVE
from watermamba_ros.health import Health
from watermamba_ros.output import CameraOutput, header_of, publish
from watermamba_ros.publishers import USUAL_TYPES, message_class
from watermamba_ros.settings import Settings
from watermamba_ros.worker import Worker

if TYPE_CHECKING:
    from watermamba_ros.feed.video.encoder import Encoder

VIDEO_DEPTH = 30  # A lost packet spoils those after it, so a listener may fall this far behind.


@cache
def video_transports() -> list[str]:
    """The endings of the video topics that can be offered here."""
    installed = [ending for ending in (FFMPEG, FOXGLOVE) if message_class(USUAL_TYPES[ending])]
    return installed if find_spec("av") else []


class VideoOutput(CameraOutput):
    """Encodes on a worker of its own, which skips frames rather than hold up the other outputs."""

    def __init__(self, node: LifecycleNode, raw_topic: str, worker: Worker, health: Health) -> None:
        super().__init__(node)
        self._worker, self._health = worker, health
        self._types = [USUAL_TYPES[ending] for ending in video_transports()]
        for kind, ending in zip(self._types, video_transports(), strict=True):
            self._advertise(message_class(kind), raw_topic + ending, VIDEO_DEPTH)
        self._listeners = [0] * len(self._types)
        self._encoder: Encoder
        worker.submit((self, "start"), self._start)

    def send(self, capture: Capture, settings: Settings) -> None:
        if self._worker.submit(self, partial(self._encode, capture, settings)):
            self._health.count("not_encoded")

    def _start(self) -> None:
        """Loading FFmpeg and trying the hardware takes seconds, which the first listener must not wait."""
        from watermamba_ros.feed.video.encoder import Encoder, best_encoder

        self._encoder = Encoder(name=best_encoder())
        self._node.get_logger().info(f"H.264 for {self.topics[0]} is encoded by {self._encoder.name}")

    def _encode(self, capture: Capture, settings: Settings) -> None:
        listeners = [publisher.get_subscription_count() for publisher in self._publishers]
        joined = any(now > before for now, before in zip(listeners, self._listeners, strict=True))
        self._listeners = listeners
        self._encoder.bitrate, self._encoder.threads = settings.video_bitrate, settings.threads
        frame = at_most_wide(capture.enhanced, settings.tether_width)
        try:
            packet = self._encoder.encode(frame, capture.time, keyframe=joined)
        except FrameError as error:
            self._health.rejected(time.monotonic(), str(error))
            return
        header = header_of(capture.message)
        foxglove_header = {"timestamp": header.stamp, "frame_id": header.frame_id}
        for kind, publisher, count in zip(self._types, self._publishers, listeners, strict=True):
            if count:
                stamp = {"header": header} if kind == FFMPEG_PACKET else foxglove_header
                publish(publisher, **stamp, **packet_fields(kind, packet))
