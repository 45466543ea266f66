"""The one way from a camera's messages to enhanced frames, for the node, `enhance` and `evaluate`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from watermamba import Enhancer
from watermamba.errors import FrameError
from watermamba.picture.mask import read_mask
from watermamba_ros.feed.bit_depth import BitDepth, stretch
from watermamba_ros.feed.capture import Capture, Moment, UnpairedError
from watermamba_ros.feed.images import stamp_seconds, to_frame
from watermamba_ros.feed.messages import is_video, video_codec
from watermamba_ros.feed.pairing import PATIENCE, Pairing
from watermamba_ros.feed.timeline import Timeline
from watermamba_ros.settings import RULES, Overrides, Settings

if TYPE_CHECKING:
    from watermamba_ros.feed.video.decoder import Decoder

NO_PYAV = "video needs PyAV: install it with pip install av"


class Feed:
    """One camera, or the left and the right of a stereo pair.

    Calling it does everything for one message. A caller that wants threads, or only the newest frame, takes
    the steps itself: `receive` every message in order, `decode` on any thread if it likes, and `enhance` in
    order, leaving out what moments it must. `on_loss(camera, error)` hears of each frame that is given up.
    """

    def __init__(
        self,
        cameras: Sequence[str],
        enhancer: Enhancer | None,
        settings: Settings,
        on_loss: Callable[[str, FrameError], object],
        *,
        overrides: Overrides | None = None,
        patience: float = PATIENCE,
    ) -> None:
        self.cameras = tuple(cameras)
        self.settings = settings
        self.overrides = overrides or {}
        """This and `settings` may be replaced between frames. The masks are read only now."""
        self.timeline = Timeline()
        self.depth = BitDepth()  # One for a pair, whose two pictures must stay equally bright.
        self.decoders: dict[str, Decoder] = {}
        """Of the cameras that send video."""
        self._on_loss = on_loss
        self._pairing = Pairing(self._lose_unpaired, patience)
        paths = [self.settings_for(camera).mask for camera in self.cameras]
        masks = tuple(read_mask(path) if path else None for path in paths)
        self._mask: Any = masks if len(masks) == 2 else masks[0]
        self.use(enhancer)

    def use(self, enhancer: Enhancer | None) -> None:
        """Starts afresh with this enhancer. With none, frames pass through."""
        self._stream = enhancer.stream(mask=self._mask, as_8bit=True) if enhancer else None

    def settings_for(self, camera: str) -> Settings:
        """With the camera's overrides. What a pair must share is the left's, or else the right's."""
        own = dict(self.overrides.get(camera, {}))
        for eye in reversed(self.cameras):
            own |= {
                name: value for name, value in self.overrides.get(eye, {}).items() if RULES[name].per_pair
            }
        return self.settings.updated(own) if own else self.settings

    def __call__(self, camera: str, message: Any, clock: float, tag: Any = None) -> list[Capture]:
        """The enhanced captures that this message completes."""
        return [each for moment in self.receive(camera, message, clock, tag) for each in self.enhance(moment)]

    def receive(self, camera: str, message: Any, clock: float, tag: Any = None) -> list[Moment]:
        """The moments that this message completes. `clock` is when it was recorded or received.

        In place of a message it takes a frame of a video file, at full range, with its time as `clock`.
        """
        if isinstance(message, np.ndarray):
            return self._moments(
                [Capture(camera, message, clock, clock, tag, message.nbytes, lambda: message)]
            )
        capture = Capture(camera, message, stamp_seconds(message), clock, tag, len(message.data))
        if is_video(message):
            return self._moments(self._from_packet(capture))
        return self._moments([*self._end_video(camera), capture])

    def finish(self) -> list[Moment]:
        """The moments that were still held back, once the messages end or pause."""
        moments = self._moments([each for camera in self.cameras for each in self._end_video(camera)])
        self._pairing.clear()
        return moments

    def decode(self, moment: Moment) -> Moment:
        """Fills in each capture's `frame` or `error`. Threads may call this at once."""
        for capture in moment:
            if capture.frame is None and capture.error is None:
                try:
                    encoding = self.settings_for(capture.camera).encoding
                    capture.frame = (
                        capture.source() if capture.source else to_frame(capture.message, encoding)
                    )
                except FrameError as error:
                    capture.error = error
        return moment

    def enhance(self, moment: Moment) -> Moment:
        """The moment with `frame` and `enhanced` filled in, or nothing if a frame of it is broken.

        If the enhancer raises, so does this, and `enhanced` is then the frame as it came.
        """
        if any(capture.error for capture in self.decode(moment)):
            for capture in moment:
                self._on_loss(capture.camera, capture.error or UnpairedError("its stereo partner is broken"))
            return ()
        self._stretch(moment)
        for capture in moment:
            capture.enhanced = capture.frame
        settings, stream = self.settings_for(self.cameras[0]), self._stream
        if stream and settings.enabled and settings.strength:
            stream.strength, stream.smoothing = settings.strength, settings.smoothing
            stream.denoise = settings.denoise
            first, last = moment[0], moment[-1]
            if first is last:
                first.enhanced = stream(first.frame, first.time)
            else:
                first.enhanced, last.enhanced = stream.stereo(first.frame, last.frame, first.time)
        return moment

    def _moments(self, captures: Sequence[Capture]) -> list[Moment]:
        moments: list[Moment] = []
        for capture in captures:
            eye, tolerance = self.cameras.index(capture.camera), self.settings.stereo_tolerance
            if moment := (capture,) if len(self.cameras) == 1 else self._pairing.add(eye, capture, tolerance):
                moment[0].time = moment[-1].time = self.timeline.place(moment[0].stamp, moment[0].clock)
                moments.append(moment)
        return moments

    def _from_packet(self, capture: Capture) -> list[Capture]:
        camera, settings = capture.camera, self.settings_for(capture.camera)
        try:
            codec = video_codec(capture.message)
            from watermamba_ros.feed.video.decoder import Decoder
        except (FrameError, ImportError) as error:
            self._on_loss(camera, error if isinstance(error, FrameError) else FrameError(NO_PYAV))
            return []
        earlier = (
            self._end_video(camera)
            if camera in self.decoders and self.decoders[camera].codec != codec
            else []
        )
        if camera not in self.decoders:
            self.decoders[camera] = Decoder(codec, settings.threads, self._on_loss)
        return earlier + self.decoders[camera].decode(capture, settings.encoding)

    def _end_video(self, camera: str) -> list[Capture]:
        decoder = self.decoders.pop(camera, None)
        return decoder.finish(self.settings_for(camera).encoding) if decoder else []

    def _stretch(self, moment: Moment) -> None:
        given = {
            capture: self.settings_for(capture.camera).bit_depth
            for capture in moment
            if capture.frame.dtype == np.uint16 and not capture.source
        }
        for capture, bits in given.items():
            if bits in (0, 16):  # What is learnt despite a given 16 is only for advice.
                self.depth.learn(capture.frame)
        for capture, bits in given.items():
            capture.frame = stretch(capture.frame, bits or self.depth.bits)

    def _lose_unpaired(self, capture: Capture) -> None:
        error = UnpairedError(f"no stereo partner within {self.settings.stereo_tolerance:g} s")
        self._on_loss(capture.camera, error)
