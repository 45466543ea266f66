"""A photo as the camera's sensor saw it, which is how the lamps' pattern stays put."""

from collections.abc import Callable

import cv2
import numpy as np

from watermamba.frames import Floats, resize
from watermamba.picture.mask import find_picture, masked_pixels
from watermamba_tools.enhance.survey.sketch import SIDE, centres
from watermamba_tools.media.orientation import upright
from watermamba_tools.media.photos.photo import Photo

BAND, MARGIN = 256, 8
"""A photo is painted this many rows at a time, to save memory, with some more above and below for blurs."""
BORDER_BLACK = 0.1
_UNDOING = {6: 8, 8: 6}
"""A quarter turn is undone by the opposite one, and any other EXIF orientation by itself."""


class Exposure:
    """It undoes the EXIF turn, which is random when a camera looks down, and the stretch of deep samples."""

    def __init__(self, photo: Photo, mask: np.ndarray | None, usual_bits: int) -> None:
        self._photo = photo
        self._pixels = np.atleast_3d(self._unturned(photo.frame))
        self._top = np.iinfo(photo.frame.dtype).max
        self._unit = np.float32(2.0 ** (photo.bits - usual_bits if photo.bits > 8 else 0) / self._top)
        """Takes a pixel's value to a scale that all the photos share, on which white is usually 1."""
        hidden = masked_pixels(mask, photo.colours)
        self._shown = self._unturned(
            np.ones(photo.frame.shape[:2], np.uint8) if hidden is None else 1 - hidden
        )
        self.camera = self._pixels[..., :3].shape

    def _unturned(self, image: np.ndarray) -> np.ndarray:
        return upright(image, _UNDOING.get(self._photo.orientation, self._photo.orientation))

    def shrunk(self) -> tuple[Floats, np.ndarray]:
        """A small (H, W, C) copy, and where that is picture."""
        scale = min(1, SIDE / max(self._shown.shape))
        height, width = (max(1, round(side * scale)) for side in self._shown.shape)
        picture = (
            resize(
                255 * find_picture(self._pixels, self._shown).view(np.uint8), width, height, cv2.INTER_AREA
            )
            == 255
        )
        return resize(self._pixels, width, height, cv2.INTER_AREA)[..., :3] * self._unit, picture

    def painted(
        self, paint: Callable[[Floats, np.ndarray], Floats], border: np.ndarray, strength: float
    ) -> Photo:
        """`paint(rows, ys)` gives the new colours, from 0 to 1, of the rows at those heights from -1 to 1.

        Black pixels pass through where `border`, a small map of the frame, is true.
        """
        result, height = self._pixels.copy(), len(self._pixels)
        ys = centres(height)
        inside = resize(border.view(np.uint8), result.shape[1], height, cv2.INTER_NEAREST_EXACT) == 0
        for top in range(0, height, BAND):
            start, band = max(top - MARGIN, 0), slice(top, top + BAND)
            wider, old = slice(start, top + BAND + MARGIN), self._pixels[band, :, :3]
            new = paint(self._pixels[wider, :, :3] * self._unit, ys[wider])[top - start :][:BAND] * self._top
            # Burnt-out pixels are painted like the rest, or each would be left in a hard rim.
            lit = inside[band] | (old > BORDER_BLACK * self._top).any(2)
            blended = np.rint(old + strength * (new - old))
            np.copyto(result[band, :, :3], blended, "unsafe", (lit & (self._shown[band] > 0))[..., None])
        return self._photo.with_frame(
            upright(result, self._photo.orientation).reshape(self._photo.frame.shape)
        )
