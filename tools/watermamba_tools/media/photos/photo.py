"""A photo in memory: an upright frame, and all that must survive enhancing it."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watermamba.frames import Frame


class Tags(NamedTuple):
    exif: bytes = b""  # Without the prefix that a JPEG gives it.
    xmp: bytes = b""
    icc: bytes = b""
    blocks: tuple[tuple[str, bytes], ...] = ()
    """A JPEG's other segments or a PNG's other chunks, by name. They fit only the same format."""


@dataclass(frozen=True)
class Photo:
    frame: Frame
    """Grey, BGR or BGRA, at the full range of its type. Alpha is not premultiplied."""
    format: str  # Pillow's name for it, from the contents and not the file's name.
    tags: Tags = field(default_factory=Tags)
    orientation: int = 1  # The EXIF orientation that was applied.
    bits: int = 8  # How many bits of a sample the file used.
    grey_alpha: Frame | None = None  # A frame has no place for the alpha of a grey picture.
    bands: Frame | None = None  # A TIFF's further channels, such as near infrared, as (H, W, C).
    stored_mask: NDArray[np.bool_] | None = None  # A TIFF's page that says where there is data.
    nodata: int | None = None  # The sample value with which a TIFF marks where there is none.
    lossless: bool = False  # Of a WebP.
    compressed: bool = True  # Of a TIFF.
    left_out: tuple[str, ...] = ()
    """What the file held and this does not, in words."""

    @property
    def colours(self) -> Frame:
        """A view of the frame without its alpha, as (H, W, C)."""
        return np.atleast_3d(self.frame)[..., :3]

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """True where there is picture, or None if the file marks no part as empty."""
        masks = [
            self.stored_mask,
            None if self.nodata is None else (self.colours != self.nodata).any(axis=2),
            None if self.grey_alpha is None else self.grey_alpha > 0,
            self.frame[..., 3] > 0 if self.frame.shape[2:] == (4,) else None,
        ]
        found = [mask for mask in masks if mask is not None]
        return np.logical_and.reduce(found) if found else None

    def with_frame(self, frame: Frame) -> "Photo":
        """A copy with the changed frame. Empty parts stay as they were, and no data becomes nodata."""
        if (mask := self.mask) is None:
            return replace(self, frame=frame)
        changed = replace(self, frame=frame.copy())
        np.copyto(changed.colours, self.colours, where=~mask[..., None])
        if (nodata := self.nodata) is not None:
            changed.colours[(changed.colours == nodata) & (self.colours != nodata)] = abs(nodata - 1)
        return changed
