import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from watermamba import weights
from watermamba.config import PRESETS
from watermamba.errors import WeightsError
from watermamba.net.network import WaterMamba
from watermamba_train.augment import synthesise
from watermamba_train.batch import make_batch
from watermamba_train.dice import Dice
from watermamba_train.distil import Teachers
from watermamba_train.learner import Learner
from watermamba_train.loop import train
from watermamba_train.recipe import load


@pytest.fixture
def teacher(tmp_path):
    """Saves a teacher with a residual head that adds a constant."""

    def save(change):
        net = WaterMamba(replace(PRESETS["paper"], size=8, widths=(8, 8)))
        torch.nn.init.constant_(net.head.bias, change)
        path = tmp_path / f"adds {change}.safetensors"
        weights.save(net, path, {"steps": 7})
        return str(path)

    return save


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_teachers_are_averaged_whatever_their_size(teacher, device):
    pairs = torch.randint(256, (4, 6, 20, 20), dtype=torch.uint8, device=device)
    made = synthesise(pairs, 24, Dice(4, torch.Generator(device).manual_seed(0)))
    assert made.min() >= 0 and made.max() <= 1
    made = 0.3 + made / 4  # Clear of the tones that roll off.
    label = Teachers([teacher(0.1), teacher(0.3)], torch.device(device)).label(made)
    torch.testing.assert_close(label, made + 0.2, atol=1e-3, rtol=0)


def test_a_mirrored_input_gets_a_mirrored_label():
    teachers, image = Teachers(["fast"], torch.device("cpu")), torch.rand(2, 3, 64, 64)
    torch.testing.assert_close(teachers.label(image.flip(3)), teachers.label(image).flip(3))


def test_teachers_label_their_share_and_are_recorded_without_a_folder(job, teacher, tmp_path, monkeypatch):
    batches = []
    monkeypatch.setattr(Learner, "step", lambda _, raw, reference, *rest: batches.append((raw, reference)))
    result = train(job(f"distil.teachers=[{teacher(0.1)}]", "distil.share=0.75", "water.restyle=0"))
    for raw, reference in batches:
        taught = (reference - raw - 0.1).abs().flatten(1).median(1).values < 1e-3
        assert taught.tolist() == [True, True, True, False]
    training = weights.describe(result).training
    assert (len(batches), training["teachers"]) == (12, [{"steps": 7}])
    assert str(tmp_path) not in json.dumps(training)


def test_the_saved_recipe_repeats_a_taught_run(job, teacher):
    first = train(job(f"distil.teachers=[{teacher(0.1)}]")).parent
    again = train(replace(job(out="again"), config=str(first / "recipe.yaml"))).parent
    torch.testing.assert_close(
        *(load_file(run / "last.safetensors") for run in (first, again)), rtol=0, atol=0
    )


def test_a_missing_teacher_is_named(job):
    with pytest.raises(WeightsError, match="absent"):
        train(job("distil.teachers=[absent.safetensors]"))


def test_restyling_gives_the_references_more_local_contrast_and_leaves_the_inputs():
    pairs = torch.randint(110, 130, (4, 6, 128, 128), generator=torch.Generator().manual_seed(0)).byte()
    teachers, batches = Teachers([], torch.device("cpu")), []
    for share in (0, 0.5):
        recipe = load("teacher", ["batch=4", f"water.restyle={share}"])
        batches.append(make_batch(pairs, recipe, teachers, torch.Generator().manual_seed(0)))
    (raw, plain), (same, restyled) = batches
    assert torch.equal(raw, same)
    assert restyled.mean(1).std() > 1.5 * plain.mean(1).std()
