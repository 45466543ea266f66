"""WaterMamba: the U-Net of SCOSS blocks in section 3.2 of the paper. Shape letters are in `blocks`."""

from collections.abc import Iterable
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from watermamba.config import Config
from watermamba.heads import HEADS
from watermamba.net.blocks import SCOSS, SSM, Conv, Residual, shuffle, unshuffle
from watermamba.net.painting import keep_grey, roll_off
from watermamba.net.stems import STEMS
from watermamba.picture import redness
from watermamba.scan import Scan

TRAINING_SHOULDER = 0.14
"""Training rolls highlights off sooner than the painters do, and leaves no room for colour. The network then
learns to give bright, vivid things contrast and room of their own."""


class Storey(nn.Module):
    """One level of the U-Net: its encoder and decoder blocks, and the ways down and up."""

    def __init__(self, width: int, below: int, side: int, config: Config) -> None:
        super().__init__()
        self.encoder = block(width, side, config)
        self.down = Conv(width, below // 4, 3, bias=False)
        self.up = Conv(below, 4 * width, kernel(config), bias=False)
        self.merge = nn.Linear(2 * width, width, bias=False)
        self.decoder = block(width, side, config)


def block(width: int, side: int, config: Config) -> nn.Module:
    return Residual(width) if config.plain else SCOSS(width, side, config)


def kernel(config: Config) -> int:
    """The side of the convolutions on the way out. A grid's few cells need none from their neighbours."""
    return 3 if HEADS[config.head].restores_pixels else 1


class WaterMamba(nn.Module):
    """Takes a (B, inputs, size, size) thumbnail. Its stem says what comes out: see `stems`."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        widths, side = config.widths, config.side
        self.stem = STEMS[config.head](config)
        self.levels = nn.ModuleList(
            Storey(width, below, side >> depth, config)
            for depth, (width, below) in enumerate(pairwise(widths))
        )
        self.bottleneck = block(widths[-1], side >> len(self.levels), config)
        self.refinement = block(widths[0], side, config) if config.refinement else nn.Identity()
        self.head = Conv(widths[0], self.stem.changes, kernel(config))
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, thumbnail: Tensor) -> Tensor:
        return self.stem.around(self._change, thumbnail)

    def _change(self, x: Tensor) -> Tensor:
        skips = []
        for level in cast(Iterable[Storey], self.levels):
            skips.append((level, level.encoder(x)))
            x = unshuffle(level.down(skips[-1][1]), 2)
        x = self.bottleneck(x)
        for level, skip in reversed(skips):
            x = level.decoder(level.merge(torch.cat([shuffle(level.up(x), 2), skip], dim=-1)))
        # Equation 19 doubles its input, and the top level has two blocks or three.
        return self.head(self.refinement(x) / (8 if self.config.refinement else 4)).permute(0, 3, 1, 2)

    def enhance(self, image: Tensor, shown: Tensor | None = None) -> Tensor:
        """A (B, 3, H, W) image enhanced, differentiably and without `picture.limit`.

        A grid can be painted on `shown`, a smaller sample of the image's pixels, to save time.
        """
        shown = image if shown is None else shown
        thumbnail = self.stem.thumbnail(image)
        output = self(thumbnail)
        with torch.autocast(image.device.type, enabled=False):
            guard = redness.guard(*shown.mean((2, 3), keepdim=True).split(1, dim=1))
            painted = keep_grey(self.stem.paint(output.float(), thumbnail, shown), shown, guard)
            return roll_off(painted, shown, TRAINING_SHOULDER, vivid=0)

    def use_scan(self, scan: Scan) -> None:
        for module in self.modules():
            if isinstance(module, SSM):
                module.scan = scan
