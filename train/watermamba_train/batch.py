"""A training batch: some samples filmed through simulated water, some labelled by teachers, the rest real."""

import torch
from torch import Tensor

from watermamba_train.augment import augment, resample, synthesise
from watermamba_train.dice import Dice
from watermamba_train.distil import Teachers
from watermamba_train.recipe import Augment, Recipe
from watermamba_train.scenes import generate
from watermamba_train.water import film, with_contrast, with_near_subject

ANY_VIEW = Augment(crop=0.6, crop_share=0.7, flip_x=0.5, flip_y=0.2, transpose=0.2)
"""A clear picture's target does not depend on the rest of it, so any part will do."""


def make_batch(
    pairs: Tensor, recipe: Recipe, teachers: Teachers, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Inputs and targets, each (B, 3, S, S) in 0 to 1, from (B, 6, S, S) uint8 pairs."""
    size, single_pixels, parts = recipe.sample_size, not recipe.restores_pixels, []
    if recipe.simulated:
        dice = Dice(recipe.simulated, generator)
        clear = resample(pairs[: dice.batch, 3:], size, ANY_VIEW, dice)[0]
        if count := int((dice.uniform() < recipe.water.generated).sum()):
            clear[:count] = generate(size, Dice(count, generator))
        parts.append(film(clear, recipe.water, dice))
    if recipe.taught:
        dice = Dice(recipe.taught, generator)
        made = synthesise(pairs[recipe.simulated :][: dice.batch], size, dice, single_pixels)
        parts.append((made, teachers.label(made)))
    if len(real := pairs[recipe.simulated + recipe.taught :]):
        dice = Dice(len(real), generator)
        raw, reference = augment(real, size, recipe.augment, dice, single_pixels)
        if recipe.simulated and recipe.water.subjects:
            raw, reference = with_near_subject(raw, reference, recipe.water.subjects, dice)
        parts.append((raw, reference))
    inputs, targets = map(torch.cat, zip(*parts, strict=True))
    if recipe.water.restyle and len(others := targets[recipe.simulated :]):
        others.lerp_(with_contrast(others, recipe.water.contrast), recipe.water.restyle).clamp_(0, 1)
    return inputs, targets
