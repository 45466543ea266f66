"""Scoring a network on the held-out pairs."""

from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from watermamba.net.network import WaterMamba
from watermamba_train.data import Dataset
from watermamba_train.dice import Dice
from watermamba_train.losses import psnr, ssim
from watermamba_train.recipe import Recipe
from watermamba_train.water import film

SAMPLES = 4
MURKY_SAMPLES = 128
"""Simulated water varies widely, so a few references are each filmed several times."""


def validate(net: WaterMamba, data: Dataset, recipe: Recipe) -> tuple[dict[str, float], Tensor]:
    """Mean PSNR and SSIM of 8-bit output, and a (3, H, W) picture whose rows are input, output, reference.

    A recipe with both real and simulated inputs is scored on each. Without validation pairs there are no
    scores, and the picture shows training pairs.
    """
    names = data.split.validation or data.split.train[:SAMPLES]
    scores, picture = _score(_outputs(net, data, names, recipe, simulated=recipe.water.share == 1))
    if 0 < recipe.water.share < 1:
        repeated = names * min(max(MURKY_SAMPLES // len(names), 1), 4)
        murky, _ = _score(_outputs(net, data, repeated, recipe, simulated=True))
        scores |= {f"murk_{name}": value for name, value in murky.items()}
    return scores if data.split.validation else {}, picture


def _score(batches: Iterator[tuple[Tensor, Tensor, Tensor]]) -> tuple[dict[str, float], Tensor]:
    scores = []
    rows: list[Tensor] = []
    for raw, output, reference in batches:
        scores.append(torch.stack([psnr(output, reference), ssim(output, reference)], dim=1))
        if len(rows) < SAMPLES:
            rows.extend(torch.cat([raw, output, reference], dim=3))
    means = dict(zip(("psnr", "ssim"), torch.cat(scores).mean(dim=0).tolist(), strict=True))
    return means, torch.cat(rows[:SAMPLES], dim=1).nan_to_num().cpu()


@torch.no_grad()
def _outputs(
    net: WaterMamba, data: Dataset, names: Sequence[str], recipe: Recipe, simulated: bool
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    for start in range(0, len(names), recipe.batch):
        pairs = data.take(names[start : start + recipe.batch]).float()
        if recipe.validation_size != recipe.stored_size:
            pairs = F.interpolate(pairs, recipe.validation_size, mode="area").round()
        raw, reference = (pairs / 255).chunk(2, dim=1)
        if simulated:  # Through the same water at every validation.
            dice = Dice(len(pairs), torch.Generator(pairs.device).manual_seed(start))
            raw, reference = film(reference, recipe.water, dice)
        yield raw, (net.enhance(raw.contiguous()).clamp(0, 1) * 255).round() / 255, reference
