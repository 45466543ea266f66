"""Frames as an MP4 that browsers play."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, Final

import av

from watermamba.files import Output, OutputError
from watermamba.frames import Frame
from watermamba_ros.feed.video.colour import Colour, to_picture
from watermamba_tools.media.recording import MediaError, cause
from watermamba_tools.media.video.clock import MAX_GAP
from watermamba_tools.media.video.interlacing import interlaced
from watermamba_tools.media.video.reading import Video, open_video
from watermamba_tools.media.video.tracks import OtherTracks

CODEC: Final = "libx264"
CODEC_OPTIONS = {"preset": "veryfast", "crf": "18"}
TIME_BASE = Fraction(1, 90_000)
RATE = Fraction(30)
MAX_SIDE = 16384


class VideoWriter:
    """A context manager. The file appears only once it is whole; a plain path replaces what is there.

    With `like`, the stamps are that video's own, and its other tracks, colour description and metadata carry
    over. Without, the video starts at the first stamp. Frames are scaled to the size of the first.
    """

    def __init__(self, output: Output | Path, like: Video | None = None, threads: int = 0) -> None:
        self._target = output if isinstance(output, Output) else Output(output, force=True)
        self.path, self._like, self._threads = self._target.path, like, threads
        self._colour = like.colour if like else Colour()
        self._rate = like.rate if like else RATE
        # AVI's tick is a whole frame, which leaves no room to reorder them, and raw H.264's is too fine.
        usable = like and 1000 <= like.time_base.denominator <= 100_000
        self._time_base = like.time_base if like and usable else TIME_BASE
        self._stream: Any = None
        self._tracks: OtherTracks | None = None
        self._field_order = like.field_order if like else ""
        self._origin = self._pts = 0
        self.metadata = dict(like.metadata) if like else {}
        """The file's tags, which may be changed until the first frame."""
        self.resized: set[tuple[int, int]] = set()
        """The widths and heights that differed from the first frame's."""
        self._step = max(1, round(1 / self._rate / self._time_base))
        self._steps: dict[int, int] = {}

    def __enter__(self) -> "VideoWriter":
        self._file = self._open()
        self._file.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._file.__exit__(*error)

    @contextmanager
    def _open(self) -> Iterator[None]:
        with self._target.writing() as partial, ExitStack() as self._sources:
            # Without use_metadata_tags, MP4 keeps only a few well-known tags, and not a phone's position.
            self._output = av.open(str(partial), "w", "mp4", {"movflags": "+faststart+use_metadata_tags"})
            try:
                yield
                self._finish()
            except av.FFmpegError as error:
                raise OutputError(f"cannot write {self.path}: {cause(error)}") from error
            finally:
                with suppress(av.FFmpegError):  # Only after another error: `_finish` has closed it.
                    self._output.close()

    def write(self, frame: Frame, stamp: float) -> None:
        """Adds a frame taken at `stamp` seconds. If that does not advance, it follows at the last pace."""
        self._advance(round(stamp / self._time_base))
        if self._stream is None:
            self._start(frame)
        if frame.shape[1::-1] != self.size:
            self.resized.add((frame.shape[1], frame.shape[0]))
        picture = to_picture(frame, self._colour, self._stream.width, self._stream.height)
        picture.pts, picture.time_base = self._pts, self._time_base
        if self._field_order:
            picture = interlaced(picture, self._field_order)
        self._steps[self._pts] = self._step
        self._encode(picture)

    def _advance(self, tick: int) -> None:
        """Sets the next frame's time, and its distance from the last one."""
        if self._stream is None:
            self._origin = 0 if self._like else tick
            self._pts = tick - self._origin
            return
        step = tick - self._origin - self._pts
        if self._like and -1 < step * self._time_base <= 0:
            step = 1  # A glitch. Moving the later frames too would part them from the sound.
        elif not 0 < step * self._time_base <= MAX_GAP:
            step = self._step
            self._origin = tick - self._pts - step
        self._pts, self._step = self._pts + step, step

    def _start(self, frame: Frame) -> None:
        height, width = frame.shape[:2]
        if max(width, height) > MAX_SIDE:
            raise MediaError(f"cannot write {self.path}: H.264 cannot hold a frame of {width} x {height}")
        self.size = width, height
        options = CODEC_OPTIONS | ({"flags": "+ildct"} if self._field_order else {})
        self._stream = self._output.add_stream(CODEC, self._rate, options)
        stream = self._stream
        stream.width, stream.height, stream.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        encoder = stream.codec_context
        stream.time_base = encoder.time_base = self._time_base
        encoder.colorspace, encoder.color_range, encoder.color_primaries, encoder.color_trc = self._colour
        encoder.thread_type, encoder.thread_count = "FRAME", self._threads
        self._output.metadata.update(self.metadata)
        if self._like:
            encoder.sample_aspect_ratio = self._like.pixel_aspect
            source = self._sources.enter_context(open_video(self._like.path))
            self._tracks = OtherTracks(self._like, source, self._output)

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._steps.pop(packet.pts)  # Or players would not show the last frame.
            if self._tracks:
                self._tracks.write_until(float(packet.dts * packet.time_base))
            self._output.mux(packet)

    def _finish(self) -> None:
        if self._stream is None:
            raise MediaError(f"cannot write {self.path}: there are no frames")
        self._encode(None)
        if self._tracks:
            self._tracks.finish()
        self._output.close()
