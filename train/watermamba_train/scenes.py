"""Scenes that no camera took: ground, nets and markers, and the shapes of things in the water."""

import torch
import torch.nn.functional as F
from torch import Tensor

from watermamba_train.dice import Dice, coordinates


def generate(size: int, dice: Dice) -> Tensor:
    """(B, 3, size, size): sandy or rocky ground, some of it behind a net or laid with squares."""
    roughness = dice.between(0.55, 1.1)
    relief = sum(dice.field(4 * 2**octave, size) * roughness**octave for octave in range(5))
    relief = relief / torch.as_tensor(relief).std((2, 3), keepdim=True)
    sand = relief.new_tensor([1.08, 1.0, 0.86])[:, None, None] ** dice.between(-0.3, 1.3)
    ground = dice.between(0.35, 0.65) * sand * torch.exp(0.35 * relief + 0.06 * dice.field(12, size, 3))

    x, y = _turned(size, dice).mul(dice.scale(3, 25)).split(1, dim=1)
    twine = torch.maximum(x.frac().abs(), y.frac().abs()) > dice.between(0.7, 0.88)
    ground = torch.where(twine & dice.chance(0.3), dice.between(0.05, 0.95), ground)
    squares = F.interpolate(dice.normal(1, 16, 16), size) > 0
    board = shape(size, dice.between(0.15, 0.6), dice) * dice.chance(0.3)
    return torch.lerp(ground, 0.08 + 0.84 * squares, board).clamp_(0, 1)


def shape(size: int, radius: Tensor, dice: Dice) -> Tensor:
    """(B, 1, size, size), 1 inside something between a ball and a pipe. The frame's radius is 1."""
    x, y = _turned(size, dice, 0.7 * dice.signed(2)).split(1, dim=1)
    length = dice.scale(1, 3)
    distance = torch.hypot(x / length, y * length.sqrt()) / radius
    return ((1 - distance) * radius * (size / 3)).clamp_(0, 1)


def _turned(size: int, dice: Dice, centre: Tensor | float = 0.0) -> Tensor:
    x, y = (coordinates(size, dice.generator.device)[None] - centre).split(1, dim=1)
    angle = torch.pi * dice.signed()
    return torch.cat([x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()], dim=1)
