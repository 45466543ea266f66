"""A photo file as an upright frame, at its full depth, with what must survive enhancing it."""

import warnings
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from watermamba.errors import FrameError
from watermamba.frames import MAX_PIXELS, Frame, check_size
from watermamba_ros.feed.picture_size import picture_size
from watermamba_tools.media.orientation import upright
from watermamba_tools.media.photos.tags import Tags, read_tags
from watermamba_tools.media.recording import errors_named

FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".webp": "WEBP"}
_PNG_DEPTH_AT, _PNG_COLOUR_AT, _PNG_GREY_ALPHA = 24, 25, 4

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")  # They name no file; what matters is raised.


@dataclass(frozen=True)
class Photo:
    frame: Frame
    format: str  # One of FORMATS' values, from the content and not the name.
    tags: Tags
    grey_alpha: Frame | None = None  # A frame has no place for the alpha of a grey picture.
    lossless: bool = False  # Of a WebP.
    compressed: bool = True  # Of a TIFF.


def read_photo(path: Path) -> Photo:
    """Raises MediaError with the cause."""
    with errors_named(path, Exception):  # What Pillow raises on a damaged file has no common base.
        if path.exists() and not path.is_file():
            raise FrameError("not an ordinary file")
        data = path.read_bytes()
        try:
            image = Image.open(BytesIO(data), formats=sorted(set(FORMATS.values())))
        except UnidentifiedImageError:
            raise FrameError(
                "not a readable JPEG, PNG, TIFF or WebP" if data else "the file is empty"
            ) from None
        kind = "JPEG" if image.format == "MPO" else str(image.format)
        check_size(*image.size)
        if kind != "JPEG":
            _refuse_pages(image)
        tags, orientation = read_tags(image)
        compressed = image.info.get("compression") != "raw"
        frame = _pixels(image, kind, data)
        if kind != "TIFF":  # Both libraries turn a TIFF upright themselves.
            frame = upright(frame, orientation)
    alpha = None
    if frame.shape[2:] == (2,):
        frame, alpha = cv2.split(frame)
    return Photo(frame, kind, tags, alpha, kind == "WEBP" and _is_lossless_webp(data), compressed)


def _refuse_pages(image: Any) -> None:
    """Further pages would be lost, unless they are only smaller previews."""
    if (pages := getattr(image, "n_frames", 1)) > 1:
        size = image.size
        image.seek(1)
        if image.size == size:
            raise FrameError(f"it holds {pages} pictures; save each as a file of its own")
        image.seek(0)


def _pixels(image: Any, kind: str, data: bytes) -> Frame:
    """Grey, grey and alpha, BGR or BGRA."""
    if kind in ("JPEG", "PNG"):
        picture_size(data)  # Refuses a file that is cut short.
    if kind == "TIFF":
        bits = max(image.tag_v2.get(Tag.BitsPerSample, (1,)))
        if bits > 16 or set(image.tag_v2.get(Tag.SampleFormat, (1,))) != {1}:
            raise FrameError("its samples are not unsigned 8-bit or 16-bit integers")
    else:
        bits = data[_PNG_DEPTH_AT] if kind == "PNG" else 8

    # Pillow would cut 16-bit colour to 8 bits. OpenCV is also the faster with a JPEG.
    if bits > 8 or (kind == "JPEG" and image.mode != "CMYK"):
        if kind == "TIFF" and len(image.mode) > 1 and image.tag_v2.get(Tag.PlanarConfiguration) == 2:
            raise FrameError("a 16-bit TIFF must have interleaved channels, not one plane for each")
        frame = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if frame is None:
            raise FrameError("the picture's data is damaged")
        return frame[..., 2:].copy() if kind == "PNG" and data[_PNG_COLOUR_AT] == _PNG_GREY_ALPHA else frame

    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    frame = np.asarray(image.convert(mode + "A" * image.has_transparency_data))
    if mode == "L":
        return frame
    return cv2.cvtColor(frame, cv2.COLOR_RGBA2BGRA if frame.shape[2] == 4 else cv2.COLOR_RGB2BGR)


def _is_lossless_webp(data: bytes) -> bool:
    at = 12
    while (chunk := data[at : at + 4]) not in (b"VP8L", b"VP8 ", b""):
        at += 8 + (int.from_bytes(data[at + 4 : at + 8], "little") + 1) // 2 * 2
    return chunk == b"VP8L"
