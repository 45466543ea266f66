"""How two ways of running the network are compared. Needs no torch."""

import numpy as np
from numpy.typing import NDArray

from watermamba.config import Config
from watermamba.heads import HEADS

TOLERANCE = 1.0
"""In levels of 255."""


def probe_image(config: Config) -> NDArray[np.float32]:
    """An input for the network, the same every time: blue-green noise that darkens downwards.

    The back ends take the input's shape from here alone.
    """
    size = config.size
    noise = np.random.default_rng(0).uniform(0.4, 1, (1, HEADS[config.head].inputs, size, size))
    water = np.array([0.4, 0.9, 1, 0.75])[: noise.shape[1], None, None] * np.linspace(1, 0.3, size)[:, None]
    return (noise * water).astype(np.float32)


def levels_apart(output: NDArray[np.float32], expected: NDArray[np.float32]) -> float:
    """The most that a pixel can differ by, in levels of 255, given two outputs of the network.

    A grid's four coefficients for a colour all add to it, and so does a last channel of local contrast.
    The result is NaN if either has a NaN.
    """
    colours, contrast = np.split(np.abs(output - expected)[0], [expected.shape[1] // 3 * 3])
    return float((colours.reshape(3, -1, *expected.shape[2:]).sum(1) + contrast.sum(0)).max() * 255)
