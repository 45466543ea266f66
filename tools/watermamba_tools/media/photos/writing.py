"""A photo as a file's bytes, with its tags.

Pillow writes most formats. PNG and TIFF are put together here: Pillow cannot write 16-bit colour,
OpenCV drops the tags, and tifffile drops those of EXIF and GPS.
"""

import struct
import zlib
from contextlib import suppress
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from watermamba.errors import FrameError
from watermamba.frames import Frame, to_8bit
from watermamba_tools.media.photos.photo import Photo
from watermamba_tools.media.photos.tags import DAMAGED_EXIF, EXIF_PREFIX, descriptive

UNWRITABLE = (struct.error, TypeError, ValueError)  # What Pillow raises on a tag or a size that does not fit.
LOSSY = {"AVIF", "JPEG", "WEBP"}
_HOLD_TAGS = LOSSY | {"PNG", "TIFF"}
_HOLD_ALPHA = {"AVIF", "JPEG2000", "PNG", "QOI", "TGA", "TIFF", "WEBP"}
_MAX_SIDES = {"JPEG": 65500, "WEBP": 16383}
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By the number of channels.


def encode_photo(photo: Photo, kind: str, quality: int) -> bytes:
    """`kind` is Pillow's name for a format."""
    if kind == "PNG":
        return _png(photo)
    if kind == "PPM":  # Machine-vision cameras save their deep samples in it.
        grey = photo.frame.ndim == 2
        return cv2.imencode(".pgm" if grey else ".ppm", photo.colours)[1].tobytes()
    return _tiff(photo) if kind == "TIFF" else _by_pillow(photo, kind, quality)


def left_out(photo: Photo, kind: str) -> list[str]:
    """What the original held and a file of this format will not, in words."""
    exif, xmp, icc, blocks = photo.tags
    lost = {
        "alpha": kind not in _HOLD_ALPHA and (photo.grey_alpha is not None or photo.frame.shape[2:] == (4,)),
        "bits beyond 8": kind not in ("PNG", "PPM", "TIFF") and photo.bits > 8,
        "EXIF, XMP and the colour profile": kind not in _HOLD_TAGS and (exif or xmp or icc),
        "the further bands": kind != "TIFF" and photo.bands is not None,
        "the marks of nodata": kind != "TIFF" and (photo.stored_mask is not None or photo.nodata is not None),
    }
    foreign = dict.fromkeys(f"{photo.format}'s {name}" for name, _ in blocks if kind != photo.format)
    return [*photo.left_out, *(what for what, is_lost in lost.items() if is_lost), *foreign]


def _samples(photo: Photo) -> Frame:
    """(H, W, C), in the order of files: grey or RGB, then any alpha."""
    frame = photo.frame
    if frame.ndim == 3:
        return cv2.cvtColor(frame, cv2.COLOR_BGRA2RGBA if frame.shape[2] == 4 else cv2.COLOR_BGR2RGB)
    return frame[..., None] if photo.grey_alpha is None else np.dstack([frame, photo.grey_alpha])


def _by_pillow(photo: Photo, kind: str, quality: int) -> bytes:
    if max(photo.frame.shape) > (most := _MAX_SIDES.get(kind, np.inf)):
        raise FrameError(f"{kind} cannot hold a side of more than {most} pixels")
    image, (exif, xmp, icc, blocks), data = _image(photo, kind), photo.tags, BytesIO()
    options: dict[str, Any] = {"quality": quality, "exif": exif and EXIF_PREFIX + exif, "xmp": xmp}
    if kind != "WEBP" or photo.frame.ndim == 3:  # WebP has no grey, so a grey profile would not apply.
        options["icc_profile"] = icc
    if kind == photo.format == "JPEG":
        options["extra"] = b"".join(_jpeg_segment(*block) for block in blocks)
    image.save(data, kind, lossless=photo.lossless, exact=True, **options)
    return data.getvalue()


def _image(photo: Photo, kind: str) -> Image.Image:
    if kind == "JPEG" and photo.frame.ndim == 3:  # Pillow takes four bytes a pixel without copying them.
        pixels: Any = cv2.cvtColor(to_8bit(photo.frame), cv2.COLOR_BGR2RGBA)
        return Image.frombuffer("RGBX", pixels.shape[1::-1], pixels, "raw", "RGBX", 0, 1)
    samples = to_8bit(_samples(photo))
    image = Image.fromarray(samples[..., 0] if samples.shape[2:] == (1,) else samples)
    return image if kind in _HOLD_ALPHA or "A" not in image.mode else image.convert(image.mode[:-1])


def _jpeg_segment(name: str, body: bytes) -> bytes:
    marker = 0xFE if name == "COM" else 0xE0 + int(name.removeprefix("APP"))
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def _png(photo: Photo) -> bytes:
    samples, (exif, xmp, icc, blocks) = _samples(photo), photo.tags
    height, width, channels = samples.shape
    raw = samples.astype(samples.dtype.newbyteorder(">"), copy=False).reshape(height, -1).view(np.uint8)
    rows = np.empty((height, 1 + raw.shape[1]), np.uint8)
    rows[:, 0], rows[0, 1:] = 2, raw[0]  # Filter 2: each row is its difference from the one above.
    np.subtract(raw[1:], raw[:-1], out=rows[1:, 1:])
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = [
        (b"IHDR", struct.pack(">IIBB3x", width, height, 8 * samples.itemsize, _PNG_COLOUR_TYPES[channels])),
        (b"iCCP", icc and b"ICC profile\0\0" + zlib.compress(icc)),
        (b"eXIf", exif),
        (b"iTXt", xmp and b"XML:com.adobe.xmp\0\0\0\0\0" + xmp),
        *((name.encode(), body) for name, body in blocks if photo.format == "PNG"),
        (b"IDAT", deflate.compress(rows.data) + deflate.flush()),
    ]
    parts = [b"\x89PNG\r\n\x1a\n"]
    for name, body in [*((name, body) for name, body in chunks if body), (b"IEND", b"")]:
        parts += [
            struct.pack(">I", len(body)),
            name,
            body,
            struct.pack(">I", zlib.crc32(body, zlib.crc32(name))),
        ]
    return b"".join(parts)


def _tiff(photo: Photo) -> bytes:
    samples, (exif, xmp, icc, _) = _samples(photo), photo.tags
    extras = (2,) if samples.shape[2] in (2, 4) else ()  # 2 is alpha, and 0 any other channel.
    if photo.bands is not None:
        samples, extras = np.dstack([samples, photo.bands]), extras + (0,) * photo.bands.shape[2]
    if photo.compressed:  # Predictor 2: each pixel is its difference from the one to its left.
        samples = np.diff(samples, axis=1, prepend=samples.dtype.type(0))
    data = samples.astype(samples.dtype.newbyteorder("<"), copy=False).tobytes()

    parsed = Image.Exif()
    with suppress(*DAMAGED_EXIF):
        parsed.load(exif)
    optional = {Tag.XMLPacket: xmp, Tag.InterColorProfile: icc, Tag.ExtraSamples: extras}
    tags = descriptive(parsed) | {tag: value for tag, value in optional.items() if value}
    tags |= {
        Tag.BitsPerSample: (8 * samples.itemsize,) * samples.shape[2],
        Tag.SamplesPerPixel: samples.shape[2],
        Tag.PhotometricInterpretation: 2 if photo.frame.ndim == 3 else 1,
    } | ({Tag.Predictor: 2} if photo.compressed else {})
    file = bytearray(b"II*\0\x08\0\0\0")
    _add_tiff_page(file, photo, tags, data)
    if photo.stored_mask is not None:
        link = 10 + 12 * int.from_bytes(file[8:10], "little")  # It follows the first directory's entries.
        struct.pack_into("<I", file, link, len(file))
        tags = {Tag.NewSubfileType: 4, Tag.PhotometricInterpretation: 4, Tag.BitsPerSample: 1}
        _add_tiff_page(file, photo, tags, np.packbits(photo.stored_mask, axis=1).tobytes())
    return bytes(file)


def _add_tiff_page(file: bytearray, photo: Photo, tags: dict[int, Any], data: bytes) -> None:
    height, width = photo.frame.shape[:2]
    data = zlib.compress(data, 1) if photo.compressed else data
    directory = TiffImagePlugin.ImageFileDirectory_v2()
    directory.update(tags)
    directory.update(
        {
            Tag.ImageWidth: width,
            Tag.ImageLength: height,
            Tag.Compression: 8 if photo.compressed else 1,
            Tag.RowsPerStrip: height,
            Tag.StripOffsets: 0,  # Pillow counts it from the end of the directory.
            Tag.StripByteCounts: len(data),
        }
    )
    file += directory.tobytes(len(file))
    file += data
    file += bytes(len(file) % 2)
