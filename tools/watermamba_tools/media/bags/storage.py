"""What the three kinds of bag file have in common.

Topics and messages carry what was stored, unparsed, so that a copy loses nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True, eq=False)
class Topic:
    """One publisher's entry in one file. Several may share a name."""

    name: str
    type: str
    serialization: str
    qos: str = ""  # YAML, as rosbag2 wrote it.
    type_hash: str = ""
    native: Any = None  # The storage's own record, from which its writer takes everything else.
    schema: bytes = b""  # MCAP's definition of the type.


class Message(NamedTuple):
    topic: Topic
    time: int  # When it was recorded, in nanoseconds.
    data: bytes | memoryview
    sent: int = 0  # Only MCAP keeps these two.
    sequence: int = 0


Write = Callable[[Message], None]


class Storage(ABC):
    """One uncompressed file. `report` hears, in words that follow the file's name, of any loss."""

    identifier: str
    """rosbag2's name for the format."""
    errors: tuple[type[Exception], ...]
    """What its library raises."""

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        self.path, self.report = path, report
        self.counts: dict[Topic, int] = {}
        """Every topic in the file, and how many messages it has."""

    @abstractmethod
    def messages(self, topics: Collection[str] | None = None) -> Generator[Message, None, None]:
        """The whole messages of these topics, or of all, in the order of their recording times."""

    @abstractmethod
    def writer(self, path: Path) -> AbstractContextManager[Write]:
        """A new file with this one's form and topics. It takes messages on new topics too."""
