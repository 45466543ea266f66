"""The painter in PyTorch: what training differentiates, and the fused kernels' reference."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from watermamba.picture.correction import BURNING, HEADROOM, SHOULDER, TOE, VIVID
from watermamba.picture.redness import ALLOWANCE, NEAR, PLAIN
from watermamba.picture.sample import LUMA

_RED, _GREEN, _BLUE = LUMA.tolist()


def lightness(image: Tensor) -> Tensor:
    """(B, 3, H, W) to (B, 1, H, W)."""
    return _RED * image[:, :1] + _GREEN * image[:, 1:2] + _BLUE * image[:, 2:3]


def stretched_to(planes: Tensor, image: Tensor) -> Tensor:
    return F.interpolate(planes.contiguous(), image.shape[2:], mode="bilinear")


def apply_grid(grid: Tensor, image: Tensor) -> Tensor:
    """Each pixel through its own transform, interpolated from a (B, 12, G, G) grid."""
    gains, offsets = stretched_to(grid, image).unflatten(1, (3, 4)).split([3, 1], dim=2)
    return (gains * image[:, None]).sum(2) + offsets.squeeze(2)


def keep_grey(painted: Tensor, given: Tensor, guard: Sequence[Tensor | float]) -> Tensor:
    """Takes false red out of painted pixels. `guard` is what `redness.guard` gives."""
    (red, green, blue), (new_red, new_green, new_blue) = given.split(1, dim=1), painted.split(1, dim=1)
    evidence = torch.maximum(PLAIN * (red - green), guard[0] * red + guard[1] * green + guard[2] * blue)
    greenness = torch.minimum(green - torch.maximum(red, blue), 2 * (red - NEAR * blue))
    excess = (new_red - new_green - ALLOWANCE - evidence.relu() + greenness.relu()).relu()
    return torch.cat([new_red - guard[3] * excess, new_green, new_blue], dim=1)


def roll_off(painted: Tensor, given: Tensor, shoulder: float = SHOULDER, vivid: float = VIVID) -> Tensor:
    """Brings painted pixels into 0 to 1 without changing their hue. Those that were burnt out stay so.

    Lightness rolls off alone, and colour fades as far as it must to fit. So a vivid thing keeps its detail.
    """
    middle = lightness(painted)
    high, low = painted.amax(1, keepdim=True) - middle, middle - painted.amin(1, keepdim=True)
    level = _rolled(middle, high.clamp(max=vivid), shoulder)
    need = torch.maximum(high / (HEADROOM * (1 - level) + 1e-6), low / (level + 1e-6))
    rolled = level + (painted - middle) / need.clamp(min=1)
    return torch.lerp(given, rolled, ((1 - given.amin(1, keepdim=True)) / BURNING).clamp(max=1))


def _rolled(value: Tensor, room: Tensor, shoulder: float) -> Tensor:
    straight = torch.minimum(value.clamp(min=TOE), 1 - shoulder - room)
    beyond = value - straight
    return straight + beyond / (1 + torch.maximum(beyond / shoulder, beyond / -TOE))
