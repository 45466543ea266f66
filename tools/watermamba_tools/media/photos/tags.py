"""A photo's EXIF, XMP, colour profile and other blocks, made true of its upright, enhanced copy."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from watermamba_tools.media.orientation import is_sideways
from watermamba_tools.media.photos.photo import Tags

EXIF_PREFIX = b"Exif\0\0"
DAMAGED_EXIF = (SyntaxError, struct.error)  # What Pillow raises. It is no reason to refuse the picture.
_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:=["']|>))\d""")
# How a TIFF stores its pixels, and the blocks that other formats keep outside the EXIF.
_TIFF_ONLY = {
    *(254, 255, 256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 280, 281, 284, 292, 293, 297),
    *(317, 320, 322, 323, 324, 325, 330, 332, 338, 339, 340, 341, 347, 513, 514, 529, 530, 531, 532),
    *(Tag.XMLPacket, Tag.InterColorProfile, Tag.ImageResources, 37724),  # The last is Photoshop's layers.
}
_ACROSS_AND_DOWN = [
    (Tag.ImageWidth, Tag.ImageLength),
    (Tag.ExifImageWidth, Tag.ExifImageHeight),
    (Tag.FocalPlaneXResolution, Tag.FocalPlaneYResolution),
]
# The segments and chunks that are written anew, or that describe how the original was stored.
_JPEG_REWRITTEN = (
    b"JFIF",
    b"JFXX",
    EXIF_PREFIX,
    b"http://ns.adobe.com/xap/",
    b"ICC_PROFILE",
    b"MPF",
    b"Adobe",
)
_PNG_KEPT = {b"tEXt", b"zTXt", b"iTXt", b"gAMA", b"cHRM", b"sRGB", b"cICP", b"pHYs", b"tIME"}
_PNG_REWRITTEN = (b"XML:com.adobe.xmp\0", b"Raw profile type exif\0")


def read_tags(image: Any, data: bytes) -> tuple[Tags, int]:
    """The tags for the copy, and the orientation, of a Pillow image and its file's bytes."""
    orientation, blocks = 1, []
    with suppress(*DAMAGED_EXIF):
        orientation = image.getexif().get(Tag.Orientation, 1)
    exif = image.info.get("exif", b"")
    if image.format == "PNG":
        blocks = list(_png_blocks(data))
        with suppress(KeyError, IndexError, ValueError):  # ImageMagick's way: hexadecimal, after three lines.
            exif = exif or bytes.fromhex(image.info["Raw profile type exif"].split("\n", 3)[3])
    for name, body in getattr(image, "applist", ()):
        if name == "COM" or not body.startswith(_JPEG_REWRITTEN):
            blocks.append((name, body))
    icc = b"" if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile") or b""
    return _upright(Tags(exif, image.info.get("xmp") or b"", icc, tuple(blocks)), orientation), orientation


def tiff_tags(directory: Image.Exif) -> tuple[Tags, int]:
    """The same of a TIFF's directory."""
    exif, orientation = b"", directory.get(Tag.Orientation, 1)
    with suppress(*DAMAGED_EXIF):
        copy = Image.Exif()
        copy.update(descriptive(directory))
        exif = copy.tobytes() if copy else b""
    xmp = directory.get(Tag.XMLPacket, b"")
    xmp = xmp[0] if isinstance(xmp, tuple) else xmp
    grey_or_rgb = directory.get(Tag.PhotometricInterpretation) not in (5, 8)  # Not CMYK or Lab.
    icc = directory.get(Tag.InterColorProfile, b"") if grey_or_rgb else b""
    return _upright(Tags(exif, xmp.encode() if isinstance(xmp, str) else xmp, icc), orientation), orientation


def _upright(tags: Tags, orientation: int) -> Tags:
    exif = tags.exif.removeprefix(EXIF_PREFIX)
    with suppress(struct.error):
        exif = _patched(exif, orientation)
    return tags._replace(exif=exif, xmp=_XMP_ORIENTATION.sub(rb"\g<1>1", tags.xmp))


def _png_blocks(data: bytes) -> Iterator[tuple[str, bytes]]:
    at = 8
    while (name := data[at + 4 : at + 8]) not in (b"IEND", b""):
        end = at + 8 + int.from_bytes(data[at : at + 4], "big")
        if name in _PNG_KEPT and not data.startswith(_PNG_REWRITTEN, at + 8):
            yield name.decode(), data[at + 8 : end]
        at = end + 4


def descriptive(parsed: Image.Exif) -> dict[int, Any]:
    """The tags that describe the picture and not its storage, with their directories as dictionaries."""
    kept = {
        tag: dict(parsed.get_ifd(tag)) if tag in (IFD.Exif, IFD.GPSInfo) else parsed[tag]
        for tag in set(parsed) - _TIFF_ONLY
    }
    if IFD.Interop in kept.get(IFD.Exif, ()):
        kept[IFD.Exif][IFD.Interop] = parsed.get_ifd(IFD.Interop)
    return kept


def _patched(exif: bytes, orientation: int) -> bytes:
    """Upright, and without the thumbnail of the raw picture.

    No byte moves, since maker notes hold offsets that only their makers' software can correct.
    """
    data, order = bytearray(exif), "<" if exif.startswith(b"II") else ">"

    def number(kind: str, at: int) -> int:
        return struct.unpack_from(order + kind, data, at)[0]

    def entries(start: int) -> range:
        return range(start + 2, start + 2 + 12 * number("H", start), 12)

    first = entries(number("I", 4))
    struct.pack_into("I", data, first.stop, 0)
    places = {number("H", at): at for at in first}
    if Tag.Orientation in places:
        struct.pack_into(order + "HIHH", data, places[Tag.Orientation] + 2, 3, 1, 1, 0)  # One short: 1.
    if is_sideways(orientation):
        with suppress(KeyError, struct.error):
            places |= {number("H", at): at for at in entries(number("I", places[IFD.Exif] + 8))}
        for pair in _ACROSS_AND_DOWN:
            if all(tag in places for tag in pair):
                across, down = (slice(places[tag] + 2, places[tag] + 12) for tag in pair)
                data[across], data[down] = data[down], data[across]
    return bytes(data)
