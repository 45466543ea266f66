"""The way of a frame from one camera, or from a stereo pair, to its outputs."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from watermamba.errors import FrameError, InferenceError
from watermamba.frames import Frame
from watermamba_ros.feed.images import image_fields, jpeg_fields, stamp_seconds, to_8bit, to_frame
from watermamba_ros.feed.pairing import Pairing
from watermamba_ros.findings import Finding, Level
from watermamba_ros.health import SILENCE, Health
from watermamba_ros.model import Model
from watermamba_ros.rate_cap import RateCap
from watermamba_ros.settings import Settings
from watermamba_ros.worker import Worker


class Output(Protocol):
    def wanted(self) -> bool: ...
    def send(self, header: Any, fields: dict[str, Any]) -> None: ...


class Eye(Protocol):
    """What a pipeline needs of a camera."""

    @property
    def health(self) -> Health: ...
    @property
    def overrides(self) -> dict[str, Any]: ...
    @property
    def raw(self) -> Output: ...
    @property
    def jpeg(self) -> Output: ...


class Pipeline:
    """`receive` and `rest` run on the executor's thread, and hand the image work to the worker's."""

    def __init__(
        self, eyes: Sequence[Eye], model: Model, worker: Worker, settings: Callable[[], Settings]
    ) -> None:
        self._eyes = eyes
        self._model = model
        self._worker = worker
        self._settings = settings
        self._pairing: Pairing[Any] = Pairing(lambda eye: eyes[eye].health.dropped())
        self._unpaired_since: float | None = None
        self._jpeg_cap = RateCap()

    def wanted(self) -> bool:
        return any(eye.raw.wanted() or eye.jpeg.wanted() for eye in self._eyes)

    def rest(self) -> None:
        """Lets go of frames that wait for a partner, as no more will come."""
        self._pairing.clear()
        self._unpaired_since = None

    def receive(self, eye: int, message: Any) -> None:
        messages = self._pair(eye, message) if len(self._eyes) == 2 else (message,)
        if messages and self._worker.submit(self, partial(self._process, messages)):
            for each in self._eyes:
                each.health.dropped()

    def _pair(self, eye: int, message: Any) -> Sequence[Any] | None:
        now, tolerance = time.monotonic(), self._settings().stereo_tolerance
        pair = self._pairing.add(eye, stamp_seconds(message), message, tolerance)
        if pair:
            self._unpaired_since = None
        elif self._unpaired_since is None:
            self._unpaired_since = now
        elif now - self._unpaired_since > SILENCE:
            text = (
                f"No frame of the other stereo camera has a stamp within {tolerance:g} s of this one's, "
                "so both are dropped: check that camera, synchronise the two or raise stereo_tolerance"
            )
            self._eyes[eye].health.note(now, Finding(Level.WARN, text))
        return pair

    def _process(self, messages: Sequence[Any]) -> None:
        start, settings = time.monotonic(), self._settings()
        raw = [eye.raw.wanted() for eye in self._eyes]
        jpeg = [eye.jpeg.wanted() for eye in self._eyes]
        if any(jpeg) and not self._jpeg_cap.admit(start, settings.jpeg_max_rate):
            jpeg = [False] * len(jpeg)
        if not any(raw + jpeg):
            return

        frames = self._convert(messages, settings)
        if frames is None:
            return
        try:
            frames = [to_8bit(frame) for frame in self._enhance(frames, stamp_seconds(messages[0]), settings)]
            # Every raw frame goes before any JPEG, so that the tether adds nothing to its delay.
            for eye, message, frame, due in zip(self._eyes, messages, frames, raw, strict=True):
                if due:
                    eye.raw.send(message.header, image_fields(frame))
            for eye, message, frame, due in zip(self._eyes, messages, frames, jpeg, strict=True):
                if due:
                    eye.jpeg.send(message.header, jpeg_fields(frame, settings.jpeg_quality))
        except FrameError as error:
            for eye in self._eyes:
                eye.health.rejected(start, str(error))
            return
        end = time.monotonic()
        for eye, sent_raw, sent_jpeg in zip(self._eyes, raw, jpeg, strict=True):
            if sent_raw or sent_jpeg:
                eye.health.published(end, end - start)

    def _convert(self, messages: Sequence[Any], settings: Settings) -> Sequence[Frame] | None:
        """The messages' frames, or None if any is broken: a pair is dropped together."""
        now, frames = time.monotonic(), []
        for eye, message in zip(self._eyes, messages, strict=True):
            own = settings.updated(eye.overrides) if eye.overrides else settings
            try:
                frames.append(to_frame(message, own.encoding, own.bit_depth))
            except FrameError as error:
                eye.health.rejected(now, str(error))
                for other in self._eyes:
                    if other is not eye:
                        other.health.dropped()
                return None
            if frames[-1].dtype == np.uint16 and own.bit_depth == 16:
                eye.health.sample_depth(now, frames[-1])
        return frames

    def _enhance(self, frames: Sequence[Frame], stamp: float, settings: Settings) -> Sequence[Frame]:
        if not settings.enabled or settings.strength == 0:
            return frames
        try:
            return self._model.enhance(self, frames, stamp, settings)
        except InferenceError as error:
            for eye in self._eyes:
                eye.health.failed(time.monotonic(), str(error))
            return frames
