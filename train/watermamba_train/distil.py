"""Distillation: inputs that no pair holds, with a trained network's output as their reference."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from watermamba import weights
from watermamba.heads import HEADS
from watermamba.net.network import WaterMamba


class Teachers:
    """The networks that a recipe names. Nothing here waits for a GPU once they are loaded."""

    def __init__(self, names: Sequence[str], device: torch.device) -> None:
        paths = [weights.locate(name) for name in names]
        self.origins = [weights.describe(path).training for path in paths]
        self._nets = [weights.load(path).to(device).requires_grad_(False) for path in paths]

    @torch.no_grad()
    def label(self, image: Tensor) -> Tensor:
        """The mean of every teacher's answers for the image and its mirror image."""
        both = torch.cat([image, image.flip(3)])
        plain, mirrored = torch.stack([_answer(net, both) for net in self._nets]).mean(0).chunk(2)
        return ((plain + mirrored.flip(3)) / 2).clamp(0, 1)


def _answer(net: WaterMamba, image: Tensor) -> Tensor:
    if not HEADS[net.config.head].restores_pixels:
        return net.enhance(image)
    # A residual head takes one size only, so its change is what is resized.
    small = F.interpolate(image, net.config.size, mode="bilinear", antialias=True)
    return image + F.interpolate(net(small) - small, image.shape[2:], mode="bilinear", antialias=True)
