"""Augmentation of a whole batch at once, on its device."""

import torch
import torch.nn.functional as F
from torch import Tensor

from watermamba.picture.sample import CELLS
from watermamba_train.dice import Dice, coordinates
from watermamba_train.recipe import Augment

SYNTHETIC_VIEW = Augment(crop=0.5, crop_share=0.6, flip_x=0.5, flip_y=0.2, transpose=0.2)


def resample(
    images: Tensor, size: int, strength: Augment, dice: Dice, single_pixels: bool = False
) -> tuple[Tensor, Tensor]:
    """A view of (B, C, S, S) uint8 images as (B, C, size, size) in 0..1, and its pixels' coordinates.

    `single_pixels` picks pixels rather than blending them, as a grid head's thumbnail does.
    """
    # Crop, flips and resizing are one resampling, and the transpose is a swap of its two coordinates.
    extent = 1 - strength.crop * dice.uniform(2) * dice.chance(strength.crop_share)
    centre = (1 - extent) * dice.signed(2)
    if single_pixels:  # Other pixels each time.
        centre += dice.signed(2) * extent / CELLS
    flipped = torch.cat([dice.chance(strength.flip_x), dice.chance(strength.flip_y)], dim=1)
    plane = coordinates(size, images.device)
    plane = torch.where(dice.chance(strength.transpose), plane.flip(0), plane)
    where = torch.addcmul(centre, torch.where(flipped, -extent, extent), plane).permute(0, 2, 3, 1)
    mode = "nearest" if single_pixels else "bilinear"
    return F.grid_sample(images.float(), where, mode, "border", align_corners=False).div_(255), plane


def augment(
    pairs: Tensor, size: int, strength: Augment, dice: Dice, single_pixels: bool = False
) -> tuple[Tensor, Tensor]:
    """Turn (B, 6, S, S) uint8 pairs into inputs and references, each (B, 3, size, size) in 0..1."""
    sampled, plane = resample(pairs, size, strength, dice, single_pixels)
    raw, reference = sampled.chunk(2, dim=1)

    raw = _tint(raw, strength.gain, strength.veil, dice.chance(strength.colour_share), dice)
    if strength.lost_channel:  # Deep water takes the red, and peaty water the blue.
        chosen, deep = dice.chance(strength.lost_channel), dice.chance(0.7)
        lost = torch.where(deep, _lose_first(raw, dice), _lose_first(raw.flip(1), dice).flip(1))
        raw = torch.where(chosen, lost, raw)
    if strength.identity:
        raw = torch.where(dice.chance(strength.identity), reference, raw)
    if strength.shade:  # From a lamp's soft pool of light to a port's hard edge.
        reach = ((plane - 0.3 * dice.signed(2)) * (0.6 + 1.2 * dice.uniform(2))).norm(dim=1, keepdim=True)
        light = torch.sigmoid(3 * (1 - reach) * torch.exp(3 * dice.uniform()))
        light = torch.where(dice.chance(strength.shade), light, 1)
        raw, reference = raw * light, reference * light
    return raw, reference


def synthesise(pairs: Tensor, size: int, dice: Dice, single_pixels: bool = False) -> Tensor:
    """New inputs, for a teacher to label: a part of each scene, in other water and other light."""
    raw, reference = augment(pairs, size, SYNTHETIC_VIEW, dice, single_pixels)
    scene = torch.lerp(raw, reference, dice.uniform() * dice.chance(0.3))
    scene = torch.lerp(scene, raw.roll(2, 0), 0.5 * dice.uniform() * dice.chance(0.25))
    # The water is the next input's: the mean and deviation of each of its channels.
    deviation, mean = torch.std_mean(scene, dim=(2, 3), keepdim=True)
    other_deviation, other_mean = torch.std_mean(raw.roll(1, 0), dim=(2, 3), keepdim=True)
    moved = torch.addcmul(other_mean, scene - mean, (other_deviation + 0.01) / (deviation + 0.01))
    scene = torch.lerp(scene, moved, (2 * dice.uniform()).clamp(max=1) * dice.chance(0.7))
    scene = scene.clamp(1e-4, 1) ** torch.exp(0.25 * dice.signed())
    slope = torch.linspace(-1, 1, raw.shape[2], device=raw.device)
    light = torch.exp(0.2 * dice.signed() * slope[:, None] + 0.1 * dice.signed() * slope)
    return _tint(scene * light, 0.15, 0.1, dice.chance(0.5), dice)


def _lose_first(image: Tensor, dice: Dice) -> Tensor:
    """Little is left of the first channel, and a camera's colour matrix takes some green away from that."""
    first, green, _ = (image - image.mean((2, 3), keepdim=True)).split(1, dim=1)
    noise = torch.empty(first.shape, device=first.device).normal_(0, 1 / 255, generator=dice.generator)
    left = 0.6 * dice.uniform() ** 2 * first - 0.25 * dice.uniform() * green + 0.25 * dice.uniform() ** 2
    return torch.cat([(left + noise).clamp(0, 1), image[:, 1:]], dim=1)


def _tint(image: Tensor, gain: float, veil: float, chosen: Tensor, dice: Dice) -> Tensor:
    gains = torch.exp(gain * dice.signed(3) * chosen)
    veils = veil * dice.uniform(3) * chosen
    return torch.addcmul(veils * dice.uniform(3), image, gains * (1 - veils)).clamp_(0, 1)
