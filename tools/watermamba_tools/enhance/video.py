"""A video, or one camera of a bag, to an MP4."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from watermamba import Enhancer
from watermamba.files import Output, resolved
from watermamba_ros.settings import Settings
from watermamba_tools.media import MediaError, Recording
from watermamba_tools.media.bags import Bag
from watermamba_tools.media.overlap import ahead
from watermamba_tools.media.recording import counted
from watermamba_tools.media.video import Video, VideoWriter


class VideoJob:
    def __init__(self, recording: Recording, output: Path, settings: Settings, force: bool) -> None:
        self._recording, self._settings, self.count = recording, settings, recording.count
        path = output / f"{recording.path.stem}.mp4" if resolved(output).is_dir() else output
        if path.suffix.lower() != ".mp4":
            raise MediaError(f"{output} must end in .mp4, or be an existing folder")
        if isinstance(recording, Bag) and len(recording.cameras) > 1:
            raise MediaError(
                f"a video shows one camera: choose with --topic from {', '.join(recording.cameras)}"
            )
        self._output = Output(path, [recording.path], force)

    def why_unused(self, option: str) -> str:
        if option == "quality":
            return "it is for JPEG, WebP and AVIF, and the output is a video"
        return self._recording.why_unused(option)

    def run(self, enhancer: Enhancer, advance: Callable[[int], None]) -> str:
        recording, written = self._recording, 0
        like = recording if isinstance(recording, Video) else None
        with (
            VideoWriter(self._output, like, self._settings.threads) as writer,
            ahead(recording.enhanced(enhancer, self._settings)) as frames,
        ):
            for shot, frame in frames:
                if not written and not like:
                    writer.metadata |= _start_tags(shot.stamp)
                    recording.notes.append(f"the video starts at {shot.stamp:.6f} s by the bag's time")
                writer.write(frame, shot.stamp)
                written += 1
                advance(1)
        if frame.itemsize > 1:
            recording.notes.append(
                f"{recording.path}: left out the bits beyond 8, which browsers cannot play"
            )
        if writer.resized:
            first, other = (f"{width} x {height}" for width, height in (writer.size, max(writer.resized)))
            recording.notes.append(f"{recording.path}: frames of {other} were scaled to the first's {first}")
        camera = f" of {recording.cameras[0]}" if isinstance(recording, Bag) else ""
        return f"Wrote {counted(written, 'frame')}{camera} to {self._output.path}"


def _start_tags(stamp: float) -> dict[str, str]:
    """Tags by which the video can be matched to the bag. MP4's own date holds only whole seconds."""
    tags = {"ros_start_time": f"{stamp:.6f}"}
    with suppress(OverflowError, ValueError):
        tags["creation_time"] = datetime.fromtimestamp(stamp, timezone.utc).isoformat()
    return tags
