"""Finds the whole messages in a cut or damaged SQLite bag, by reading its pages directly.

SQLite reaches rows through a tree whose branches may lie beyond the cut, and pads a cut page with zeros.
The layout is that of https://www.sqlite.org/fileformat.html.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

_TABLE_LEAF = b"\x0d"
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # Types 8 and 9 are the values 0 and 1.
_DAMAGE = (IndexError, KeyError, ValueError, struct.error)


def _geometry(file: IO[bytes]) -> tuple[int, int, int]:
    """The size of a page, how much of it is usable, and how many there should be."""
    size, reserved, pages = struct.unpack(">16xH2xB7xI", file.read(32).ljust(32, b"\0"))
    size = 65536 if size == 1 else size
    return size, size - reserved, pages


def is_cut(path: Path) -> bool:
    with path.open("rb") as file:
        size, _, pages = _geometry(file)
    return path.stat().st_size < size * pages


def salvage(path: Path) -> Iterator[tuple[int, int, int, bytes]]:
    """Rows of (id, topic_id, timestamp, data), in the order of their timestamps."""
    with path.open("rb") as file:
        pages = _Pages(file)
        places = {}  # By id, since a page that was freed may hold old copies.
        for number in range(2, path.stat().st_size // pages.size + 1):
            with suppress(*_DAMAGE):
                page = pages.read(number)
                for row, length, at in _cells(page) if page.startswith(_TABLE_LEAF) else ():
                    with suppress(*_DAMAGE):
                        places[row] = (_message(pages.payload(page, length, at))[1], row, number, length, at)
        for _, row, number, length, at in sorted(places.values()):
            yield row, *_message(pages.payload(pages.read(number), length, at))


class _Pages:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.size, self._usable, _ = _geometry(file)

    def read(self, number: int) -> bytes:
        if number < 2:
            raise ValueError("the row's pages end early")
        self._file.seek((number - 1) * self.size)
        return self._file.read(self._usable)

    def payload(self, page: bytes, length: int, at: int) -> bytes:
        """A cell's bytes: some in its own page, the rest in a chain of overflow pages."""
        most, least = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        if length <= most:
            return page[at : at + length]
        local = least + (length - least) % (self._usable - 4)
        local = local if local <= most else least
        data, link = bytearray(page[at : at + local]), page[at + local :]
        while len(data) < length < 2**31:
            link = self.read(struct.unpack_from(">I", link)[0])
            data += link[4:]
            if len(link) < self._usable:
                break
        if len(data) < length:
            raise ValueError("the row is cut")
        return bytes(data[:length])


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[at + 8], at + 9


def _cells(page: bytes) -> list[tuple[int, int, int]]:
    """The row id, payload length and payload offset of each cell in a leaf."""
    cells = []
    for start in struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8):
        length, at = _varint(page, start)
        row, at = _varint(page, at)
        cells.append((row, length, at))
    return cells


def _message(payload: bytes) -> tuple[int, int, bytes]:
    """Only a message's row has the columns (null, integer, integer, blob)."""
    start, key, *integers = payload[:4]
    blob, at = _varint(payload, 4)
    values = []
    if key or at != start or blob % 2:
        raise ValueError("another table's row")
    for kind in integers:
        field = payload[at : at + _INTEGER_BYTES[kind]]
        values.append(int.from_bytes(field, "big", signed=True) if field else kind - 8)
        at += len(field)
    if len(payload) - at != (blob - 12) // 2:
        raise ValueError("the row is damaged")
    return values[0], values[1], payload[at:]
