"""The kinds of network head: what each sees of a frame, and what its output means. Needs no PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from watermamba.frames import Floats, resize
from watermamba.picture.correction import EASED, Correction, fit, transform
from watermamba.picture.sample import CELLS, SIDE, along_both, places, resizing
from watermamba.picture.view import View

FITTED_CELLS = 16


@dataclass(frozen=True)
class Head:
    inputs: int
    """The input's channels, of which the first three are RGB in 0 to 1."""
    restores_pixels: bool
    """Whether it gives an image, and so is a large network. The others give a small grid."""
    thumbnail: Callable[[View, int], Floats]
    """The (inputs, size, size) input for a frame."""
    decode: Callable[[Floats, Floats], Correction]
    """The correction that an output stands for, given its input."""


def _single_pixels(view: View, size: int) -> Floats:
    at = places(SIDE, size)
    return view.sample.take(at, 1).take(at, 2)


def _single_pixels_and_lightness(view: View, size: int) -> Floats:
    lightness = view.cells[3:4] if size == CELLS else along_both(resizing(CELLS, size), view.cells[3:4])
    return np.concatenate([_single_pixels(view, size), lightness])


def _averaged(view: View, size: int) -> Floats:
    pixels = view.pixels
    height, width, channels = pixels.shape
    if view.cover.masked is not None:  # Averaging would let what is under the mask into its neighbours.
        return np.stack([resize(plane, size, size, cv2.INTER_AREA) for plane in view.sample])
    if min(height, width) > 2 * size:  # Averaging every pixel would cost more than painting them.
        pixels = resize(pixels, 2 * size, 2 * size, cv2.INTER_LINEAR)
    rgb = resize(pixels, size, size, cv2.INTER_AREA).transpose(2, 0, 1)[
        [2, 1, 0] if channels > 1 else [0] * 3
    ]
    image = np.multiply(rgb, 1 / np.iinfo(pixels.dtype).max, dtype=np.float32, order="C")
    if view.cover.hidden is not None:
        hidden = resize(view.cover.hidden.astype(np.float32), size, size, cv2.INTER_AREA) > 0
        np.copyto(image, _single_pixels(view, size), where=hidden)
    return image


def _from_image(image: Floats, output: Floats) -> Correction:
    grid = fit(image, output, min(FITTED_CELLS, image.shape[1]))
    return Correction(grid, np.zeros_like(grid[0, 0]), detail=output - transform(grid, image))


def _from_grid(image: Floats, output: Floats) -> Correction:
    return Correction(output.reshape(3, 4, *output.shape[1:]), np.zeros_like(output[0]))


def _from_grid_and_contrast(image: Floats, output: Floats) -> Correction:
    return Correction(output[:12].reshape(3, 4, *output.shape[1:]), output[12], eased=EASED)


HEADS = {
    "residual": Head(3, True, _averaged, _from_image),
    "grid": Head(3, False, _single_pixels, _from_grid),
    "local": Head(4, False, _single_pixels_and_lightness, _from_grid_and_contrast),
}
