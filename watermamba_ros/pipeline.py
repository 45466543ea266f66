"""Takes one camera's messages, or a stereo pair's, through a feed and to their outputs."""

import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus

from watermamba.errors import FrameError, InferenceError
from watermamba.frames import to_8bit
from watermamba_ros import unused_settings
from watermamba_ros.backlog import Backlog
from watermamba_ros.camera import Camera
from watermamba_ros.feed.capture import Moment, NoKeyframeError, UnpairedError
from watermamba_ros.feed.feed import Feed
from watermamba_ros.feed.messages import is_video
from watermamba_ros.model import Model
from watermamba_ros.notices import Notice, Severity
from watermamba_ros.output import header_of
from watermamba_ros.parameters import Parameters
from watermamba_ros.worker import Worker


class Pipeline:
    """The executor's thread receives, `decoder` decodes video, and `worker` enhances and publishes."""

    def __init__(
        self, cameras: Sequence[Camera], model: Model, parameters: Parameters, worker: Worker, decoder: Worker
    ) -> None:
        self.cameras = {camera.topic: camera for camera in cameras}
        self._model = model
        self._worker, self._decoder = worker, decoder
        self._parameters = parameters
        self._feed = Feed(
            list(self.cameras), None, parameters.settings, self._lose, overrides=parameters.overrides
        )
        self._intake = threading.Lock()  # Over the feed's steps before `enhance`.
        self._packets: Backlog[tuple[str, Any, float]] = Backlog()

    def wanted(self) -> bool:
        return any(output.wanted() for camera in self.cameras.values() for output in camera.outputs)

    def follow(self, active: bool) -> None:
        """Subscribes to the cameras while the node is active and an output has a listener."""
        wanted = active and self.wanted()
        for topic, camera in self.cameras.items():
            camera.subscription.follow(partial(self._receive, topic) if wanted else None)
        if not wanted:
            self._packets.take()
            with self._intake:
                self._feed.finish()

    def statuses(self, shared: list[Notice], summary: str) -> list[DiagnosticStatus]:
        """Each camera's diagnostics, with the node's `shared` notices."""
        feed = self._feed
        return [
            camera.status(
                self._video_notices(topic),
                shared,
                summary,
                {
                    "backend": self._model.backend,
                    "timed_by": "stamps" if feed.timeline.follows_stamps else "arrival",
                    "bit_depth": str(feed.settings_for(topic).bit_depth or feed.depth.bits or 8),
                },
            )
            for topic, camera in self.cameras.items()
        ]

    def _video_notices(self, topic: str) -> list[Notice]:
        with self._intake:
            decoder = self._feed.decoders.get(topic)
            waiting, doubtful = (decoder.waiting, decoder.doubtful) if decoder else (False, False)
        if waiting:
            return [Notice(Severity.WARN, "Waiting for a keyframe")]
        if doubtful:
            problem = "No keyframe has come, so whatever decodes is published, and may be smeared"
            return [Notice(Severity.WARN, problem, "Set the camera to send a keyframe every second")]
        return []

    def _receive(self, topic: str, message: Any, clock: float) -> None:
        self.cameras[topic].frame_id = header_of(message).frame_id
        self._feed.settings, self._feed.overrides = self._parameters.settings, self._parameters.overrides
        if not is_video(message):
            self._take_in([(topic, message, clock)])
            return
        now = time.monotonic()
        for camera, *_ in self._packets.add((topic, message, clock), now):
            self.cameras[camera].health.overran(now)
        self._decoder.submit(self, lambda: self._take_in(self._packets.take()))

    def _take_in(self, arrivals: Sequence[tuple[str, Any, float]]) -> None:
        """Hands on only the newest frame, so that a decoder which has fallen behind gets the CPU."""
        newest, dropped = None, 0
        for arrival in arrivals:
            with self._intake:
                for moment in self._feed.receive(*arrival):
                    dropped += newest is not None
                    newest = moment
        if newest:
            dropped += self._worker.submit(self, partial(self._process, newest))
        for camera in self.cameras.values():
            camera.health.count("dropped", dropped)

    def _lose(self, topic: str, error: FrameError) -> None:
        health = self.cameras[topic].health
        if isinstance(error, UnpairedError):
            health.unpaired(time.monotonic())
        elif isinstance(error, NoKeyframeError):
            health.count("dropped")
        else:
            health.rejected(time.monotonic(), str(error))

    def _process(self, moment: Moment) -> None:
        start, settings = time.monotonic(), self._feed.settings
        # Kind by kind, so that no raw frame of a pair waits for the other's JPEG.
        due = [
            (output, capture)
            for outputs in zip(*(camera.outputs for camera in self.cameras.values()), strict=True)
            for output, capture in zip(outputs, moment, strict=True)
            if output.due(start, settings)
        ]
        if not due or not self._enhance(moment):
            return
        for capture in moment:
            capture.enhanced = to_8bit(capture.enhanced)
        sent = set()
        for output, capture in due:
            try:
                output.send(capture, settings)
                sent.add(capture.camera)
            except FrameError as error:
                self._lose(capture.camera, error)
        end = time.monotonic()
        for topic in sent:
            self.cameras[topic].health.published(end, end - start)
        for capture in moment:
            own = self._feed.settings_for(capture.camera)
            self._parameters.warn_once(unused_settings.for_frame(capture, own, self._feed.depth.bits))

    def _enhance(self, moment: Moment) -> bool:
        """Whether there are frames to send, which are the raw ones if enhancing failed."""
        try:
            return bool(self._model.enhance(self._feed, moment))
        except (InferenceError, FrameError) as error:  # The second, if the mask does not fit.
            for camera in self.cameras.values():
                camera.health.failed(time.monotonic(), str(error))
            return True
