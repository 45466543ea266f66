"""The size of a JPEG or PNG, from its header.

OpenCV can only learn it by decoding, and a few kilobytes can describe a picture of gigabytes.
"""

import struct

from watermamba.errors import FrameError

_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_JPEG_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_BARE_MARKERS = {0x00, 0x01, *range(0xD0, 0xDA)}


def picture_size(data: bytes) -> tuple[int, int]:
    """Width and height. Raises FrameError unless the data is a JPEG or PNG that reaches its end."""
    try:
        if data.startswith(_PNG):
            if b"IEND" not in data:
                raise FrameError("the PNG is cut short")
            return struct.unpack_from(">II", data, 16)
        if data.startswith(_JPEG_START):
            return _jpeg_size(data)
    except (struct.error, IndexError):
        raise FrameError("the picture's header is corrupt") from None
    raise FrameError("the compressed data is neither JPEG nor PNG")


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
