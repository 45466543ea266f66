"""Each head's way into the U-Net and out of it. `watermamba.heads` has the same heads without PyTorch.

A stem has `changes`, the number of channels that it wants of the U-Net, and three methods:

    thumbnail(image)                 the network's input for a (B, 3, H, W) image
    around(unet, thumbnail)          the network's output
    paint(output, thumbnail, shown)  pixels of the image, corrected by that output
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from watermamba.config import Config
from watermamba.net.blocks import Conv, unshuffle
from watermamba.net.painting import apply_grid, lightness, stretched_to
from watermamba.picture.correction import level_off
from watermamba.picture.sample import LEVEL, LOCAL, blurring

UNet = Callable[[Tensor], Tensor]

TAIL = 0.0045
"""The share of a thumbnail's pixels that lies beyond each end of a channel's range."""
LEAST_RANGE = 0.1
"""Added to each range in quadrature, so that a flat channel is not stretched without bound."""
LEAST_DETAIL = LEVEL
"""The same for the deviation of the detail."""


class ImageStem(Conv):
    """The residual head gives the restored image. Untrained, it changes nothing."""

    changes = 3

    def __init__(self, config: Config) -> None:
        super().__init__(3, config.widths[0], 3)

    def thumbnail(self, image: Tensor) -> Tensor:
        return image

    def around(self, unet: UNet, thumbnail: Tensor) -> Tensor:
        return unet(self(thumbnail.permute(0, 2, 3, 1))) + thumbnail

    def paint(self, output: Tensor, thumbnail: Tensor, shown: Tensor) -> Tensor:
        return output


class GridStem(nn.Module):
    """The grid head gives (B, 12, side, side): a 3 x 4 affine transform of RGB for each cell, row by row.

    It stretches each channel to its full range, and the U-Net corrects the stretched colours.
    """

    changes = 12
    identity: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        rank = round(TAIL * config.size**2)
        self.ranks = slice(rank - rank // 2, rank + rank // 2 + 1)
        self.patches = nn.Linear(3 * config.patch**2, config.widths[0])
        self.statistics = nn.Linear(15, config.widths[0])
        self.register_buffer("identity", torch.eye(3, 4)[..., None, None], persistent=False)

    def thumbnail(self, image: Tensor) -> Tensor:
        return F.interpolate(image, self.config.size, mode="nearest-exact")

    def around(self, unet: UNet, thumbnail: Tensor) -> Tensor:
        features, middle, span, _ = self._embed(thumbnail)
        return self._grid(unet(features), middle, span, middle)

    def paint(self, output: Tensor, thumbnail: Tensor, shown: Tensor) -> Tensor:
        return apply_grid(output, shown)

    def _embed(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For (B, 3, H, W): the features, and each channel's middle, span and mean as (B, 3, 1, 1)."""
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
        features = self.patches(unshuffle(stretched, self.config.patch)) + statistics
        return features, middle[..., None], span[..., None], mean[..., None]

    def _grid(self, change: Tensor, middle: Tensor, span: Tensor, pivot: Tensor) -> Tensor:
        """The stretch and the U-Net's correction of it, in one. Its gains leave the colour `pivot` alone."""
        side = self.config.side
        gains, offsets = (change.reshape(-1, 3, 4, side, side) + self.identity).split([3, 1], dim=2)
        gains = gains / span[:, None]
        stretched = ((pivot - middle) / span + 0.5)[:, :, None]
        offsets = offsets + stretched - (gains * pivot[:, None]).sum(2, keepdim=True)
        return torch.cat([gains, offsets], dim=2).flatten(1, 2)


class LocalStem(GridStem):
    """The local head gives the grid head's 12 channels, and a gain on lightness about its local mean.

    Its thumbnail has a fourth channel, the mean lightness of each pixel's surroundings, in which faint
    detail stands clear of the noise. The U-Net also chooses how much of the stretch each cell keeps.
    Its gains turn about the mean colour, so that those for a lone subject do not tint the water.
    """

    changes = 14
    local: Tensor
    pool: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.details = nn.Linear(6, config.widths[0])
        for name, matrix in (
            ("local", blurring(config.size, config.size, LOCAL, sloped=True)),
            ("pool", blurring(config.size, config.side, LOCAL)),
        ):
            self.register_buffer(name, torch.from_numpy(matrix), persistent=False)

    def thumbnail(self, image: Tensor) -> Tensor:
        means = F.adaptive_avg_pool2d(lightness(image), self.config.size)
        return torch.cat([super().thumbnail(image), means], dim=1)

    def around(self, unet: UNet, thumbnail: Tensor) -> Tensor:
        image, means = thumbnail.split([3, 1], dim=1)
        features, middle, span, mean = self._embed(image)
        with torch.autocast(image.device.type, enabled=False):  # Faint detail is lost in 16 bits.
            local = self.local @ means @ self.local.T
            detail, fine = means - local, lightness(image) - means
            # Sparse specks have a larger root mean square than their mean size suggests, and are all bright.
            planes = torch.cat(
                [detail.abs(), fine.abs(), detail.square(), fine.square(), detail * detail.abs(), means], 1
            )
            sizes, squares, skew, level = (self.pool @ planes @ self.pool.T).split([2, 2, 1, 1], dim=1)
            sizes, squares = sizes + LEAST_DETAIL / 4, squares + (LEAST_DETAIL / 4) ** 2
            logs = torch.cat([sizes.log() + 4.5, (squares / sizes.square()).log() * 2 - 1], dim=1)
            numbers = torch.cat([logs, 2 * skew / squares[:, :1], level * 4 - 2], dim=1)
            deviation = (squares[:, :1] + LEAST_DETAIL**2).sqrt()
        change, keep, contrast = unet(features + self.details(numbers.permute(0, 2, 3, 1))).split(
            [12, 1, 1], 1
        )
        grid = self._grid(change, middle, span, mean)
        grid = grid + (self.identity.flatten(0, 1) - grid) * torch.sigmoid(4 * keep - 2)
        return torch.cat([grid, F.softplus(4 * contrast - 2) * 0.1 / deviation], dim=1)

    def paint(self, output: Tensor, thumbnail: Tensor, shown: Tensor) -> Tensor:
        grid, contrast = output.split([12, 1], dim=1)
        local = stretched_to(self.local @ thumbnail[:, 3:] @ self.local.T, shown)
        lift = level_off(stretched_to(contrast, shown) * (lightness(shown) - local))
        return apply_grid(grid, shown) + lift


STEMS: dict[str, type[ImageStem | GridStem]] = {"residual": ImageStem, "grid": GridStem, "local": LocalStem}
