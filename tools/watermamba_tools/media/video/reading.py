"""A video file as upright frames."""

import mimetypes
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from watermamba import Enhancer
from watermamba.errors import FrameError
from watermamba.frames import Frame, check_size
from watermamba_ros.feed.bit_depth import BitDepth, stretch
from watermamba_ros.feed.video.colour import colour_of, to_frame
from watermamba_ros.settings import Settings
from watermamba_tools.media.orientation import is_sideways, upright
from watermamba_tools.media.recording import MediaError, Recording, Shot, depth_note, errors_named
from watermamba_tools.media.video.clock import joined_packets
from watermamba_tools.media.video.interlacing import field_order
from watermamba_tools.media.video.tags import survey_tags

SHORTFALL = 0.5  # Seconds by which the pictures may end before the stated duration.
_OPEN_OPTIONS = {"merge_pmt_versions": "1"}  # Joined MPEG streams may number their tracks differently.
_TEXT_ART = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg would play a log file as a video of its text.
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


def named_like_video(path: Path) -> bool:
    return (mimetypes.guess_type(f"_{path.suffix}")[0] or "").startswith("video/")


def open_video(path: Path) -> Any:
    if not path.is_file():
        raise MediaError(f"{path}: not an ordinary file")
    try:  # An absolute path, since FFmpeg takes what comes before a colon for a protocol.
        return av.open(str(path.absolute()), container_options=_OPEN_OPTIONS, metadata_errors="replace")
    except (av.InvalidDataError, av.EOFError):
        if named_like_video(path):
            raise MediaError(f"{path}: not a video, or cut short before its index was written") from None
        raise MediaError(f"{path} is not a photo, a video or a bag (.mcap, .db3, .bag)") from None


class Video(Recording):
    _threads = 0  # The decoder's; 0 lets it choose.

    def __init__(self, path: Path, bit_depth: int = 0) -> None:
        super().__init__(path)
        self._bit_depth = bit_depth
        with errors_named(path, av.FFmpegError, FrameError), open_video(path) as container:
            stream = _moving_pictures(container)
            check_size(stream.width or 1, stream.height or 1)
            self.index = stream.index
            self.count = stream.frames or None
            self.rate: Fraction = stream.guessed_rate or stream.average_rate or Fraction(25)
            self.time_base: Fraction = stream.time_base
            self._end = _stated_end(container, stream)
            with closing(self._decode(container, count_losses=False)) as pictures:
                first = next(pictures, None)
            if first is None:
                raise MediaError(f"{path}: no picture in it can be decoded")
            stated = container.start_time
            start = (first.pts or 0) * self.time_base if stated is None else Fraction(stated, av.time_base)
            self.start = max(Fraction(0), start)
            # These do not store when to show a picture, so it is timed by when it leaves the decoder.
            self._untimed = container.format.name in ("avi", "asf")
            late = first.dts - (stream.start_time or 0) if self._untimed and first.dts else 0
            self._lag = late * self.time_base
            self.colour = colour_of(first, stream.codec_context)
            self._orientation = _orientation(first)
            aspect = stream.sample_aspect_ratio or Fraction(1)
            self.pixel_aspect: Fraction = 1 / aspect if is_sideways(self._orientation) else aspect
            self.metadata = survey_tags(container, stream, first, self.notes.append)
            self._sixteen_bits = first.format.components[0].bits == 16
            self.field_order = field_order(first) if self._orientation == 1 else ""

    def why_unused(self, option: str) -> str:
        if option == "bit_depth" and not self._sixteen_bits:
            return f"{self.path} does not have 16-bit samples"
        return super().why_unused(option)

    def enhanced(
        self, enhancer: Enhancer | None, settings: Settings
    ) -> Generator[tuple[Shot, Frame], None, None]:
        self._threads = settings.threads
        return super().enhanced(enhancer, settings)

    def shots(self) -> Generator[Shot, None, None]:
        stamp, step, depth = 0.0, 0.0, BitDepth()
        with errors_named(self.path, av.FFmpegError), open_video(self.path) as container:
            decoder = container.streams[self.index].codec_context
            decoder.thread_type, decoder.thread_count = "AUTO", self._threads
            for number, picture in enumerate(self._decode(container)):
                tick = picture.dts if self._untimed else picture.pts
                stamp = (
                    stamp + step if tick is None else float(tick * self.time_base - self.start - self._lag)
                )
                step = float(picture.duration * self.time_base or 1 / self.rate)
                if picture.is_corrupt:
                    self.report(f"{self.path} is damaged in places; the decoder filled them in")
                frame = upright(to_frame(picture, self.colour), self._orientation)
                if self._sixteen_bits:
                    frame = stretch(frame, self._bit_depth or depth.learn(frame))
                yield Shot(self.path.name, str(number), stamp, frame)
        if 0 < depth.bits < 16:
            self.notes.append(f"{self.path}: {depth_note(depth.bits)}")
        if (end := stamp + step) < (stated := self._end - self.start) - SHORTFALL:
            self.report(f"{self.path} is cut short: its pictures end at {end:.1f} s of {stated:.1f} s")

    def _decode(self, container: Any, count_losses: bool = True) -> Generator[av.VideoFrame, None, None]:
        stream = container.streams[self.index]
        for packet in self._packets(container, stream):
            try:
                yield from stream.decode(packet)
            except av.FFmpegError as error:
                if count_losses:
                    self.lose_frame(str(self.path), error)

    def _packets(self, container: Any, stream: Any) -> Iterator[av.Packet | None]:
        try:
            yield from (packet for packet in joined_packets(container) if packet.stream.index == stream.index)
        except av.InvalidDataError:
            self.report(f"{self.path} is damaged, and was read up to the damage")
        yield None  # Drains the decoder.


def _moving_pictures(container: Any) -> Any:
    stream = container.streams.best("video")
    decoder = stream and stream.codec_context
    if not decoder or decoder.name in _TEXT_ART or stream.disposition & av.stream.Disposition.attached_pic:
        raise FrameError("it holds no video that can be decoded")
    if container.format.name.endswith(("_pipe", "image2")) and decoder.name != "mjpeg":
        raise FrameError(
            f"this {decoder.name.upper()} picture cannot be read; convert it to TIFF or PNG first"
        )
    return stream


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
