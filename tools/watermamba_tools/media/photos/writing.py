"""A photo as a file's bytes, with its tags.

PNG and TIFF are put together here: OpenCV drops their tags and a grey picture's alpha, and Pillow
cannot write 16-bit colour.
"""

import struct
import zlib
from contextlib import suppress
from io import BytesIO

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from watermamba.errors import FrameError
from watermamba.frames import Frame
from watermamba_ros.feed.images import jpeg_fields, to_8bit
from watermamba_tools.media.photos.reading import Photo
from watermamba_tools.media.photos.tags import DAMAGED_EXIF, EXIF_PREFIX, descriptive

UNWRITABLE_TAGS = (struct.error, TypeError, ValueError)  # What Pillow raises on a tag of the wrong type.
_JPEG_SEGMENT = 65533
_ICC_PIECE = _JPEG_SEGMENT - 14
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By the number of channels.
_WEBP_MAX_SIDE = 16383


def encode_photo(photo: Photo, kind: str, quality: int) -> bytes:
    """`kind` is one of FORMATS' values. JPEG holds no alpha, and it and WebP hold 8 bits."""
    if kind == "JPEG":
        return _jpeg(photo, quality)
    if kind == "WEBP":
        return _webp(photo, quality)
    return _png(photo) if kind == "PNG" else _tiff(photo)


def _samples(photo: Photo) -> Frame:
    """(H, W, C), in the order of files: grey or RGB, then any alpha."""
    frame = photo.frame
    if frame.ndim == 3:
        return cv2.cvtColor(frame, cv2.COLOR_BGRA2RGBA if frame.shape[2] == 4 else cv2.COLOR_BGR2RGB)
    return frame[..., None] if photo.grey_alpha is None else np.dstack([frame, photo.grey_alpha])


def _jpeg(photo: Photo, quality: int) -> bytes:
    exif, xmp, icc = photo.tags
    pieces = [icc[at : at + _ICC_PIECE] for at in range(0, len(icc), _ICC_PIECE)]
    segments = [(0xE1, EXIF_PREFIX + exif)] if exif else []
    segments += [(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + xmp)] if xmp else []
    segments += [(0xE2, b"ICC_PROFILE\0%c%c" % (n, len(pieces)) + each) for n, each in enumerate(pieces, 1)]
    if any(len(body) > _JPEG_SEGMENT for _, body in segments):
        raise FrameError("its EXIF or XMP is too large for a JPEG")
    tags = [struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments]
    data = jpeg_fields(photo.frame, quality)["data"].data
    after_jfif = 4 + int.from_bytes(data[4:6], "big")
    return b"".join([data[:after_jfif], *tags, data[after_jfif:]])


def _webp(photo: Photo, quality: int) -> bytes:
    if max(photo.frame.shape) > _WEBP_MAX_SIDE:
        raise FrameError(f"WebP cannot hold a side of more than {_WEBP_MAX_SIDE} pixels")
    samples, (exif, xmp, icc), data = to_8bit(_samples(photo)), photo.tags, BytesIO()
    image = Image.fromarray(samples[..., 0] if samples.shape[2:] == (1,) else samples)
    icc = icc if photo.frame.ndim == 3 else b""  # WebP has no grey, so a grey profile would not apply.
    image.save(
        data,
        "WEBP",
        lossless=photo.lossless,
        quality=quality,
        exact=True,
        exif=exif,
        xmp=xmp,
        icc_profile=icc,
    )
    return data.getvalue()


def _png(photo: Photo) -> bytes:
    samples, (exif, xmp, icc) = _samples(photo), photo.tags
    height, width, channels = samples.shape
    raw = samples.astype(samples.dtype.newbyteorder(">"), copy=False).reshape(height, -1).view(np.uint8)
    rows = np.empty((height, 1 + raw.shape[1]), np.uint8)
    rows[:, 0], rows[0, 1:] = 2, raw[0]  # Filter 2: each row is its difference from the one above.
    np.subtract(raw[1:], raw[:-1], out=rows[1:, 1:])
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", width, height, 8 * samples.itemsize, _PNG_COLOUR_TYPES[channels]),
        b"iCCP": icc and b"ICC profile\0\0" + zlib.compress(icc),
        b"eXIf": exif,
        b"iTXt": xmp and b"XML:com.adobe.xmp\0\0\0\0\0" + xmp,
        b"IDAT": deflate.compress(rows.data) + deflate.flush(),
    }
    parts = [b"\x89PNG\r\n\x1a\n"]
    for name, body in [*((name, body) for name, body in chunks.items() if body), (b"IEND", b"")]:
        parts += [
            struct.pack(">I", len(body)),
            name,
            body,
            struct.pack(">I", zlib.crc32(body, zlib.crc32(name))),
        ]
    return b"".join(parts)


def _tiff(photo: Photo) -> bytes:
    samples, (exif, xmp, icc) = _samples(photo), photo.tags
    height, width, channels = samples.shape
    if photo.compressed:  # Predictor 2: each pixel is its difference from the one to its left.
        samples = np.diff(samples, axis=1, prepend=samples.dtype.type(0))
    data = samples.astype(samples.dtype.newbyteorder("<"), copy=False).tobytes()
    data = zlib.compress(data, 1) if photo.compressed else data

    parsed = Image.Exif()
    with suppress(*DAMAGED_EXIF):
        parsed.load(exif)
    directory = TiffImagePlugin.ImageFileDirectory_v2()
    directory.update(descriptive(parsed))
    directory.update(
        {tag: block for tag, block in ((Tag.XMLPacket, xmp), (Tag.InterColorProfile, icc)) if block}
    )
    directory.update(
        {
            Tag.ImageWidth: width,
            Tag.ImageLength: height,
            Tag.BitsPerSample: (8 * samples.itemsize,) * channels,
            Tag.SamplesPerPixel: channels,
            Tag.PhotometricInterpretation: 2 if channels > 2 else 1,
            Tag.RowsPerStrip: height,
            Tag.StripOffsets: 0,  # Pillow counts it from the end of the directory.
            Tag.StripByteCounts: len(data),
        }
        | ({Tag.Compression: 8, Tag.Predictor: 2} if photo.compressed else {Tag.Compression: 1})
        | ({Tag.ExtraSamples: 2} if channels in (2, 4) else {})
    )
    return b"II*\0\x08\0\0\0" + directory.tobytes(8) + data
