"""Converts between a video's pictures and frames, with the video's own matrix and range."""

from functools import cache
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from watermamba.frames import Frame, to_8bit
from watermamba_ros.feed.video import yuv

# The numbers of ITU-T H.273, which FFmpeg uses.
BT709, BT601 = 1, 6
LIMITED, FULL = 1, 2
_UNSTATED = (0, 2, 3)
_RED_AND_BLUE_IN_LUMA = {
    BT709: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}


class Colour(NamedTuple):
    matrix: int = BT709
    range: int = LIMITED
    primaries: int = BT709
    transfer: int = BT709


def colour_of(picture: av.VideoFrame, decoder: Any, assumed: int | None = None) -> Colour:
    """What the video says, or else the matrix that the caller or, failing that, a player assumes."""
    if not _is_yuv(picture.format):
        return Colour()
    assumed = assumed or (BT709 if min(picture.width, picture.height) >= 720 else BT601)
    # Chromium ignores the matrix and the range unless the other two are stated as well.
    return Colour(
        picture.colorspace if picture.colorspace in _RED_AND_BLUE_IN_LUMA else assumed,
        FULL if picture.color_range == FULL else LIMITED,
        *(BT709 if code in _UNSTATED else code for code in (decoder.color_primaries, decoder.color_trc)),
    )


def _is_yuv(form: av.VideoFormat) -> bool:
    return len(form.components) > 2 and not form.is_rgb


@cache
def _to_yuv(colour: Colour, bits: int) -> NDArray[np.float64]:
    """The 4 x 4 affine map from a frame's BGR to samples of this depth."""
    red, blue = _RED_AND_BLUE_IN_LUMA[colour.matrix]
    luma, step = np.array([blue, 1 - red - blue, red]), 2 ** (bits - 8)
    rows = np.array([luma, ([1, 0, 0] - luma) / (2 - 2 * blue), ([0, 0, 1] - luma) / (2 - 2 * red)])
    full = colour.range == FULL
    spans = np.full(3, 2**bits - 1) if full else np.array([219, 224, 224]) * step
    matrix = np.eye(4)
    matrix[:3, :3] = rows * spans[:, None] / (255 if bits == 8 else 65535)
    matrix[:3, 3] = np.array([0 if full else 16, 128, 128]) * step
    return matrix


def _samples(plane: Any, bits: int = 8) -> Frame:
    return np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16).reshape(plane.height, -1)


def luma(picture: av.VideoFrame) -> Frame:
    """The first plane of an 8-bit picture, as it is."""
    return _samples(picture.planes[0])[:, : picture.width]


def to_frame(picture: av.VideoFrame, colour: Colour) -> Frame:
    """Grey or BGR, and uint16 if the picture has more than 8 bits."""
    form = picture.format
    deep = form.components[0].bits > 8
    if form.name.startswith("gray"):
        return picture.to_ndarray(format="gray16le" if deep else "gray")
    if not _is_yuv(form):
        return picture.to_ndarray(format="bgr48le" if deep else "bgr24")
    if not (form.name.startswith("yuv") and form.is_planar) or form.is_big_endian:
        picture = picture.reformat(format="yuv444p16le" if deep else "yuv444p")
        form = picture.format
    bits, frame = (
        form.components[0].bits,
        np.empty((picture.height, picture.width, 3), "u2" if deep else "u1"),
    )
    y, u, v = (_samples(plane, bits) for plane in picture.planes[:3])
    down, across = ((64 // side).bit_length() - 1 for side in (form.chroma_height(64), form.chroma_width(64)))
    matrix = np.linalg.inv(_to_yuv(colour, bits))[:3].astype(np.float32)
    yuv.to_bgr(y, u, v, (down, across), matrix, np.iinfo(frame.dtype).max, frame.reshape(picture.height, -1))
    return frame


def to_picture(frame: Frame, colour: Colour, width: int, height: int) -> av.VideoFrame:
    """8-bit 4:2:0, which every browser plays. It needs even sides, so an odd one repeats its edge."""
    frame = to_8bit(frame)
    if frame.shape[2:] != (3,):
        frame = cv2.cvtColor(frame, cv2.COLOR_BGRA2BGR if frame.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR)
    if frame.shape[0] % 2 or frame.shape[1] % 2:
        frame = cv2.copyMakeBorder(frame, 0, frame.shape[0] % 2, 0, frame.shape[1] % 2, cv2.BORDER_REPLICATE)
    if frame.shape[:2] != (height, width):
        frame = cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)
    picture = av.VideoFrame(width, height, "yuv420p")
    rows, matrix = np.ascontiguousarray(frame).reshape(height, -1), _to_yuv(colour, 8)[:3].astype(np.float32)
    yuv.to_yuv420(rows, matrix, *map(_samples, picture.planes))
    return picture
