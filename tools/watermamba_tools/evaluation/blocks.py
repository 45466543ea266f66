"""Cuts a frame into small blocks and sums up each, for the measures of what a pilot sees."""

from dataclasses import dataclass

import cv2
import numpy as np

from watermamba.frames import Frame
from watermamba_tools.evaluation.pictures import within

LONGEST_SIDE = 384
BLOCK = 12


@dataclass(frozen=True)
class Blocks:
    """One value for each block that is wholly picture. Deviations are in Lab."""

    contrast: np.ndarray
    """The deviation of the colour, without the water's broad gradient and the grain."""
    shading: np.ndarray
    """The same, of the lightness alone."""
    grain: np.ndarray
    """The deviation of what a slight blur takes away."""
    clipped: np.ndarray
    """The share of pixels that are black, or have a channel burnt out."""

    def __len__(self) -> int:
        return len(self.contrast)


def summarise(image: Frame, interior: Frame | None) -> Blocks:
    """`image` is uint8 BGR, and `interior` is as in a PictureArea."""
    image = within(image, LONGEST_SIDE)
    rows, columns = (side // BLOCK for side in image.shape[:2])
    if not rows * columns:
        return Blocks(*np.empty((4, 0)))

    def means(plane: np.ndarray) -> np.ndarray:
        whole = plane[: rows * BLOCK, : columns * BLOCK].astype(np.float32, copy=False)
        return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA).reshape(rows * columns, -1)

    lab = cv2.cvtColor(image * np.float32(1 / 255), cv2.COLOR_BGR2Lab)
    smooth = cv2.GaussianBlur(lab, (7, 7), 1.2)
    slopes = cv2.medianBlur(means(smooth).reshape(rows, columns, 3), 5)
    local = smooth[: rows * BLOCK, : columns * BLOCK] - cv2.resize(slopes, (columns * BLOCK, rows * BLOCK))
    variance = (means(local**2) - means(local) ** 2).clip(0)
    brightest = np.maximum.reduce(cv2.split(image))
    summary = (
        np.sqrt(variance.sum(1)),
        np.sqrt(variance[:, 0]),
        np.sqrt(means((lab - smooth) ** 2).sum(1)),
        means((brightest >= 253) | (brightest <= 2))[:, 0],
    )
    kept = slice(None) if interior is None else means(within(interior, LONGEST_SIDE) < 255)[:, 0] == 0
    return Blocks(*(values[kept] for values in summary))
