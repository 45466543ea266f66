"""The size of a JPEG, PNG or TIFF, from its header.

OpenCV can only learn it by decoding, and a few kilobytes can describe a picture of gigabytes.
"""

import struct

from watermamba.errors import FrameError

_PNG = b"\x89PNG\r\n\x1a\n"
_TIFF_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_SHORT = 256, 257, 3
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_JPEG_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_BARE_MARKERS = {0x00, 0x01, *range(0xD0, 0xDA)}


def picture_size(data: bytes) -> tuple[int, int]:
    """Width and height. Raises FrameError for other data, and for a JPEG or PNG that is cut short."""
    try:
        if data.startswith(_PNG):
            if b"IEND" not in data:
                raise FrameError("the PNG is cut short")
            return struct.unpack_from(">II", data, 16)
        if data.startswith(_JPEG_START):
            return _jpeg_size(data)
        if order := _TIFF_BYTE_ORDERS.get(data[:4]):
            return _tiff_size(data, order)
    except (struct.error, LookupError):
        raise FrameError("the picture's header is corrupt") from None
    raise FrameError("the compressed data is not JPEG, PNG or TIFF")


def _tiff_size(data: bytes, order: str) -> tuple[int, int]:
    (start,) = struct.unpack_from(order + "I", data, 4)
    (count,) = struct.unpack_from(order + "H", data, start)
    values: dict[int, int] = {}
    for at in range(start + 2, start + 2 + 12 * count, 12):
        tag, kind = struct.unpack_from(order + "HH", data, at)
        values.setdefault(
            tag, struct.unpack_from(order + ("H" if kind == _TIFF_SHORT else "I"), data, at + 8)[0]
        )
    return values[_TIFF_WIDTH], values[_TIFF_HEIGHT]


def _jpeg_size(data: bytes) -> tuple[int, int]:
    at = len(_JPEG_START)
    while (at := data.find(b"\xff", at)) >= 0:
        marker = data[at + 1]
        if marker in _JPEG_FRAME_HEADERS:
            # Some OpenCV versions would decode a cut JPEG, and fill the rest with grey.
            if data.rfind(_JPEG_END, at) < 0:
                break
            height, width = struct.unpack_from(">HH", data, at + 5)
            return width, height
        if marker == 0xFF or marker in _JPEG_BARE_MARKERS:
            at += 1
        else:  # Skipping whole segments skips an EXIF thumbnail's own frame header.
            at += 2 + struct.unpack_from(">H", data, at + 2)[0]
    raise FrameError("the JPEG is cut short")
