"""Decodes a camera's video packets, and holds back the pictures that a lost packet has smeared."""

from collections import deque
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

import av

from watermamba.errors import FrameError
from watermamba.frames import MAX_PIXELS, check_size
from watermamba_ros.feed.capture import Capture, NoKeyframeError
from watermamba_ros.feed.images import from_sensor
from watermamba_ros.feed.messages import H265, is_ffmpeg_packet, sensor_encoding
from watermamba_ros.feed.timeline import Timeline
from watermamba_ros.feed.video import colour
from watermamba_ros.feed.video.bitstream import Bitstream, without_h265_sei

KEYFRAME_WAIT = 2.0  # Seconds, after which whatever decodes is better than nothing.
PAUSE = 0.25  # The most seconds that one packet counts for, as no keyframe can come during a gap.
HEALING = 10.0  # Seconds in which a stream with no keyframes has surely refreshed its whole picture.
MAX_HELD = 32  # Packets whose pictures have yet to come out. The standards let a decoder hold 16.
MAX_HEADERS = 2**16  # Bytes of headers that came without a picture, and wait for the next.


class Decoder:
    """One stream of H.264 or H.265. `on_loss` hears of each packet that gives no picture to show."""

    def __init__(self, codec: str, threads: int, on_loss: Callable[[str, FrameError], object]) -> None:
        self.codec = codec
        self._on_loss = on_loss
        self._context: Any = av.CodecContext.create(codec, "r")
        self._context.thread_type, self._context.thread_count = "SLICE", threads  # Frame threads add delay.
        self._context.options = {
            "flags": "output_corrupt",
            "flags2": "showall",
            "max_pixels": str(MAX_PIXELS),
        }
        if codec == H265:  # Or FFmpeg keeps quiet about the damage that it finds.
            self._context.options["err_detect"] = "explode"
        self._bitstream = Bitstream(codec)
        self._headers = b""
        self._held: dict[int, Capture] = {}
        self._number = 0
        self._timeline = Timeline()
        self._time: float | None = None
        self._steps: deque[float] = deque(maxlen=9)
        self._clock = 0.0
        self._played = 0.0  # Seconds of video, in which the waits are measured.
        self._broken_since: float | None = None  # The time of the first fault since the last keyframe.
        self._last_fault = (0, 0.0)  # The packet's number and time.

    @property
    def waiting(self) -> bool:
        """Whether it has no picture to show until a keyframe comes."""
        return self._broken_since is not None and self._played - self._broken_since < KEYFRAME_WAIT

    @property
    def doubtful(self) -> bool:
        """Whether it has waited in vain, so that its pictures may be smeared, if there are any."""
        lately = self._broken_since is not None and self._played - self._last_fault[1] < HEALING
        return lately and not self.waiting

    def decode(self, capture: Capture, encoding: str = "") -> list[Capture]:
        """The captures whose pictures this one's packet completes, each with its `source`."""
        self._tick(capture)
        data = bytes(capture.message.data)
        try:
            if is_ffmpeg_packet(capture.message):
                check_size(max(capture.message.width, 1), max(capture.message.height, 1))
            contents = self._bitstream.read(data)
        except FrameError as error:
            self._fault()
            self._on_loss(capture.camera, error)
            return []
        if self.codec == H265:  # A camera's malformed remark must not count as damage.
            data = without_h265_sei(data)
        if not contents.picture:
            self._headers = (self._headers + data)[-MAX_HEADERS:]
            return []
        if self._number == 1 or not contents.follows or self._skipped_a_cycle():
            self._fault()
        packet, self._headers = av.Packet(self._headers + data), b""
        packet.pts, self._held[self._number] = self._number, capture
        try:
            pictures = self._context.decode(packet)
        except av.FFmpegError:
            self._give_up(self._held.pop(self._number))
            self._fault()
            return []
        captures = self._captures(pictures, encoding)
        for number in [number for number in self._held if number <= self._number - MAX_HELD]:
            self._give_up(self._held.pop(number))
        return captures

    def finish(self, encoding: str = "") -> list[Capture]:
        """The pictures that were held back for reordering. The decoder is of no use afterwards."""
        try:
            captures = self._captures(self._context.decode(None), encoding)
        except av.FFmpegError:
            captures = []
        while self._held:
            self._give_up(self._held.popitem()[1])
        return captures

    def _captures(self, pictures: list[av.VideoFrame], encoding: str) -> list[Capture]:
        captures = []
        for picture in pictures:
            if picture.pts is None or (capture := self._held.pop(picture.pts, None)) is None:
                continue
            if picture.is_corrupt:
                # The pictures just before an open GOP's keyframe may be corrupt, and do not spoil it.
                self._fault(self._last_fault[0] if self._broken_since is not None else picture.pts)
            elif picture.key_frame and picture.pts >= self._last_fault[0]:
                self._broken_since = None
            if self.waiting:
                self._give_up(capture)
                continue
            capture.clock = self._clock  # So that the clock runs on when pictures are reordered.
            capture.size += sum(plane.buffer_size for plane in picture.planes)
            capture.source = self._source(picture, capture.message, encoding)
            captures.append(capture)
        return captures

    def _source(self, picture: av.VideoFrame, message: Any, encoding: str) -> Callable[[], Any]:
        """Puts off the conversion, as the node enhances only the newest picture."""
        encoding = encoding or sensor_encoding(message)
        if encoding.startswith(("bayer", "mono")) and picture.format.components[0].bits == 8:
            return partial(from_sensor, colour.luma(picture), encoding)
        # ffmpeg_image_transport converts with BT.601 at any size, and does not say so.
        assumed = colour.BT601 if is_ffmpeg_packet(message) else None
        return partial(colour.to_frame, picture, colour.colour_of(picture, self._context, assumed))

    def _tick(self, capture: Capture) -> None:
        self._number += 1
        self._clock, time = capture.clock, self._timeline.place(capture.stamp, capture.clock)
        if self._time is not None:
            self._steps.append(time - self._time)
            self._played += min(self._steps[-1], PAUSE)
        self._time = time

    def _skipped_a_cycle(self) -> bool:
        """Whether a steady stream paused for just as long as H.264's frame numbers take to come round."""
        cycle = self._bitstream.blind_gap
        if not cycle or len(self._steps) < 3:
            return False
        *steps, step = self._steps
        missed = step / fmean(steps) - 1
        cycles = round(missed / cycle)
        return cycles > 0 and abs(missed - cycles * cycle) < 0.75 and max(steps) < 1.5 * min(steps)

    def _fault(self, number: int | None = None) -> None:
        """Only a keyframe from this packet on mends it."""
        self._last_fault = (self._number if number is None else number, self._played)
        if self._broken_since is None:
            self._broken_since = self._played

    def _give_up(self, capture: Capture) -> None:
        self._on_loss(capture.camera, NoKeyframeError("the video had to wait for a keyframe"))
