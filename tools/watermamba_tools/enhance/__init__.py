"""Enhances a recording into a new one. The node's `Settings` say how, so that both give the same."""

from pathlib import Path

from watermamba_ros.settings import Settings
from watermamba_tools.enhance.bag import BagJob
from watermamba_tools.enhance.photos import FolderJob, PhotoJob
from watermamba_tools.enhance.video import VideoJob
from watermamba_tools.media import Recording
from watermamba_tools.media.bags import Bag
from watermamba_tools.media.photos import Photos


def plan(recording: Recording, output: Path, settings: Settings, force: bool) -> BagJob | PhotoJob | VideoJob:
    """The job, once its output is known to be safe to write. Raises WaterMambaError if it is not.

    A job has a `count` of frames if that is known, `why_unused(option)` as a recording has, and
    `run(enhancer, advance)`, which calls `advance(1)` for each frame and says in words what it wrote.
    """
    if isinstance(recording, Photos):
        return (FolderJob if recording.path.is_dir() else PhotoJob)(recording, output, settings, force)
    if isinstance(recording, Bag) and output.suffix.lower() != ".mp4":
        return BagJob(recording, output, settings, force)
    return VideoJob(recording, output, settings, force)
