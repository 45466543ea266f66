"""Walks an MCAP file's records, through damage and up to a cut.

The `mcap` package's own readers give up at the first fault, and drop the whole messages of a cut chunk.
"""

import struct
import zlib
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from io import SEEK_END, BytesIO
from itertools import count
from typing import IO, Any, NamedTuple

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

MAGIC = b"\x89MCAP0\r\n"
MAX_RECORD = 2**31
MAX_HELD = 2**29  # Bytes of messages that may wait for earlier ones in chunks that overlap in time.
PARSE_ERRORS = (McapError, struct.error, ValueError, zstandard.ZstdError, RuntimeError)  # The last is LZ4's.
_MAX_OPEN_CHUNK = 2**26
_PREFIX = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<HIQQ")
_CHUNK = struct.Struct("<QQQII")
_TIME_AT: dict[int, int] = {Opcode.CHUNK: 0, Opcode.MESSAGE: 6}
_KINDS: dict[int, Any] = {
    Opcode.HEADER: records.Header,
    Opcode.SCHEMA: records.Schema,
    Opcode.CHANNEL: records.Channel,
    Opcode.METADATA: records.Metadata,
    Opcode.ATTACHMENT: records.Attachment,
}


class Packing(NamedTuple):
    """How a chunk is stored."""

    codec: str = ""
    checksummed: bool = False


def read_records(file: IO[bytes], report: Callable[[str], None]) -> Iterator[Any]:
    """The data section's records, from just after the magic. Each chunk gives its Packing first.

    Messages come in the order of their log times, which need not be the file's.
    """
    waiting: list[tuple[int, int, records.Message]] = []
    held, numbers = 0, count()
    for earliest, start, opcode, length in sorted(_places(file, report)):
        while waiting and (waiting[0][0] <= earliest or held > MAX_HELD):
            held -= len(waiting[0][2].data)
            yield heappop(waiting)[2]
        for record in _read(file, start, opcode, length, report):
            if isinstance(record, records.Message):
                heappush(waiting, (record.log_time, next(numbers), record))
                held += len(record.data)
            else:
                yield record
    yield from (message for *_, message in sorted(waiting))


def _places(file: IO[bytes], report: Callable[[str], None]) -> Iterator[tuple[int, int, int, int]]:
    """Each record's earliest log time, or -1 if it has none, and its start, opcode and length."""
    start, end = len(MAGIC), file.seek(0, SEEK_END)
    while start + _PREFIX.size <= end:
        file.seek(start)
        head, start = file.read(_PREFIX.size + _MESSAGE.size).ljust(32, b"\0"), start + _PREFIX.size
        opcode, length = _PREFIX.unpack_from(head)
        if opcode in (Opcode.DATA_END, Opcode.FOOTER):
            return
        if not opcode or (length > MAX_RECORD and opcode != Opcode.CHUNK):
            break  # A power loss can leave zeros, or anything, at the end.
        if opcode in _TIME_AT:
            yield struct.unpack_from("<Q", head, _PREFIX.size + _TIME_AT[opcode])[0], start, opcode, length
        elif opcode in _KINDS:
            yield -1, start, opcode, length
        start += length
    report(f"is cut short at byte {min(start, end):,}: every whole message before that was used")


def _read(
    file: IO[bytes], start: int, opcode: int, length: int, report: Callable[[str], None]
) -> Iterator[Any]:
    size = min(length, MAX_RECORD, file.seek(0, SEEK_END) - start)
    file.seek(start)
    body, whole = memoryview(file.read(size)), size == length
    try:
        if opcode == Opcode.CHUNK:
            yield from _chunk(body, whole)
        elif whole:
            yield from _record(opcode, body)
    except PARSE_ERRORS:
        if whole:
            report(f"is damaged: the messages in {length:,} bytes from byte {start:,} are lost")


def _record(opcode: int, body: memoryview) -> Iterator[Any]:
    if opcode == Opcode.MESSAGE:
        channel, sequence, time, sent = _MESSAGE.unpack_from(body)
        data: Any = body[_MESSAGE.size :]
        yield records.Message(channel, time, data, sent, sequence)
    elif opcode in _KINDS:
        yield _KINDS[opcode].read(ReadDataStream(BytesIO(body)))


def _chunk(body: memoryview, whole: bool) -> Iterator[Any]:
    *_, size, checksum, name_length = _CHUNK.unpack_from(body)
    codec = str(body[_CHUNK.size :][:name_length], "ascii")
    data = body[_CHUNK.size + name_length + 8 :]
    if not whole:  # Some writers, such as BlueOS's, fill in the size only when they close the chunk.
        size = size if 0 < size < MAX_RECORD else _MAX_OPEN_CHUNK
    if codec == "zstd":
        data = memoryview(zstandard.ZstdDecompressor().stream_reader(data).read(min(size, MAX_RECORD)))
    elif codec == "lz4":
        data = memoryview(lz4.frame.LZ4FrameDecompressor().decompress(data, min(size, MAX_RECORD)))
    elif codec:
        raise McapError(f"unknown compression {codec}")
    if whole and (len(data) < size or (checksum and zlib.crc32(data[:size]) != checksum)):
        raise McapError("the chunk fails its check")
    yield Packing(codec, bool(checksum))
    data = data[:size]
    while data:
        opcode, length = _PREFIX.unpack_from(data)
        record, data = data[_PREFIX.size :][:length], data[_PREFIX.size + length :]
        if len(record) < length or not opcode:
            raise McapError("the chunk ends within a record")
        yield from _record(opcode, record)
