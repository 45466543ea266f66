"""One frame of one camera on its way through a feed, and the reasons for which a feed gives one up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from watermamba.errors import FrameError
from watermamba.frames import Frame


@dataclass(eq=False)
class Capture:
    """Each step of the feed fills in more of it."""

    camera: str
    message: Any
    """The message that brought it, whose header an output keeps."""
    stamp: float
    """The message's own stamp, in seconds."""
    clock: float
    """When it was recorded or received, in seconds."""
    tag: Any
    """Whatever the caller gave with the message."""
    size: int
    """Bytes that it holds before it is decoded."""
    source: Callable[[], Frame] | None = None
    """Gives the frame of a video, which is at full range. None for an image message."""
    time: float = 0.0
    """When it was taken: the stamp, unless the stamps are wrong. It always advances."""
    frame: Frame = None  # type: ignore[assignment]
    """The camera's picture, grey or BGR. It may be read-only."""
    enhanced: Frame = None  # type: ignore[assignment]
    error: FrameError | None = None
    """Why there is no frame."""


Moment = tuple[Capture, ...]
"""What is enhanced together: one camera's capture, or the left and the right of a stereo pair."""


class UnpairedError(FrameError):
    """A stereo frame has no partner."""


class NoKeyframeError(FrameError):
    """A video packet depends on others that never came, or were damaged."""


class NotAPictureError(FrameError):
    """The message is sound, but holds depth or some other measurement."""
