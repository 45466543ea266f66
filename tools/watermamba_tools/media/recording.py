"""What every kind of recording offers, and how it fails."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from watermamba import Enhancer
from watermamba.errors import WaterMambaError
from watermamba.frames import Frame
from watermamba_ros.feed.feed import Feed
from watermamba_ros.settings import Settings
from watermamba_tools.media.overlap import ahead

MAX_CAUSES = 20
BAG_OPTIONS = ("topic", "stereo", "stereo_tolerance", "encoding")


class MediaError(WaterMambaError):
    """A recording cannot be read or written. The message names the file and the cause."""


class Shot(NamedTuple):
    source: str  # The topic, the video's file name, or "" for a photo.
    name: str  # The photo's relative path, or the frame's number in its source, from 0.
    stamp: float  # Seconds; 0 for a photo.
    frame: Frame  # Upright. It may be read-only.


class Recording(ABC):
    sequences = True
    """Whether the shots of a source follow each other in time."""
    count: int | None = None
    """How many shots to expect, if that is known."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[str] = []
        """What could not be read, in words. It fills as the recording is read."""
        self.notes: list[str] = []
        """What was left out on purpose, and advice."""
        self._losses: dict[tuple[str, str], tuple[int, int]] = {}
        self._lock = Lock()

    @abstractmethod
    def shots(self) -> Generator[Shot, None, None]: ...

    def enhanced(
        self, enhancer: Enhancer | None, settings: Settings
    ) -> Generator[tuple[Shot, Frame], None, None]:
        """Each shot and its enhanced frame. A stereo pair comes as its left and then its right."""
        feed = Feed([self.path.name], enhancer, settings, self.lose_frame)
        with ahead(self.shots()) as shots:
            for shot in shots:
                with errors_named(f"{self.path}, frame {shot.name}", WaterMambaError):
                    captures = feed(self.path.name, shot.frame, shot.stamp)
                yield from ((shot, capture.enhanced) for capture in captures)

    def why_unused(self, option: str) -> str:
        """Why the command's option of this name would have no effect here, or "" if it would have one."""
        return f"{self.path} is not a ROS bag" if option in BAG_OPTIONS else ""

    def report(self, problem: str) -> None:
        with self._lock:
            if problem not in self.problems:
                self.problems.append(problem)

    def lose_frame(self, source: str, error: BaseException) -> None:
        """Counts the frame under its cause, so that a long recording still gives a few lines."""
        with self._lock:
            why = cause(error)
            if (source, why) not in self._losses and len(self._losses) >= MAX_CAUSES:
                why = "other causes"
            line, count = self._losses.get((source, why), (len(self.problems), 0))
            self._losses[source, why] = (line, count + 1)
            self.problems[line : line + 1] = [f"{source}: left out {counted(count + 1, 'frame')}: {why}"]


def depth_note(bits: int) -> str:
    return f"taken as {bits} bits in 16 and brought to the full range; --bit-depth sets another depth"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def cause(error: BaseException) -> str:
    """The error's words, without the path of a temporary file."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


@contextmanager
def errors_named(subject: object, *errors: type[Exception]) -> Iterator[None]:
    """Turns an OSError, or any of `errors`, into a MediaError that starts with `subject`."""
    caught: tuple[type[Exception], ...] = (OSError, *errors)
    try:
        yield
    except MediaError:
        raise
    except caught as error:
        raise MediaError(f"{subject}: {cause(error)}") from error
