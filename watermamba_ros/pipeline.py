"""Takes one camera's messages, or a stereo pair's, through a feed and to their outputs."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from watermamba.errors import FrameError, InferenceError
from watermamba_ros.camera import Camera
from watermamba_ros.feed.capture import Moment, UnpairedError
from watermamba_ros.feed.feed import Feed
from watermamba_ros.feed.images import to_8bit
from watermamba_ros.model import Model
from watermamba_ros.parameters import Parameters
from watermamba_ros.worker import Worker


class Pipeline:
    """`follow` and the subscriptions run on the executor's thread, and hand image work to the worker's."""

    def __init__(
        self, cameras: Sequence[Camera], model: Model, worker: Worker, parameters: Parameters
    ) -> None:
        self.cameras = {camera.topic: camera for camera in cameras}
        self._model = model
        self._worker = worker
        self._parameters = parameters
        overrides = {camera.topic: camera.overrides for camera in cameras}
        self.feed = Feed(list(self.cameras), None, parameters.settings, self._lose, overrides=overrides)

    def wanted(self) -> bool:
        return any(output.wanted() for camera in self.cameras.values() for output in camera.outputs)

    def follow(self, active: bool) -> None:
        """Subscribes to the cameras while the node is active and an output has a listener."""
        wanted = active and self.wanted()
        for topic, camera in self.cameras.items():
            camera.follow(partial(self._receive, topic) if wanted else None)
        if not wanted:
            self.feed.finish()

    def _receive(self, topic: str, message: Any, clock: float) -> None:
        self.feed.settings = self._parameters.settings
        for moment in self.feed.receive(topic, message, clock):
            if self._worker.submit(self, partial(self._process, moment)):
                for camera in self.cameras.values():
                    camera.health.dropped()

    def _lose(self, topic: str, error: FrameError) -> None:
        health = self.cameras[topic].health
        if isinstance(error, UnpairedError):
            health.unpaired(time.monotonic())
        else:
            health.rejected(time.monotonic(), str(error))

    def _process(self, moment: Moment) -> None:
        start, settings = time.monotonic(), self.feed.settings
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

    def _enhance(self, moment: Moment) -> bool:
        """Whether there are frames to send, which are the raw ones if inference failed."""
        try:
            return bool(self._model.enhance(self.feed, moment))
        except FrameError as error:
            for topic in self.cameras:
                self._lose(topic, error)
            return False
        except InferenceError as error:
            for camera in self.cameras.values():
                camera.health.failed(time.monotonic(), str(error))
            return True
