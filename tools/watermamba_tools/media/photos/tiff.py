"""Reads a TIFF. tifffile knows the layouts of GIS and science, and Pillow those of print and fax."""

import logging
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

from watermamba.errors import FrameError
from watermamba.frames import Frame, check_size
from watermamba_tools.media.orientation import upright
from watermamba_tools.media.photos.formats import RAW_ADVICE
from watermamba_tools.media.photos.photo import Photo
from watermamba_tools.media.photos.tags import tiff_tags

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
GDAL_NODATA = 42113
MAX_CHANNELS = 6

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # Its lines name no file; what matters is raised.


def read_tiff(data: bytes, read_by_pillow: Callable[[], Frame]) -> Photo:
    with TiffFile(BytesIO(data)) as file:
        pages: list[Any] = list(file.pages)
        if not pages:
            raise FrameError("the TIFF is cut short")
        page, *others = pages
        _check(page, others, len(data))
        tags, orientation = tiff_tags(_directory(file, page, data))
        fields: dict[str, Any] = {}
        if page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) and page.bitspersample >= 8:
            fields = _channels(page, np.atleast_3d(upright(_samples(page), orientation)))
            fields["nodata"] = _nodata(page)
        else:
            fields["frame"] = read_by_pillow()  # Pillow turns a TIFF upright itself.
        masks = [
            each for each in others if each.is_mask and each.shape == (page.imagelength, page.imagewidth)
        ]
        if masks:
            fields["stored_mask"] = upright(masks[0].asarray(), orientation) > 0
        if page.subifds or len(others) > len(masks[:1]):
            fields["left_out"] = ("overviews",)
        return Photo(
            format="TIFF", tags=tags, orientation=orientation, compressed=page.compression != 1, **fields
        )


def _check(page: Any, others: list[Any], size: int) -> None:
    if page.is_dng or page.is_reduced or page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
        raise FrameError(f"it is a DNG or another raw file, or only a preview; {RAW_ADVICE}")
    if (pictures := page.imagedepth + sum(not (each.is_reduced or each.is_mask) for each in others)) > 1:
        raise FrameError(f"it holds {pictures} pictures; save each as a file of its own")
    check_size(page.imagewidth, page.imagelength)
    if page.dtype not in (np.bool_, np.uint8, np.uint16):
        raise FrameError("its samples are not unsigned 8-bit or 16-bit integers")
    if page.samplesperpixel > MAX_CHANNELS:
        raise FrameError(
            f"it has {page.samplesperpixel} bands; save red, green and blue as a file of their own"
        )
    if any(at + length > size for at, length in zip(page.dataoffsets, page.databytecounts, strict=True)):
        raise FrameError("the TIFF is cut short")


def _directory(file: TiffFile, page: Any, data: bytes) -> Image.Exif:
    """The page's tags as Pillow parses them, which it can even where it cannot read the pixels."""
    directory = Image.Exif()
    directory.endian, directory.bigtiff = file.byteorder, file.is_bigtiff
    directory.load_from_fp(BytesIO(data), page.offset)
    return directory


def _samples(page: Any) -> Frame:
    """(H, W, C), however the file arranges its channels."""
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    return planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)


def _channels(page: Any, samples: Frame) -> dict[str, Any]:
    """A Photo's frame, and the channels that have no place in it. GDAL labels 16-bit RGB as grey."""
    count = samples.shape[2]
    roles = dict(enumerate(page.extrasamples, count - len(page.extrasamples)))
    alpha = next((at for at, role in roles.items() if role != EXTRASAMPLE.UNSPECIFIED), None)
    rest = [at for at in range(count) if at != alpha]
    if page.photometric == PHOTOMETRIC.MINISBLACK and len(rest) > 4:
        raise FrameError(f"it has {len(rest)} bands; save red, green and blue as a file of their own")
    colours, bands = ([2, 1, 0], rest[3:]) if len(rest) >= 3 else ([0], rest[1:])
    frame = samples.take(colours + ([] if alpha is None else [alpha]), axis=2)
    if alpha is not None and roles[alpha] == EXTRASAMPLE.ASSOCALPHA:
        top = 2**page.bitspersample - 1
        gain = np.float32(top) / np.maximum(frame[..., -1:], 1)
        frame[..., :-1] = np.minimum(frame[..., :-1] * gain + 0.5, top)
    return {"frame": frame, "bands": samples[..., bands] if bands else None}


def _nodata(page: Any) -> int | None:
    with suppress(KeyError, ValueError):
        value = float(page.tags[GDAL_NODATA].value.replace(",", "."))
        if value.is_integer() and 0 <= value <= np.iinfo(page.dtype).max:
            return int(value)
    return None
