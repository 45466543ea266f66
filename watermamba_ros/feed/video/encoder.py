"""Encodes frames as H.264, one packet for each frame and at once."""

import logging
from collections import deque
from contextlib import suppress
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.frame import PictureType

from watermamba.errors import FrameError
from watermamba.frames import Frame
from watermamba_ros.feed.messages import H264, Packet
from watermamba_ros.feed.timeline import USUAL_STEP
from watermamba_ros.feed.video.colour import BT601, Colour, to_picture

SOFTWARE = "libx264"
HARDWARE = ("h264_nvenc", "h264_v4l2m2m")
KEYFRAME_PERIOD = 0.9  # Seconds.
BUFFER = 0.25  # Seconds of the bit rate that a burst, such as a keyframe, may take.
MARGIN = 0.93  # Of the bit rate. The rest covers a frame rate that is a little higher than was measured.
COLOUR = Colour(matrix=BT601)  # ffmpeg_image_transport decodes with BT.601, whatever the stream says.
_OPTIONS = {
    SOFTWARE: {"preset": "superfast", "tune": "zerolatency,psnr", "forced-idr": "1", "sc_threshold": "0"},
    "h264_nvenc": {
        "preset": "p4",
        "tune": "ull",
        "rc": "cbr",
        "delay": "0",
        "zerolatency": "1",
        "forced-idr": "1",
    },
}


class _Format(NamedTuple):
    """What cannot change without a new start."""

    width: int
    height: int
    bitrate: int
    rate: float


class Encoder:
    """One stream, with no B-frames and with the parameter sets in each keyframe.

    It keeps to `bitrate` bits a second, or if that is 0 to x264's constant `quality`. The bit rate and the
    frames' size may change at any frame, which is then a keyframe. `name` is FFmpeg's for the encoder.
    If that one fails and `falls_back` is true, x264 takes over.
    """

    def __init__(
        self,
        bitrate: int = 0,
        *,
        quality: int = 18,
        threads: int = 0,
        name: str = SOFTWARE,
        falls_back: bool = True,
    ) -> None:
        self.bitrate = bitrate
        self.name = name
        self.threads = threads
        self._quality, self._falls_back = quality, falls_back
        self._format: _Format | None = None
        self._context: Any = None
        self._times: deque[float] = deque(maxlen=60)
        self._keyframe_time = 0.0
        self._number = -1

    def encode(self, frame: Frame, time: float, keyframe: bool = False) -> Packet:
        """The packet of the frame that was taken at `time`. An odd side grows by one. Raises FrameError."""
        if self._times and not 0 < time - self._times[-1] < 2 * KEYFRAME_PERIOD:
            self._times.clear()  # A pause says nothing of the frame rate.
        self._times.append(time)
        height, width = (side + side % 2 for side in frame.shape[:2])
        try:
            return self._encode(to_picture(frame, COLOUR, width, height), time, keyframe)
        except (av.FFmpegError, ValueError) as error:
            self._format = None
            if self._falls_back and self.name != SOFTWARE:
                logging.getLogger("watermamba").warning(
                    f"{self.name} failed, so {SOFTWARE} takes over: {error}"
                )
                self.name = SOFTWARE
                return self.encode(frame, time)
            raise FrameError(f"{self.name} cannot encode {width} x {height}: {error}") from None

    def _encode(self, picture: av.VideoFrame, time: float, keyframe: bool) -> Packet:
        wanted = _Format(picture.width, picture.height, self.bitrate, self._rate())
        if wanted != self._format:
            self._context, self._format, keyframe = self._open(wanted), wanted, True
        # Any longer, and the next frame would come too late to be the keyframe.
        if keyframe or not 0 <= time - self._keyframe_time < min(KEYFRAME_PERIOD, 1 - 1 / wanted.rate):
            picture.pict_type, self._keyframe_time = PictureType.I, time
        picture.pts = self._number = self._number + 1
        [packet] = self._context.encode(picture)
        return Packet(bytes(packet), packet.is_keyframe, self._number, picture.width, picture.height)

    def _rate(self) -> float:
        """The frame rate that the bit rate is shared out by. It changes only when it is clearly wrong."""
        times, rate = self._times, self._format.rate if self._format else 1 / USUAL_STEP
        if self.bitrate and times[-1] - times[0] > 0.4:
            measured = (len(times) - 1) / (times[-1] - times[0])
            return rate if 0.8 * rate < measured < 1.07 * rate else measured
        return rate

    def _open(self, form: _Format) -> Any:
        context: Any = av.CodecContext.create(self.name, "w")
        context.width, context.height, context.pix_fmt = form.width, form.height, "yuv420p"
        context.framerate = Fraction(round(100 * form.rate), 100)
        context.time_base = 1 / context.framerate
        context.colorspace, context.color_range, context.color_primaries, context.color_trc = COLOUR
        context.max_b_frames, context.gop_size = 0, 1000  # Keyframes go by time instead.
        context.thread_type, context.thread_count = "SLICE", self.threads
        bitrate = round(MARGIN * form.bitrate)
        buffer = round(bitrate * max(BUFFER, 2 / form.rate))
        control = {"b": bitrate, "maxrate": bitrate, "bufsize": buffer} if bitrate else {"crf": self._quality}
        context.options = _OPTIONS.get(self.name, {}) | {key: str(value) for key, value in control.items()}
        return context


@cache
def best_encoder() -> str:
    """A hardware encoder that works here, or else x264."""
    return next((name for name in (*HARDWARE, SOFTWARE) if works(name)), SOFTWARE)


def works(name: str) -> bool:
    """Whether the encoder answers each frame at once, and makes a keyframe on demand that decodes alone."""
    encoder, frame = Encoder(10**6, name=name, falls_back=False), np.full((240, 320, 3), 128, np.uint8)
    with suppress(FrameError, av.FFmpegError):
        *_, packet = (encoder.encode(frame, index * USUAL_STEP, keyframe=index == 2) for index in range(3))
        decoder: Any = av.CodecContext.create(H264, "r")
        return packet.keyframe and len(decoder.decode(av.Packet(packet.data)) + decoder.decode(None)) == 1
    return False
