"""Photos, videos and bags, read through one interface."""

from collections.abc import Sequence
from pathlib import Path

from watermamba_tools.media import bags, photos, video
from watermamba_tools.media.bags.cameras import Overrides
from watermamba_tools.media.photos.formats import conversion_advice, holds_photo
from watermamba_tools.media.recording import MediaError, Recording, Shot

__all__ = ["MediaError", "Recording", "Shot", "open_recording"]


def open_recording(
    path: str | Path, topics: Sequence[str] = (), overrides: Overrides | None = None
) -> Recording:
    """A photo, a folder of photos, a video or a bag. `topics` are a bag's cameras; all by default."""
    path = Path(path)
    if not path.exists():
        raise MediaError(f"{path}: no such file or folder")
    overrides = overrides or {}
    if bags.is_bag(path):
        return bags.Bag(path, topics, overrides)
    if topics or any(topic or "encoding" in values for topic, values in overrides.items()):
        raise MediaError(f"{path} is not a ROS bag, so it has no topics or encodings to choose")
    if path.is_file() and (advice := conversion_advice(path)):
        raise MediaError(f"{path}: {advice}")
    bit_depth = overrides.get("", {}).get("bit_depth", 0)
    kind = photos.Photos if path.is_dir() or holds_photo(path) else video.Video
    return kind(path, bit_depth)
