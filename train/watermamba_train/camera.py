"""What a camera adds to a picture: noise, and a codec's blocks and banding.

Images are (B, 3, S, S) in 0 to 1.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from watermamba.net.painting import lightness
from watermamba.picture.sample import LEVEL
from watermamba_train.dice import Dice

BLOCK = 8


def record(image: Tensor, dice: Dice) -> Tensor:
    """The image with up to 3 levels of noise, compressed for half of the batch, and rounded to 8 bits."""
    image = torch.addcmul(image, dice.normal(*image.shape[1:]), 3 * LEVEL * dice.uniform() ** 2)
    if image.shape[2] % (2 * BLOCK) == 0 and (half := dice.batch // 2):
        image[-half:] = _compress(image[-half:], dice.scale(1, 12)[-half:] * LEVEL)
    return image.clamp_(0, 1).div_(LEVEL).round_().mul_(LEVEL)


def _compress(image: Tensor, step: Tensor) -> Tensor:
    """As JPEG and H.264 do: colour at half the resolution, and each block's cosines rounded to `step`."""
    light = lightness(image)
    colour = F.interpolate(_round_cosines(F.avg_pool2d(image - light, 2), 1.5 * step), scale_factor=2)
    return _round_cosines(light, step) + colour - lightness(colour)


def _round_cosines(planes: Tensor, step: Tensor) -> Tensor:
    order = torch.arange(BLOCK, device=planes.device)
    basis = F.normalize(torch.cos(torch.pi * order[:, None] * (order + 0.5) / BLOCK), dim=1)
    count = planes.shape[2] // BLOCK
    blocks = planes.unflatten(3, (count, BLOCK)).unflatten(2, (count, BLOCK)).transpose(3, 4).flatten(4)
    steps = step[..., None] * (1 + (order[:, None] + order).flatten() / 4)
    both = torch.kron(basis, basis)
    blocks = (blocks @ both.T).div_(steps).round_().mul_(steps) @ both
    return blocks.unflatten(4, (BLOCK, BLOCK)).transpose(3, 4).reshape(planes.shape)
