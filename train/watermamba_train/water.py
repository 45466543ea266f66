"""Films clear scenes through simulated water, and says what an enhancer should make of each.

    seen = light x (scene x tint x clarity + veil x (1 - clarity)) + snow,    clarity = exp(-thickness)

The target is the same scene in clearer water and more even light. It keeps some haze where too little of
the scene is left, and it dims the snow and does not lift the noise in the colours. Images are (B, 3, S, S).
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from watermamba.net.painting import lightness, stretched_to
from watermamba.picture.correction import level_off
from watermamba.picture.sample import CELLS, LOCAL, blurring
from watermamba_train.camera import record
from watermamba_train.dice import Dice, coordinates
from watermamba_train.recipe import Water
from watermamba_train.scenes import shape

VEILS = (
    (0.03, 0.42, 0.66),  # ocean
    (0.20, 0.42, 0.70),
    (0.04, 0.62, 0.66),  # lagoon
    (0.28, 0.62, 0.58),
    (0.12, 0.55, 0.38),  # coast
    (0.36, 0.56, 0.36),
    (0.46, 0.50, 0.24),  # river
    (0.48, 0.48, 0.45),  # silt
    (0.60, 0.57, 0.55),
)
PAINTS = ((0.95, 0.15, 0.1), (0.95, 0.45, 0.1), (0.95, 0.85, 0.15), (0.15, 0.75, 0.25), *[(1, 1, 1)] * 6)
"""Red, orange, yellow and green buoys, and grey things."""
MOST_GAIN = 28.0
"""The target brings back no more than this many times what is left of the scene."""
SMOOTH = 32
"""The side at which depth and light are worked out."""


def film(scene: Tensor, water: Water, dice: Dice) -> tuple[Tensor, Tensor]:
    """The input and the target for each clear scene."""
    size = scene.shape[2]
    scene = _balanced(_softened(scene, dice))
    veil = dice.pick(scene.new_tensor(VEILS)).lerp(dice.pick(scene.new_tensor(VEILS)), 0.4 * dice.uniform())
    veil = veil * torch.exp(0.08 * dice.signed(3)) * dice.between(0.45, 1.35)
    veil = veil * torch.where(dice.chance(0.08), dice.scale(0.04, 0.6), 1)  # At night, or in the deep.
    hue = veil / veil.amax(1, keepdim=True)
    thickness = dice.scale(water.clearest, water.thickest).lerp(
        dice.between(water.clearest, water.thickest), 0.5
    )
    distance = stretched_to(_distance(dice), scene)

    # A subject, from a small fish to a dolphin, is nearer than the rest and has lost less of its colour.
    radius = dice.scale(0.03, 0.6)
    subject = shape(size, radius, dice) * dice.chance(0.5)
    paint = dice.pick(scene.new_tensor(PAINTS))
    scene = torch.lerp(scene, paint * (0.4 * lightness(scene) + dice.between(0.05, 0.6)), subject)
    distance = torch.lerp(distance, dice.between(0.3, 1) * (1 - radius), subject)
    path = torch.lerp(dice.between(0.4, 1.1).expand_as(subject), dice.between(0, 0.6), subject)

    clarity = torch.exp(-thickness * distance)
    tint = torch.exp(path * (0.04 + 0.96 * hue).log()) * (veil.amax(1, keepdim=True) * dice.between(1.3, 2))
    light, even = (stretched_to(x, scene) for x in _light(dice))
    shaded = stretched_to(veil * torch.exp(dice.scale(0.02, 0.12) * dice.field(2, SMOOTH, 3)), scene)
    ideal = light * torch.lerp(shaded, scene * tint, clarity)
    snow = _snow(size, dice) * light.sqrt()
    seen = record(ideal + snow, dice)

    left = clarity * light * lightness(tint)
    gain = even * MOST_GAIN / (1 + (MOST_GAIN * left) ** 2).sqrt()
    cleared = gain * left
    haze = torch.lerp(veil, lightness(veil), 0.25)
    haze = haze * (0.46 / lightness(haze)) ** 0.5
    lifted = with_contrast(scene, water.contrast)
    target = haze * even + cleared * (lifted - haze) + snow / 2
    # The noise in lightness is lifted with the scene. It is for noise reduction to remove, not the network.
    gain = torch.where(snow.amax((2, 3), keepdim=True) > 0, 1 + gain * cleared, gain)
    return seen, (target + gain * lightness(seen - (ideal + snow).clamp(0, 1))).clamp_(0, 1)


def with_near_subject(raw: Tensor, reference: Tensor, share: float, dice: Dice) -> tuple[Tensor, Tensor]:
    """Puts a grey subject close to the camera in that share of real pairs. It should stay grey."""
    subject = shape(raw.shape[2], dice.scale(0.08, 0.5), dice) * dice.chance(share)
    grey = 0.4 * lightness(reference).flip(2) + dice.between(0.05, 0.45)
    water = raw.mean((2, 3), keepdim=True) + 0.02
    tint = (water / water.amax(1, keepdim=True)) ** dice.between(0.05, 0.5)
    return torch.lerp(raw, grey * tint, subject), torch.lerp(reference, grey.expand_as(raw), subject)


def _softened(scene: Tensor, dice: Dice) -> Tensor:
    """Half of the scenes lose fine detail, as to scattering, motion or a codec, or as silt has none."""
    soft = stretched_to(F.adaptive_avg_pool2d(scene, CELLS // 3), scene)
    return torch.lerp(scene, soft, dice.chance(0.5) * dice.between(0.2, 0.95))


def _balanced(scene: Tensor) -> Tensor:
    """Most of the way to a grey mean and a usual lightness and contrast. A clear picture has faults too."""
    mean = scene.mean((2, 3), keepdim=True) + 0.03
    scene = scene * (0.46 / lightness(mean)) ** 0.75 * (lightness(mean) / mean) ** 0.95
    deviation, mean = torch.std_mean(lightness(scene), (2, 3), keepdim=True)
    return torch.lerp(mean, scene, (0.21 / (deviation + 0.02)) ** 0.6).clamp_(0, 1)


def _distance(dice: Dice) -> Tensor:
    """About 1, further towards the top. In part or all of some views there is nothing but water."""
    y = coordinates(SMOOTH, dice.generator.device)[1]
    distance = torch.exp(0.25 * dice.uniform() * dice.field(3, SMOOTH) - dice.between(-0.1, 0.55) * y)
    horizon = torch.where(dice.chance(0.35), 3.0, dice.between(-0.6, 0.6)) + 0.15 * dice.field(3, SMOOTH)
    return distance * (1 + 12 * torch.sigmoid(6 * (horizon - y) - 2) ** 2 * dice.chance(0.35))


def _light(dice: Dice) -> tuple[Tensor, Tensor]:
    """The light, from above or from a lamp, and the more even light of the target."""
    place = coordinates(SMOOTH, dice.generator.device)
    lamp = dice.chance(0.4)
    reach = ((place - 0.6 * dice.signed(2)) * dice.between(0.7, 1.3, 2)).square().sum(1, keepdim=True)
    fall = torch.where(lamp, dice.between(0.3, 3), 0.25 * dice.uniform() ** 2)
    light = torch.exp(-fall * reach - (0.6 * dice.uniform() ** 2 - 0.1) * place[1]) + 0.02
    even = (light / light.mean((2, 3), keepdim=True)) ** 0.35
    return light * torch.where(lamp, dice.between(0.7, 1.4), 1), even


def _snow(size: int, dice: Dice) -> Tensor:
    """Specks of a pixel or a few in a third of the views, and in some a lamp's or a laser's glow."""
    flakes = (dice.normal(1, size // 2, size // 2) - dice.between(1.3, 3.2)).clamp_(0, 1)
    flakes = F.interpolate(flakes, size, mode="bilinear") * (dice.scale(0.06, 0.6) * dice.chance(0.33))
    reach = (coordinates(size, flakes.device) - dice.signed(2)).square().sum(1, keepdim=True)
    glow = torch.exp(-reach / dice.scale(0.003, 0.04)) * dice.chance(0.12)
    return flakes + glow * dice.between(0.3, 1.3, 3)


def with_contrast(scene: Tensor, contrast: float) -> Tensor:
    """The scene with about that local deviation everywhere: faint detail is lifted, and strong is eased.

    The deviation is mostly that of fine detail, so smooth silt gains more than gravel.
    """
    blur = torch.from_numpy(blurring(CELLS, CELLS, LOCAL, sloped=True)).to(scene.device)
    light = lightness(scene)
    detail = light - stretched_to(blur @ F.adaptive_avg_pool2d(light, CELLS) @ blur.T, scene)
    fine = light - stretched_to(F.adaptive_avg_pool2d(light, CELLS // 2), scene)
    sizes = blur.abs() @ F.adaptive_avg_pool2d(torch.cat([detail, fine], 1).abs(), CELLS) @ blur.abs().T
    size = 0.4 * sizes[:, :1] + 1.4 * sizes[:, 1:]
    return scene - 0.75 * detail + level_off(stretched_to(contrast / (size + 0.015), scene) * detail)
