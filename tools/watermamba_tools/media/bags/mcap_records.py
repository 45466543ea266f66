"""Walks an MCAP file's records, through damage and up to a cut.

The `mcap` package's own readers give up at the first fault, and drop the whole messages of a cut chunk.
"""

import struct
import zlib
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from io import SEEK_END, BytesIO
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
_TIME_AT: dict[int, int] = {Opcode.CHUNK: _PREFIX.size, Opcode.MESSAGE: _PREFIX.size + 6}
_HEAD, _RUN = 32, 2**20  # Bytes that reach past either time, and bytes to read at once.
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


class Span(NamedTuple):
    """Records that are read together: a chunk, or a run of small ones."""

    earliest: int  # The earliest log time in it; -1 if it also describes the file or a topic.
    start: int
    end: int


def find_spans(file: IO[bytes], report: Callable[[str], None]) -> list[Span]:
    """The data section in the order of time, from the first bytes of each record."""
    spans: list[Span] = []
    start, size = len(MAGIC), file.seek(0, SEEK_END)
    while start + _PREFIX.size <= size:
        file.seek(start)
        head = file.read(_HEAD).ljust(_HEAD, b"\0")
        opcode, length = _PREFIX.unpack_from(head)
        if opcode in (Opcode.DATA_END, Opcode.FOOTER):
            return sorted(spans)
        if not opcode or (length > MAX_RECORD and opcode != Opcode.CHUNK):
            break  # A power loss can leave zeros, or anything, at the end.
        end = min(size, start + _PREFIX.size + length)
        if opcode in _TIME_AT or opcode in _KINDS:
            time = struct.unpack_from("<Q", head, _TIME_AT[opcode])[0] if opcode in _TIME_AT else -1
            if spans and opcode != Opcode.CHUNK and spans[-1].end == start and end - spans[-1].start < _RUN:
                spans[-1] = Span(min(time, spans[-1].earliest), spans[-1].start, end)
            else:
                spans.append(Span(time, start, end))
        start = end
    report(f"is cut short at byte {start:,}: every whole message before that was used")
    return sorted(spans)


def read_records(file: IO[bytes], spans: list[Span], report: Callable[[str], None]) -> Iterator[Any]:
    """Each chunk gives its Packing first. Messages come by their log times, whatever the file's order."""
    waiting: list[tuple[int, int, int, records.Message]] = []
    held = 0
    for span in spans:
        while waiting and (waiting[0][:2] < span[:2] or held > MAX_HELD):
            held -= len(waiting[0][-1].data)
            yield heappop(waiting)[-1]
        for number, record in enumerate(_read(file, span, report)):
            if isinstance(record, records.Message):
                heappush(waiting, (record.log_time, span.start, number, record))
                held += len(record.data)
            else:
                yield record
    yield from (message for *_, message in sorted(waiting))


def _read(file: IO[bytes], span: Span, report: Callable[[str], None]) -> Iterator[Any]:
    file.seek(span.start)
    data = memoryview(file.read(min(span.end - span.start, MAX_RECORD + _PREFIX.size)))
    for opcode, body, whole in _split(data):
        try:
            if opcode == Opcode.CHUNK:
                yield from _chunk(body, whole)
            elif whole:
                yield from _record(opcode, body)
        except PARSE_ERRORS:
            if whole:
                report(f"is damaged: the messages in {len(body):,} bytes from byte {span.start:,} are lost")


def _split(data: memoryview) -> Iterator[tuple[int, memoryview, bool]]:
    """Each record's opcode and body, and whether that is whole."""
    while data:
        opcode, length = _PREFIX.unpack_from(data)
        body, data = data[_PREFIX.size :][:length], data[_PREFIX.size + length :]
        yield opcode, body, len(body) == length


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
    for opcode, record, is_whole in _split(data[:size]):
        if not (is_whole and opcode):
            raise McapError("the chunk ends within a record")
        yield from _record(opcode, record)
