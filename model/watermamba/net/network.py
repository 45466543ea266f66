"""WaterMamba: the U-Net of SCOSS blocks in section 3.2 of the paper. Shape letters are in `blocks`."""

from collections.abc import Iterable
from itertools import pairwise
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from watermamba.config import Config
from watermamba.net.blocks import SCOSS, SSM, Conv, Residual
from watermamba.scan import Scan

TAIL = 0.0045
"""The share of a thumbnail's pixels that lies beyond each end of a channel's range."""
LEAST_RANGE = 0.1
"""Added to each range in quadrature, so that a flat channel is not stretched without bound."""


def unshuffle(x: Tensor, factor: int) -> Tensor:
    """(B, H, W, C) to (B, H / factor, W / factor, C x factor x factor)."""
    _, height, width, channels = x.shape
    x = x.reshape(-1, factor, width // factor, factor * channels).transpose(1, 2)
    return x.reshape(-1, height // factor, width // factor, factor * factor * channels)


def shuffle(x: Tensor, factor: int) -> Tensor:
    """The inverse of `unshuffle`."""
    _, height, width, channels = x.shape
    x = x.reshape(-1, width, factor, channels // factor).transpose(1, 2)
    return x.reshape(-1, height * factor, width * factor, channels // factor**2)


class ThumbnailStem(nn.Module):
    """Stretches each channel to its full range, embeds each patch, and adds the colour statistics to all."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.patch = config.patch
        rank = round(TAIL * config.size**2)
        self.ranks = slice(rank - rank // 2, rank + rank // 2 + 1)
        self.patches = nn.Linear(3 * config.patch**2, config.widths[0])
        self.statistics = nn.Linear(15, config.widths[0])

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For (B, 3, H, W): the features, and the middle and span of each range as (B, 3, 1, 1)."""
        pixels = image.flatten(2)
        least = torch.cat([pixels, -pixels], dim=1).topk(self.ranks.stop, largest=False).values
        ends = least[..., self.ranks].mean(2, keepdim=True)  # Steadier under noise than any one rank.
        low, high = ends[:, :3], -ends[:, 3:]
        middle, span = (high + low) / 2, ((high - low).square() + LEAST_RANGE**2).sqrt()
        mean = pixels.mean(2, keepdim=True)
        spread = ((pixels - mean).square().mean(2, keepdim=True) * 16 + 1e-3).log() / 2
        # Each is scaled to lie between about -2 and 2.
        numbers = torch.cat([low * 4 - 2, high * 4 - 2, mean * 4 - 2, spread, span.log() * 2 + 1], dim=2)
        stretched = ((pixels - middle) / span).reshape(image.shape).permute(0, 2, 3, 1)
        statistics = self.statistics(numbers.flatten(1))[:, None, None]
        return self.patches(unshuffle(stretched, self.patch)) + statistics, middle[..., None], span[..., None]


class Level(nn.Module):
    """One level of the U-Net: its encoder and decoder blocks, and the ways down and up."""

    def __init__(self, width: int, below: int, side: int, config: Config) -> None:
        super().__init__()
        self.encoder = block(width, side, config)
        self.down = Conv(width, below // 4, 3, bias=False)
        self.up = Conv(below, 4 * width, 3 if config.head == "residual" else 1, bias=False)
        self.merge = nn.Linear(2 * width, width, bias=False)
        self.decoder = block(width, side, config)


def block(width: int, side: int, config: Config) -> nn.Module:
    return Residual(width) if config.plain else SCOSS(width, side, config)


class WaterMamba(nn.Module):
    """Takes (B, 3, size, size) RGB in 0 to 1.

    The residual head gives the restored image; untrained, it changes nothing. The grid head gives
    (B, 12, side, side): at each cell's centre, a 3 x 4 affine transform of RGB, row by row. Untrained,
    it stretches each channel. Its input is a sample of single pixels: averaging would narrow the ranges.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        widths, side = config.widths, config.side
        self.stem = ThumbnailStem(config) if config.head == "grid" else Conv(3, widths[0], 3)
        self.levels = nn.ModuleList(
            Level(width, below, side >> depth, config)
            for depth, (width, below) in enumerate(pairwise(widths))
        )
        self.bottleneck = block(widths[-1], side >> len(self.levels), config)
        self.refinement = block(widths[0], side, config)
        self.head = Conv(widths[0], 12, 1) if config.head == "grid" else Conv(widths[0], 3, 3)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)
        self.register_buffer("identity", torch.eye(3)[..., None, None], persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        if self.config.head == "residual":
            return self._change(self.stem(image.permute(0, 2, 3, 1))) + image
        features, middle, span = self.stem(image)
        # The U-Net corrects the stretched colours, and the grid is the stretch and that correction in one.
        side = self.config.side
        gains, offsets = self._change(features).reshape(-1, 3, 4, side, side).split([3, 1], dim=2)
        gains = (gains + self.identity) / span[:, None]
        offsets = offsets + (0.5 - (gains * middle[:, None]).sum(2, keepdim=True))
        return torch.cat([gains, offsets], dim=2).flatten(1, 2)

    def _change(self, x: Tensor) -> Tensor:
        skips = []
        for level in cast(Iterable[Level], self.levels):
            skips.append((level, level.encoder(x)))
            x = unshuffle(level.down(skips[-1][1]), 2)
        x = self.bottleneck(x)
        for level, skip in reversed(skips):
            x = level.decoder(level.merge(torch.cat([shuffle(level.up(x), 2), skip], dim=-1)))
        # Equation 19 doubles its input, so the three blocks of the top level make it 8 times as large.
        return self.head(self.refinement(x) / 8).permute(0, 3, 1, 2)

    def enhance(self, image: Tensor) -> Tensor:
        """The enhanced image, unclamped and differentiable. The grid head takes any height and width."""
        if self.config.head == "residual":
            return self(image)
        return apply_grid(self(F.interpolate(image, self.config.size, mode="nearest-exact")), image)

    def use_scan(self, scan: Scan) -> None:
        for module in self.modules():
            if isinstance(module, SSM):
                module.scan = scan


def apply_grid(grid: Tensor, image: Tensor) -> Tensor:
    """Each pixel through its own transform, interpolated from the grid: the fused kernels' reference."""
    transforms = F.interpolate(grid.contiguous(), image.shape[2:], mode="bilinear").unflatten(1, (3, 4))
    gains, offsets = transforms.split([3, 1], dim=2)
    return (gains * image[:, None]).sum(2) + offsets.squeeze(2)
