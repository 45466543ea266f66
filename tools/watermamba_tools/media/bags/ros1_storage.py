"""ROS 1 bag files, on rosbags."""

import struct
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import lz4.frame
from rosbags.rosbag1 import Reader, ReaderError, Writer, WriterError

from watermamba_tools.media.bags.storage import Message, Storage, Topic, Write

_CODECS = {b"compression=bz2": Writer.CompressionFormat.BZ2, b"compression=lz4": Writer.CompressionFormat.LZ4}
_FIRST_CHUNK_WITHIN = 4200  # The bag's header is padded to about 4096 bytes.


def _compress_as_roslz4(x: bytes) -> bytes:
    """ROS reads only this form of LZ4 frame, which is not the one that rosbags writes."""
    return lz4.frame.compress(
        x, block_size=lz4.frame.BLOCKSIZE_MAX1MB, block_linked=False, content_checksum=True, store_size=False
    )


class Ros1Storage(Storage):
    identifier = "ros1"
    errors = (ReaderError, WriterError)

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        super().__init__(path, report)
        with path.open("rb") as file:
            start = file.read(_FIRST_CHUNK_WITHIN)
        if not start.startswith(b"#ROSBAG V2.0\n"):
            raise ReaderError("not a ROS 1 bag of version 2.0")
        self._codec = next((codec for field, codec in _CODECS.items() if field in start), None)
        with self._reader() as reader:
            self._topics = {
                each.id: Topic(each.topic, each.msgtype, "ros1", native=each) for each in reader.connections
            }
        self.counts = {topic: topic.native.msgcount for topic in self._topics.values()}

    @contextmanager
    def _reader(self) -> Iterator[Reader]:
        try:
            with Reader(self.path) as reader:
                yield reader
        except (ReaderError, AssertionError, LookupError, RuntimeError, ValueError, struct.error) as error:
            raise ReaderError(
                f"cut short, damaged or encrypted ({error}); `rosbag reindex` or `rosbag decrypt` mends that"
            ) from error

    def messages(self, topics: Collection[str] | None = None) -> Generator[Message, None, None]:
        with self._reader() as reader:
            chosen = [each for each in reader.connections if topics is None or each.topic in topics]
            for connection, time, data in reader.messages(chosen) if chosen else ():
                yield Message(self._topics[connection.id], time, data)

    @contextmanager
    def writer(self, path: Path) -> Iterator[Write]:
        writer = Writer(path)
        if self._codec:
            writer.set_compression(self._codec)
        if self._codec == Writer.CompressionFormat.LZ4:
            writer.compressor = _compress_as_roslz4
        add = cache(
            writer.add_connection
        )  # A publisher that reconnected appears twice, which rosbags refuses.

        @cache
        def connection(topic: Topic) -> Any:
            native = topic.native
            return add(
                topic.name,
                topic.type,
                msgdef=native.msgdef.data,
                md5sum=native.digest,
                **native.ext._asdict(),
            )

        with writer:
            for topic in self.counts:
                connection(topic)
            yield lambda message: writer.write(connection(message.topic), message.time, message.data)
