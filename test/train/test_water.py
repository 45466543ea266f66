"""Simulated water, and training on a folder of clear pictures with no pairs."""

import dataclasses

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from watermamba import weights
from watermamba.net.painting import lightness
from watermamba_train import camera
from watermamba_train.dice import Dice
from watermamba_train.errors import TrainingError
from watermamba_train.loop import train
from watermamba_train.recipe import Water
from watermamba_train.scenes import generate
from watermamba_train.water import film


def dice(batch, seed=0, device="cpu"):
    return Dice(batch, torch.Generator(device).manual_seed(seed))


def roughness(images):
    """The median size of the detail, with the noise averaged away."""
    return torch.nn.functional.avg_pool2d(lightness(images), 4).diff(dim=3).abs().median()


@given(
    seed=st.integers(0, 2**31),
    batch=st.integers(1, 4),
    size=st.sampled_from([16, 25, 32]),
    level=st.floats(0, 1),
)
def test_any_scene_gives_an_input_and_a_target_in_range(seed, batch, size, level):
    for scene in (generate(size, dice(batch, seed)), torch.full((batch, 3, size, size), level)):
        for image in film(scene, Water(), dice(batch, seed)):
            assert image.shape == scene.shape
            assert 0 <= image.min() <= image.max() <= 1


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_thicker_water_hides_more_and_the_target_brings_it_back(device):
    scenes = generate(64, dice(16, device=device))
    (clear, _), (murky, target) = (
        film(scenes, Water(clearest=x, thickest=x), dice(16, 1, device)) for x in (0.2, 2)
    )
    assert roughness(murky) < roughness(clear) / 2
    assert roughness(target) > 3 * roughness(murky)


def test_compression_turns_a_gentle_slope_into_bands():
    slope = torch.linspace(0.4, 0.41, 64).expand(1, 3, 64, 64)
    banded = camera._compress(slope, torch.full((1, 1, 1, 1), 8 / 255))
    assert len((banded * 1e4).round().unique()) <= 4
    assert (banded - slope).abs().max() < 1 / 255


def test_a_plain_folder_of_photos_trains_and_fine_tunes(job, pairs, capsys):
    def on_photos(*overrides, **options):
        made = job("water.share=1", *overrides, config="open", **options)
        return dataclasses.replace(made, data=pairs / "reference")

    first = train(on_photos("steps=40", "lr=5e-3", "terms=Ours alone."))
    described = weights.describe(first)
    assert described.training["steps"] > 0  # It beat the untrained network on validation.
    assert (described.training["train_pairs"], described.terms) == (6, "Ours alone.")
    tuned = train(on_photos("steps=2", out="tuned", init=str(first)))
    assert weights.describe(tuned).training["init"] == described.training
    with pytest.raises(TrainingError, match="--config open"):
        train(dataclasses.replace(job(out="paired"), data=pairs / "reference"))


def test_a_mixed_recipe_is_scored_on_real_and_simulated_inputs(job):
    scores = weights.describe(train(job("water.share=0.5", "steps=2"))).training["validation"]
    assert scores["murk_psnr"] < scores["psnr"]
