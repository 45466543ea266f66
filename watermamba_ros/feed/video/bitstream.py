"""Reads from a packet's headers what FFmpeg does not tell: its size before decoding, and H.264's losses.

The fields are those of ITU-T H.264 and H.265, sections 7.3.2 and 7.3.3, under the same names.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from watermamba.errors import FrameError
from watermamba.frames import check_size
from watermamba_ros.feed.messages import H264

_START_CODE = re.compile(b"\0\0\1(?=..)", re.DOTALL)
_H265_SEI = re.compile(b"\0\0\1[\x4e\x50].*?(?=\0\0\1|\\Z)", re.DOTALL)
_HEADER_BYTES = 1024  # Of a unit, more than the fields that are read here can take.
_H264_HIGH_PROFILES = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}
_H264_IDR, _H264_SPS, _H265_SPS = 5, 7, 33


class Contents(NamedTuple):
    picture: bool
    """False if the packet holds only headers."""
    follows: bool = True
    """False if a packet that it needs is known to be missing."""


class Bitstream:
    """Follows the packets of one stream."""

    def __init__(self, codec: str) -> None:
        self._codec = codec
        self._numbering: _Numbering | None = None
        self._last_reference: int | None = None

    @property
    def blind_gap(self) -> int:
        """A loss of this many packets, or a multiple, cannot be seen in the packets. 0 if there is none."""
        return 2**self._numbering.bits if self._numbering else 0

    def read(self, data: bytes) -> Contents:
        """Raises FrameError if the packet is not Annex B, or declares a size above the limit."""
        if not _START_CODE.search(data):
            raise FrameError("the video packet has no start code: it must be in Annex B format")
        for unit in _units(data):
            kind = unit[0] & 31 if self._codec == H264 else unit[0] >> 1 & 63
            if self._codec != H264:  # FFmpeg itself marks an H.265 picture that lacks a reference.
                if kind == _H265_SPS:
                    check_size(*_h265_size(_Bits(unit[2:])))
                elif kind < 32:
                    return Contents(picture=True)
            elif kind == _H264_SPS:
                self._numbering = _h264_numbering(_Bits(unit[1:]))
            elif 1 <= kind <= _H264_IDR:
                return Contents(
                    True, self._follows(_Bits(unit[1:16]), bool(unit[0] & 0x60)) or kind == _H264_IDR
                )
        return Contents(picture=False)

    def _follows(self, header: "_Bits", is_reference: bool) -> bool:
        """Each picture's frame_num is one more than that of the last picture that others refer to."""
        numbering, last = self._numbering, self._last_reference
        if numbering is None:
            return False
        header.skip_numbers(3)  # first_mb_in_slice, slice_type and pic_parameter_set_id.
        header.take(2 * numbering.separate_planes)
        number = header.take(numbering.bits)
        self._last_reference = number if is_reference else number - 1
        step = None if last is None else (number - last) % self.blind_gap
        return step == 1 or (step == 0 and numbering.fields) or numbering.gaps_allowed


def without_h265_sei(data: bytes) -> bytes:
    """The packet without its supplemental information, which no picture needs."""
    return _H265_SEI.sub(b"", data)


def _units(data: bytes) -> Iterator[bytes]:
    """The start of each NAL unit, without the bytes that keep start codes out of it."""
    for code in _START_CODE.finditer(data):
        yield data[code.end() : code.end() + _HEADER_BYTES].replace(b"\0\0\3", b"\0\0")


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._value, self._left = int.from_bytes(data, "big"), 8 * len(data)

    def take(self, count: int) -> int:
        self._left -= count
        if self._left < 0:
            raise FrameError("the video packet's header is damaged")
        taken, self._value = divmod(self._value, 1 << self._left)
        return taken

    def number(self) -> int:
        """An Exp-Golomb code: so many zeros, then a one and as many bits again."""
        return self.take(2 * (self._left - self._value.bit_length()) + 1) - 1

    def skip_numbers(self, count: int) -> None:
        for _ in range(count):
            self.number()


class _Numbering(NamedTuple):
    bits: int
    separate_planes: bool
    gaps_allowed: bool
    fields: bool


def _h264_numbering(sps: _Bits) -> _Numbering:
    profile, separate_planes = sps.take(24) >> 16, False
    sps.skip_numbers(1)
    if profile in _H264_HIGH_PROFILES:
        chroma_format = sps.number()
        separate_planes = chroma_format == 3 and bool(sps.take(1))
        sps.skip_numbers(2)
        if sps.take(2) & 1:  # seq_scaling_matrix_present_flag
            for index in range(12 if chroma_format == 3 else 8):
                if sps.take(1):
                    _skip_scaling_list(sps, 16 if index < 6 else 64)
    bits, order_type = min(sps.number(), 12) + 4, sps.number()
    if order_type == 0:
        sps.skip_numbers(1)
    elif order_type == 1:
        sps.take(1)
        sps.skip_numbers(2)
        sps.skip_numbers(sps.number())
    sps.skip_numbers(1)  # max_num_ref_frames
    gaps_allowed, columns, rows, fields = sps.take(1), sps.number() + 1, sps.number() + 1, not sps.take(1)
    check_size(16 * columns, 16 * rows * (1 + fields))
    return _Numbering(bits, separate_planes, bool(gaps_allowed), fields)


def _skip_scaling_list(sps: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = sps.number()
        if not (scale := (scale + ((code + 1) // 2 if code % 2 else -(code // 2))) % 256):
            return


def _h265_size(sps: _Bits) -> tuple[int, int]:
    sub_layers = sps.take(8) >> 1 & 7
    sps.take(96)  # The general profile, tier and level.
    present = [sps.take(2) for _ in range(8 if sub_layers else 0)][:sub_layers]
    sps.take(sum(88 * (flags >> 1) + 8 * (flags & 1) for flags in present))
    sps.skip_numbers(1)
    sps.take(sps.number() == 3)  # chroma_format_idc, and for 4:4:4 a flag.
    return sps.number(), sps.number()
