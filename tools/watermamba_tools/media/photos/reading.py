"""A photo file as an upright frame, at its full depth, with what must survive enhancing it."""

from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from PIL import UnidentifiedImageError

from watermamba.errors import FrameError
from watermamba.frames import Frame, check_size
from watermamba_ros.feed.bit_depth import BitDepth, stretch
from watermamba_ros.feed.picture_size import picture_size
from watermamba_tools.media.orientation import upright
from watermamba_tools.media.photos import tiff
from watermamba_tools.media.photos.formats import HEIF_ADVICE, open_image
from watermamba_tools.media.photos.photo import Photo
from watermamba_tools.media.photos.tags import read_tags
from watermamba_tools.media.recording import errors_named

_PNG_DEPTH_AT, _PNG_COLOUR_AT, _PNG_GREY_ALPHA = 24, 25, 4


def read_photo(path: Path, bit_depth: int = 0) -> Photo:
    """`bit_depth` is how many bits of a 16-bit sample are in use; 0 finds out. Raises MediaError."""
    with errors_named(path, Exception):  # What the libraries raise on a damaged file has no common base.
        if path.exists() and not path.is_file():
            raise FrameError("not an ordinary file")
        data = path.read_bytes()
        if data.startswith(tiff.SIGNATURES):
            photo = tiff.read_tiff(data, lambda: _converted(_open(data, path)))
        else:
            photo = _read(_open(data, path), data)
    if photo.frame.shape[2:] in ((1,), (2,)):
        grey, *alpha = cv2.split(photo.frame)
        photo = replace(photo, frame=grey, grey_alpha=alpha[0] if alpha else None)
    if photo.frame.dtype == np.uint8:
        return photo
    mask = photo.mask
    bits = bit_depth or BitDepth().learn(photo.frame if mask is None else photo.colours * mask[..., None])
    return replace(photo.with_frame(stretch(photo.frame, bits)), bits=bits)


def _open(data: bytes, path: Path) -> Any:
    try:
        return open_image(BytesIO(data), path)
    except UnidentifiedImageError:
        if data[4:11] in (b"ftyphei", b"ftypmif"):
            raise FrameError(f"it is a HEIC file, whatever its name; {HEIF_ADVICE}") from None
        raise FrameError("not a photo that can be read" if data else "the file is empty") from None


def _read(image: Any, data: bytes) -> Photo:
    kind = "JPEG" if image.format == "MPO" else str(image.format)
    check_size(*image.size)
    if (pictures := getattr(image, "n_frames", 1)) > 1 and kind not in ("JPEG", "PSD"):
        raise FrameError(f"it holds {pictures} pictures; save each as a file of its own")
    tags, orientation = read_tags(image, data)
    has_more = pictures > 1 or (kind == "JPEG" and not data.rstrip(b"\0\xff").endswith(b"\xff\xd9"))
    return Photo(
        upright(_pixels(image, kind, data), orientation),
        kind,
        tags,
        orientation,
        lossless=kind == "WEBP" and _is_lossless_webp(data),
        left_out=("the previews, layers or clip after the picture",) if has_more else (),
    )


def _pixels(image: Any, kind: str, data: bytes) -> Frame:
    """Grey, grey and alpha, BGR or BGRA."""
    if kind in ("JPEG", "PNG"):
        picture_size(data)  # Refuses a file that is cut short.
    if kind == "JPEG":
        _refuse_damaged_jpeg(data)
    # Pillow would cut 16-bit colour to 8 bits. OpenCV is also the faster with a JPEG.
    deep_png = kind == "PNG" and data[_PNG_DEPTH_AT] > 8
    if deep_png or (kind in ("JPEG", "JPEG2000", "PPM") and image.mode not in ("CMYK", "F", "LA")):
        frame = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if frame is None:
            raise FrameError("the picture's data is damaged")
        return frame[..., 2:].copy() if deep_png and data[_PNG_COLOUR_AT] == _PNG_GREY_ALPHA else frame
    return _converted(image)


def _converted(image: Any) -> Frame:
    """The pixels as Pillow reads them."""
    if image.mode.startswith("I;16"):
        return np.asarray(image, np.uint16)
    if image.mode in ("I", "F"):
        raise FrameError("its samples are not unsigned 8-bit or 16-bit integers")
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    frame = np.asarray(image.convert(mode + "A" * image.has_transparency_data))
    if mode == "L":
        return frame
    return cv2.cvtColor(frame, cv2.COLOR_RGBA2BGRA if frame.shape[2] == 4 else cv2.COLOR_RGB2BGR)


def _refuse_damaged_jpeg(data: bytes) -> None:
    """OpenCV and Pillow fill in what is missing without a word, so FFmpeg checks it, at a small size."""
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options, decoder.thread_count = {"err_detect": "explode", "lowres": "3"}, 1
    with suppress(av.FFmpegError):  # Any other error is a kind of JPEG that FFmpeg lacks.
        try:
            decoder.decode(av.Packet(data))
        except av.InvalidDataError:
            if decoder.width:  # Or else it did not get as far as the picture.
                raise FrameError("the JPEG is damaged: part of its picture is missing or garbled") from None


def _is_lossless_webp(data: bytes) -> bool:
    at = 12
    while (chunk := data[at : at + 4]) not in (b"VP8L", b"VP8 ", b""):
        at += 8 + (int.from_bytes(data[at + 4 : at + 8], "little") + 1) // 2 * 2
    return chunk == b"VP8L"
