"""A video, or one camera of a bag, to an MP4."""

from collections.abc import Callable, Generator, Iterable
from pathlib import Path

from watermamba import Enhancer
from watermamba.errors import WaterMambaError
from watermamba.files import Output, resolved
from watermamba_ros.settings import Settings
from watermamba_tools.media import MediaError, Recording, Shot
from watermamba_tools.media.bags import Bag
from watermamba_tools.media.overlap import ahead
from watermamba_tools.media.recording import errors_named
from watermamba_tools.media.video import Video, VideoWriter


class VideoJob:
    def __init__(self, recording: Recording, output: Path, settings: Settings, force: bool) -> None:
        self._recording, self._settings, self.count = recording, settings, recording.count
        self.output = output / f"{recording.path.stem}.mp4" if resolved(output).is_dir() else output
        if self.output.suffix.lower() != ".mp4":
            raise MediaError(f"{output} must end in .mp4, or be an existing folder")
        if isinstance(recording, Bag) and len(recording.cameras) > 1:
            raise MediaError(
                f"a video shows one camera: choose with --topic from {', '.join(recording.cameras)}"
            )
        self._output = Output(self.output, [recording.path], force)

    def run(self, enhancer: Enhancer, advance: Callable[[int], None]) -> int:
        recording, threads, written = self._recording, self._settings.threads, 0
        like = recording if isinstance(recording, Video) else None
        if like:
            like.threads = threads
        with (
            VideoWriter(self._output, like, threads) as writer,
            ahead(recording.shots()) as shots,
            ahead(self._enhanced(enhancer, shots)) as enhanced,
        ):
            for shot in enhanced:
                writer.write(shot.frame, shot.stamp)
                written += 1
                advance(1)
        return written

    def _enhanced(self, enhancer: Enhancer, shots: Iterable[Shot]) -> Generator[Shot, None, None]:
        stream = enhancer.stream(self._settings.strength, self._settings.smoothing)
        for shot in shots:
            with errors_named(f"{self._recording.path}, frame {shot.name}", WaterMambaError):
                frame = stream(shot.frame, shot.stamp)
            yield shot._replace(frame=frame)
