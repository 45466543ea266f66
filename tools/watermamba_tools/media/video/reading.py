"""A video file as upright frames."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from watermamba.errors import FrameError
from watermamba.frames import check_size
from watermamba_ros.feed.video.colour import colour_of, to_frame
from watermamba_tools.media.orientation import is_sideways, upright
from watermamba_tools.media.recording import MediaError, Recording, Shot, cause, errors_named

SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".lrv", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".mxf"),
    *(".ogv", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg"),
}
SHORTFALL = 0.5  # Seconds by which the pictures may end before the stated duration.
# The signs of a display matrix's a, b, c and d, as EXIF orientations.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


def open_video(path: Path) -> Any:
    try:  # An absolute path, since FFmpeg takes what comes before a colon for a protocol.
        return av.open(str(path.absolute()), metadata_errors="replace")
    except (av.InvalidDataError, av.EOFError):
        raise MediaError(f"{path}: not a video, or cut short before its index was written") from None


class Video(Recording):
    threads = 0
    """The decoder's; 0 lets it choose."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with errors_named(path, av.FFmpegError, FrameError), open_video(path) as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise MediaError(f"{path} holds no video that can be decoded")
            check_size(stream.width or 1, stream.height or 1)
            self.index = stream.index
            self.count = stream.frames or None
            self.rate: Fraction = stream.guessed_rate or stream.average_rate or Fraction(25)
            self.time_base: Fraction = stream.time_base
            self.metadata: dict[str, str] = dict(container.metadata)
            # A transport stream's clock starts anywhere.
            broadcast = container.format.name in ("mpegts", "mpeg")
            self.start = Fraction(container.start_time or 0, av.time_base) if broadcast else Fraction(0)
            self._end = _stated_end(container, stream)
            with closing(self._decode(container, count_losses=False)) as pictures:
                first = next(pictures, None)
            if first is None:
                raise MediaError(f"{path}: no picture in it can be decoded")
            # These do not store when to show a picture, so it is timed by when it leaves the decoder.
            self._untimed = container.format.name in ("avi", "asf")
            late = first.dts - (stream.start_time or 0) if self._untimed and first.dts else 0
            self._lag = late * self.time_base
            self.colour = colour_of(first, stream.codec_context)
            self._orientation = _orientation(first)
            aspect = stream.sample_aspect_ratio or Fraction(1)
            self.pixel_aspect: Fraction = 1 / aspect if is_sideways(self._orientation) else aspect

    def shots(self) -> Generator[Shot, None, None]:
        stamp = step = 0.0
        with errors_named(self.path, av.FFmpegError), open_video(self.path) as container:
            decoder = container.streams[self.index].codec_context
            decoder.thread_type, decoder.thread_count = "AUTO", self.threads
            for number, picture in enumerate(self._decode(container)):
                tick = picture.dts if self._untimed else picture.pts
                stamp = (
                    stamp + step if tick is None else float(tick * self.time_base - self.start - self._lag)
                )
                step = float(picture.duration * self.time_base or 1 / self.rate)
                if picture.is_corrupt:
                    self.report(f"{self.path} is damaged in places; the decoder filled them in")
                frame = upright(to_frame(picture, self.colour), self._orientation)
                yield Shot(self.path.name, str(number), stamp, frame)
        if (end := stamp + step) < (stated := self._end - self.start) - SHORTFALL:
            self.report(f"{self.path} is cut short: its pictures end at {end:.1f} s of {stated:.1f} s")

    def _decode(self, container: Any, count_losses: bool = True) -> Generator[av.VideoFrame, None, None]:
        stream = container.streams[self.index]
        for packet in self._packets(container, stream):
            try:
                yield from stream.decode(packet)
            except av.FFmpegError as error:
                if count_losses:
                    self.lose_frame(str(self.path), cause(error))

    def _packets(self, container: Any, stream: Any) -> Iterator[av.Packet | None]:
        try:
            yield from (packet for packet in container.demux(stream) if packet.size)
        except av.InvalidDataError:
            self.report(f"{self.path} is damaged, and was read up to the damage")
        yield None  # Drains the decoder.


def _stated_end(container: Any, stream: Any) -> float:
    """When the pictures should end, in seconds; 0 if the file does not say."""
    if stream.duration:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    with suppress(KeyError, ValueError):  # Matroska has it only as a tag.
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _orientation(picture: av.VideoFrame) -> int:
    data: Any = picture.side_data.get("DISPLAYMATRIX")
    if data is None:
        return 1
    corner = np.frombuffer(data, np.int32)[[0, 1, 3, 4]]
    return _ORIENTATIONS.get(tuple(np.rint(corner / max(1, np.abs(corner).max())).astype(int)), 1)
