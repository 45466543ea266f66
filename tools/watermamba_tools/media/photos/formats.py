"""Which files are photos. Pillow decides by their contents."""

import warnings
from pathlib import Path
from typing import IO

from PIL import Image

from watermamba.frames import MAX_PIXELS

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")  # They name no file; what matters is raised.

# Pillow knows these, but they are documents, data or video, and for EPS it would run Ghostscript.
_NOT_PHOTOS = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "PALM", "PDF", "WMF"}
_FORMATS = {suffix: kind for suffix, kind in Image.registered_extensions().items() if kind not in _NOT_PHOTOS}
_USUAL = {"JPEG", "PNG", "TIFF", "WEBP"}
_JPEG_STREAMS = {".mjpeg", ".mjpg"}  # Videos that start like a photo.
# Going by contents, the libraries would find only a small preview or one tile in these.
_RAW = {
    ".3fr",
    ".arw",
    ".cr2",
    ".cr3",
    ".dng",
    ".gpr",
    ".iiq",
    ".nef",
    ".nrw",
    ".orf",
    ".pef",
    ".raf",
    ".rw2",
}
_HEIF = {".heic", ".heif", ".hif"}
RAW_ADVICE = "develop it to 16-bit TIFF first, with darktable-cli, RawTherapee or the camera's software"
HEIF_ADVICE = "convert it to JPEG or PNG first, with libheif's heif-convert"


def conversion_advice(path: Path) -> str:
    """For a photo in a format that cannot be read, its name and what to do. Otherwise empty."""
    suffix = path.suffix.lower()
    if suffix in _RAW:
        return f"{suffix[1:].upper()} is a camera's raw format; {RAW_ADVICE}"
    return f"HEIC cannot be read; {HEIF_ADVICE}" if suffix in _HEIF else ""


def named_format(path: Path) -> str:
    """The format that a photo written under this name gets, or "" if the name is not a photo's."""
    kind = _FORMATS.get(path.suffix.lower(), "")
    return kind if kind in Image.SAVE else ""


def open_image(file: IO[bytes], path: Path) -> Image.Image:
    """Reads the header. A format that has no signature is tried only if the name asks for it."""
    named = _FORMATS.get(path.suffix.lower())
    kinds = [kind for kind, (_, signature) in Image.OPEN.items() if signature or kind == named]
    return Image.open(file, formats=[kind for kind in kinds if kind not in _NOT_PHOTOS])


def holds_photo(path: Path) -> bool:
    """A usual photo's name is enough, so that its damage is reported. An animation is no photo."""
    if named_format(path) in _USUAL and path.suffix.lower() != ".apng":
        return True
    if conversion_advice(path) or path.suffix.lower() in _JPEG_STREAMS or not path.is_file():
        return False
    try:
        with path.open("rb") as file, open_image(file, path) as image:
            return not (image.format in ("AVIF", "GIF", "PNG") and getattr(image, "is_animated", False))
    except Image.DecompressionBombError:
        return True
    except Exception:  # What Pillow raises on a foreign file has no common base.
        return False
