"""Videos, on PyAV."""

from watermamba_tools.media.video.reading import Video, named_like_video
from watermamba_tools.media.video.writing import VideoWriter

__all__ = ["Video", "VideoWriter", "named_like_video"]
