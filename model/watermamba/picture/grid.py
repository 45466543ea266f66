"""Colour grids: (3, 4, G, G), an affine transform of RGB in 0 to 1 at the centre of each of G x G cells."""

from dataclasses import dataclass

import cv2
import numpy as np

from watermamba.frames import Floats, Frame

IDENTITY = np.eye(3, 4, dtype=np.float32)[:, :, None, None]
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
FITTED_CELLS = 16
RIDGE = 1e-4
"""Pulls a fitted gain towards 1 where a cell's colours vary by less than about the root of this."""


@dataclass(frozen=True)
class Correction:
    """What to do to a frame: a grid, and then (3, S, S) detail to resize and add."""

    grid: Floats
    detail: Floats | None = None

    def scaled(self, strength: float) -> "Correction":
        if strength == 1:
            return self
        detail = None if self.detail is None else self.detail * np.float32(strength)
        return Correction(IDENTITY + (self.grid - IDENTITY) * np.float32(strength), detail)

    def in_levels(self, pixels: Frame) -> tuple[Floats, Floats | None]:
        """For the kernels: (G, G, C, 4) and (S, S, C) in the frame's channel order and units. C is 1 or 3."""
        peak = np.float32(np.iinfo(pixels.dtype).max)

        def outputs(x: Floats) -> Floats:
            return np.tensordot(LUMA, x, 1)[None] if pixels.shape[2] == 1 else x[::-1]

        grid = outputs(self.grid)[:, [2, 1, 0, 3]].transpose(2, 3, 0, 1).copy()
        grid[..., 3] *= peak
        if self.detail is None:
            return grid, None
        return grid, np.multiply(outputs(self.detail).transpose(1, 2, 0), peak, order="C")


def transform(grid: Floats, image: Floats) -> Floats:
    """A small (3, S, S) image through a grid, unclamped."""
    planes = grid.reshape(12, *grid.shape[2:])
    at_pixels = np.stack([cv2.resize(plane, image.shape[:0:-1]) for plane in planes]).reshape(
        3, 4, *image.shape[1:]
    )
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


def from_output(image: Floats, output: Floats) -> Correction:
    """The correction that a network's output for a (3, S, S) image stands for, whichever its head."""
    if len(output) == 12:
        return Correction(output.reshape(3, 4, *output.shape[1:]))
    grid = fit(image, output, min(FITTED_CELLS, image.shape[1]))
    return Correction(grid, output - transform(grid, image))


def uniform(image: Floats, correction: Correction) -> Correction:
    """The single transform nearest to a correction of that image."""
    return Correction(fit(image, transform(correction.grid, image), 1))
