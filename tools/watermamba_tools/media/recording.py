"""What every kind of recording offers, and how it fails."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from watermamba.errors import WaterMambaError
from watermamba.frames import Frame

MAX_CAUSES = 20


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

    @abstractmethod
    def shots(self) -> Generator[Shot, None, None]: ...

    def report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    def lose_frame(self, source: str, cause: str) -> None:
        """Counts the frame under its cause, so that a long recording still gives a few lines."""
        if (source, cause) not in self._losses and len(self._losses) >= MAX_CAUSES:
            cause = "other causes"
        line, count = self._losses.get((source, cause), (len(self.problems), 0))
        self._losses[source, cause] = (line, count + 1)
        self.problems[line : line + 1] = [f"{source}: left out {counted(count + 1, 'frame')}: {cause}"]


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
