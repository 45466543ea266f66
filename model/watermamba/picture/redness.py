"""Keeps grey things grey in water that has absorbed the red.

There a correction gives red a high gain, and a grey subject near the camera, which has kept its red,
would turn rust-red. So a pixel may come out redder than it is green only as far as the input shows it:
by being redder than green itself, or redder than any mix of grey and the water. By the same token, a green
thing that has kept its red stays as green as it was, and does not turn yellow.
"""

from typing import Any

ALLOWANCE = 0.035
"""By how much any pixel may come out redder than green."""
PLAIN, VEILED = 3.0, 12.0
"""How much more it may for each of the two kinds of evidence."""
NEAR = 0.6
"""A pixel has kept its red as far as that exceeds this share of its blue."""
ABSORBED, KEPT = 0.25, 0.5
"""The water's red over its green and blue, where the guard holds in full and where it has gone."""


def guard(red: Any, green: Any, blue: Any) -> tuple[Any, Any, Any, Any]:
    """For water of this colour: the weights of red, green and blue in the second kind of evidence, and the
    share of any false red that is taken away. The arguments are NumPy numbers or tensors."""
    normal = green - blue, blue - red, red - green  # Of the plane through black, grey and the water.
    scale = VEILED * normal[0] / (normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2 + 1e-4)
    share = ((KEPT - red / (green + (blue - green).clip(0, 1) / 2 + 0.01)) / (KEPT - ABSORBED)).clip(0, 1)
    return scale * normal[0], scale * normal[1], scale * normal[2], share
