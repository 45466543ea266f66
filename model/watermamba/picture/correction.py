"""What is done to a frame's colours, and how the tones beyond black and white roll off.

A colour grid is (3, 4, G, G): an affine transform of RGB at the centre of each of G x G cells. A pixel's
own transform is interpolated between them.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from watermamba.frames import Floats, Frame
from watermamba.picture.sample import LUMA, along_both, resizing

IDENTITY = np.eye(3, 4, dtype=np.float32)[:, :, None, None]
TOE, SHOULDER = 0.04, 0.07
"""The shares of the range, at its dark and light ends, that hold all the tones beyond them."""
VIVID = 0.035
"""A coloured thing's lightness ends up to this much further from white, which leaves room for its colour."""
HEADROOM = 0.9
"""The share of the way from its lightness to white that a pixel's highest channel may go."""
BURNING = 0.12
"""A pixel whose every channel is this near to white is partly burnt out, and is changed less."""
MOST_LIFT = 0.3
"""The most that local contrast adds or takes. So it lifts faint detail, and not strong edges or specks."""
EASED = 0.8
"""The share of a local head's gain on detail that levels off too, as well as all its local contrast."""
RIDGE = 1e-5
"""Pulls a fitted gain towards 1 where a cell's colours vary by less than about the root of this."""


@dataclass(frozen=True)
class Correction:
    """A pixel goes through the grid, gains local contrast and detail, and then rolls off."""

    grid: Floats
    contrast: Floats
    """(G, G): a gain on the pixel's lightness about `pivot`. What it adds levels off at MOST_LIFT."""
    pivot: Floats | None = None
    """(G, G): the local mean of lightness. A network leaves it to `limit`, which has measured it."""
    detail: Floats | None = None
    """(3, S, S): what a grid cannot express, to be resized and added."""
    red_guard: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    """As `redness.guard` gives it."""
    eased: float = 0.0
    """The share of the grid's gain on the detail's lightness that `limit` is to move into `contrast`."""

    def in_levels(self, pixels: Frame) -> tuple[Floats, Floats | None]:
        """For the kernels: (G, G, 14) and (S, S, C) in the frame's channel order and units.

        A cell has three gains and an offset for each channel, then the gain and offset of local contrast.
        C is 1 or 3.
        """
        assert self.pivot is not None
        peak, colours = np.float32(np.iinfo(pixels.dtype).max), min(pixels.shape[2], 3)

        def outputs(x: Floats) -> Floats:
            return np.tensordot(LUMA, x, 1)[None] if colours == 1 else x[::-1]

        table = np.empty((*self.contrast.shape, 14), np.float32)
        planes, grid = table.transpose(2, 0, 1), outputs(self.grid)
        for term in range(3):
            planes[term:12:4] = grid[:, 2 - term]
        planes[3:12:4] = grid[:, 3] * peak
        planes[12], planes[13] = self.contrast, self.contrast * self.pivot * -peak
        if self.detail is None:
            return table, None
        return table, np.multiply(outputs(self.detail).transpose(1, 2, 0), peak, order="C")


def level_off(lift: Any) -> Any:
    """What local contrast adds, given what it would add without limit, as an array or a tensor."""
    return lift / (1 + abs(lift) / MOST_LIFT)


def transform(grid: Floats, image: Floats) -> Floats:
    """A small (3, S, S) image through a grid, unclamped."""
    at_pixels = along_both(resizing(grid.shape[2], image.shape[1]), grid)
    return np.einsum("oiyx,iyx->oyx", at_pixels[:, :3], image) + at_pixels[:, 3]


def fit(source: Floats, target: Floats, cells: int) -> Floats:
    """The grid that best turns one (3, S, S) image into another, by least squares in and around each cell."""
    side = source.shape[1] // cells
    planes = np.concatenate([source, np.ones_like(source[:1]), target - source])[
        :, : cells * side, : cells * side
    ]
    samples = (
        planes.reshape(7, cells, side, cells, side).transpose(1, 3, 0, 2, 4).reshape(cells, cells, 7, -1)
    )
    moments = (samples[:, :, :4] @ samples.swapaxes(2, 3)).reshape(cells, cells, 28) / side**2
    moments = cv2.GaussianBlur(moments.astype(np.float64), (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    moments = moments.reshape(cells, cells, 4, 7)
    change = np.linalg.solve(moments[..., :4] + np.diag([RIDGE, RIDGE, RIDGE, 0]), moments[..., 4:])
    return IDENTITY + change.transpose(3, 2, 0, 1).astype(np.float32)
