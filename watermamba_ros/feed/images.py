"""Image messages to frames and back.

Messages are known only by their fields, so those of rclpy and of rosbags both work.
"""

import re
from typing import Any, NamedTuple

import cv2
import numpy as np

from watermamba.errors import FrameError
from watermamba.frames import Frame, check_size, resize, to_8bit
from watermamba_ros.feed.capture import NotAPictureError
from watermamba_ros.feed.messages import is_video
from watermamba_ros.feed.picture_size import picture_size

_JPEG_MAX_SIDE = 65500
_NV24_TO_BGR = -1  # OpenCV has no such conversion, so `_to_bgr` uses this matrix: BT.601, studio range.
_YUV_TO_BGR = np.array(
    [[1.164, 2.018, 0, -276.93], [1.164, -0.391, -0.813, 135.49], [1.164, 0, 1.596, -222.91]]
)
_DEPTH = re.compile(r"16[us]c1|32[fs]c1|64fc1|compresseddepth")


class _Layout(NamedTuple):
    sample_bytes: int
    channels: int
    to_bgr: int | None = None  # OpenCV's conversion code; None if it is grey or BGR already.
    chroma_rows: float = 0  # If a plane of chroma follows the luma: its rows for each of the luma's.


def _layouts() -> dict[str, _Layout]:
    # ROS names a mosaic by its first 2 x 2 cell, OpenCV by the cell one row down and one column in.
    mosaics = {
        "rggb": cv2.COLOR_BayerBG2BGR,
        "bggr": cv2.COLOR_BayerRG2BGR,
        "gbrg": cv2.COLOR_BayerGR2BGR,
        "grbg": cv2.COLOR_BayerGB2BGR,
    }
    table = {}
    for bits, size in ((8, 1), (16, 2)):
        table[f"mono{bits}"] = _Layout(size, 1)
        table[f"bgr{bits}"] = table[f"{bits}uc3"] = _Layout(size, 3)
        table[f"bgra{bits}"] = table[f"{bits}uc4"] = _Layout(size, 4, cv2.COLOR_BGRA2BGR)
        table[f"rgb{bits}"] = _Layout(size, 3, cv2.COLOR_RGB2BGR)
        table[f"rgba{bits}"] = _Layout(size, 4, cv2.COLOR_RGBA2BGR)
        table |= {f"bayer_{cell}{bits}": _Layout(size, 1, code) for cell, code in mosaics.items()}
    table["8uc1"] = table["mono8"]
    table["yuv422"] = table["uyvy"] = _Layout(1, 2, cv2.COLOR_YUV2BGR_UYVY)
    table["yuv422_yuy2"] = table["yuyv"] = _Layout(1, 2, cv2.COLOR_YUV2BGR_YUY2)
    table["nv12"] = _Layout(1, 1, cv2.COLOR_YUV2BGR_NV12, chroma_rows=0.5)
    table["nv21"] = _Layout(1, 1, cv2.COLOR_YUV2BGR_NV21, chroma_rows=0.5)
    table["nv24"] = _Layout(1, 1, _NV24_TO_BGR, chroma_rows=2)
    return table


_LAYOUTS = _layouts()
ENCODINGS = tuple(sorted(_LAYOUTS))


def stamp_seconds(message: Any) -> float:
    stamp = message.header.stamp if hasattr(message, "header") else message.timestamp  # Foxglove's.
    return stamp.sec + stamp.nanosec * 1e-9


def to_frame(message: Any, encoding: str = "") -> Frame:
    """An Image or CompressedImage as a grey (H, W) or BGR (H, W, 3) frame, of uint8 or uint16.

    `encoding` replaces the one that the message names. Where nothing needs converting, the frame is a view
    of the message's data, so do not write to it. Raises FrameError with the cause.
    """
    if is_video(message):
        raise FrameError("it is a video packet, which only a feed can decode")
    read = _decode if hasattr(message, "format") else _view
    try:
        return _to_bgr(*read(message, encoding.lower()))
    except cv2.error as error:
        raise FrameError(f"OpenCV cannot convert the frame: {error.err}") from None


def from_sensor(samples: Frame, encoding: str) -> Frame:
    """A grey camera's or a Bayer mosaic's (H, W) samples as a frame."""
    return _to_bgr(samples, _layout(encoding).to_bgr)


def at_most_wide(frame: Frame, width: int) -> Frame:
    """The frame, shrunk to an even width if it is wider than that. A `width` of 0 is no limit."""
    width -= width % 2
    if not 0 < width < frame.shape[1]:
        return frame
    return resize(frame, width, max(1, round(frame.shape[0] * width / frame.shape[1])), cv2.INTER_AREA)


def output_encoding(frame: Frame) -> str:
    return "mono8" if frame.ndim == 2 else "bgr8"


def image_fields(frame: Frame) -> dict[str, Any]:
    """Every field of an Image but its header. `data` is a flat uint8 array, copied only if need be."""
    frame = np.ascontiguousarray(to_8bit(frame))
    return {
        "height": frame.shape[0],
        "width": frame.shape[1],
        "encoding": output_encoding(frame),
        "is_bigendian": 0,
        "step": frame[0].size,
        "data": frame.reshape(-1),
    }


def jpeg_fields(frame: Frame, quality: int) -> dict[str, Any]:
    """Every field of a CompressedImage but its header, labelled as image_transport expects."""
    if max(frame.shape) > _JPEG_MAX_SIDE:
        raise FrameError(f"JPEG cannot hold a frame of {frame.shape[1]} x {frame.shape[0]}")
    data = cv2.imencode(".jpg", to_8bit(frame), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    encoding = output_encoding(frame)
    return {"format": f"{encoding}; jpeg compressed {encoding}", "data": data.reshape(-1)}


def _to_bgr(pixels: Frame, conversion: int | None) -> Frame:
    if conversion == _NV24_TO_BGR:
        height, width = len(pixels) // 3, pixels.shape[1]
        return cv2.transform(
            cv2.merge([pixels[:height], pixels[height:].reshape(height, width, 2)]), _YUV_TO_BGR
        )
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _refuse_depth(label: str) -> None:
    if _DEPTH.search(label):
        raise NotAPictureError(
            f"{label!r} is a depth image, not a picture (for a 16-bit grey camera, set encoding to mono16)"
        )


def _layout(encoding: str) -> _Layout:
    if encoding not in _LAYOUTS:
        _refuse_depth(encoding)
        raise FrameError(f"unknown encoding {encoding[:40]!r}; set encoding to one of {', '.join(ENCODINGS)}")
    return _LAYOUTS[encoding]


def _view(message: Any, override: str) -> tuple[Frame, int | None]:
    """An Image's samples, in place unless they are byte-swapped or misaligned, and their way to BGR."""
    encoding = override or message.encoding.lower()
    layout = _layout(encoding)
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_size(width, height)
    if (layout.channels == 2 and width % 2) or (layout.chroma_rows == 0.5 and (width % 2 or height % 2)):
        raise FrameError(f"{encoding} cannot have the odd size {width} x {height}")

    rows = round(height * (1 + layout.chroma_rows))
    pixel_bytes = layout.channels * layout.sample_bytes
    row_bytes = width * pixel_bytes
    size = len(message.data)
    if (override or layout.chroma_rows) and size == rows * row_bytes:
        step = row_bytes  # The driver's step counts the wrong encoding, or the chroma plane as well.
    if step < row_bytes:
        raise FrameError(f"step is {step} bytes, but a row of {width} {encoding} pixels takes {row_bytes}")
    if size < (needed := (rows - 1) * step + row_bytes):
        raise FrameError(f"the data is {size} bytes, but {width} x {height} {encoding} takes {needed}")

    sample = np.dtype(f"u{layout.sample_bytes}")
    pixels: Frame = np.ndarray(
        (rows, width, layout.channels),
        sample.newbyteorder(">" if getattr(message, "is_bigendian", False) else "<"),
        message.data,
        strides=(step, pixel_bytes, layout.sample_bytes),
    )
    return np.require(pixels[..., 0] if layout.channels == 1 else pixels, sample, "A"), layout.to_bgr


def _decode(message: Any, override: str) -> tuple[Frame, int | None]:
    """A CompressedImage's samples, and their way to BGR."""
    label = message.format.lower()[:80]
    if not override:
        _refuse_depth(label)
    data = bytes(message.data)
    check_size(*picture_size(data))
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise FrameError("the compressed data is corrupt")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise NotAPictureError(f"its samples are {pixels.dtype}, as a depth image's are")
    channels = 1 if pixels.ndim == 2 else pixels.shape[2]

    if override:
        layout = _layout(override)
        if layout.channels != channels or layout.chroma_rows:
            raise FrameError(f"encoding is set to {override}, but the picture has {channels} channel(s)")
        return pixels, layout.to_bgr

    # image_transport writes "<camera's encoding>; <codec> compressed <encoding given to the codec>".
    # A mosaic that it compressed as it was has "mono8" there, or nothing.
    source, stored = label.partition(";")[0].strip(), label.partition("compressed")[2].strip()
    named = _LAYOUTS.get(source if source.startswith("bayer") and channels == 1 else stored)
    if named and named.channels == channels and not named.chroma_rows:
        return pixels, named.to_bgr
    return pixels, cv2.COLOR_BGRA2BGR if channels == 4 else None
