"""What release 0.1.1 stored still opens.

`format_1/` is from a run of that release's code (commit b2ba343) on the `pairs` fixture, which was killed
after its checkpoint at step 4 of 12.
"""

import dataclasses
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

from watermamba import weights
from watermamba_train import recipe
from watermamba_train.learner import Learner
from watermamba_train.loop import Job, train


@pytest.fixture
def old_run(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "run")


def test_a_recipe_keeps_every_value(old_run):
    stored = yaml.safe_load((old_run / "recipe.yaml").read_text())
    loaded = yaml.safe_load(yaml.safe_dump(dataclasses.asdict(recipe.load(old_run / "recipe.yaml"))))
    assert stored.pop("version") == 1
    stored["network"] |= {"refinement": True, "bounded": False}  # As every network then was.
    assert {key: loaded[key] for key in stored} == stored
    assert loaded["water"]["share"] == 0  # What came later stays off.


def test_weights_keep_every_tensor(old_run):
    path = old_run / "best.safetensors"
    torch.testing.assert_close(weights.load(path).state_dict(), load_file(path), rtol=0, atol=0)


def test_a_checkpoint_resumes_from_its_whole_state(old_run, pairs, monkeypatch):
    stored = {name: tensor.clone() for name, tensor in load_file(old_run / "checkpoint.safetensors").items()}
    step, numbers = Learner.step, []

    def watched(learner, *arguments):
        if not numbers:
            torch.testing.assert_close(learner.state(), stored, rtol=0, atol=0)
        numbers.append(arguments[-1])
        step(learner, *arguments)

    monkeypatch.setattr(Learner, "step", watched)
    train(Job(pairs, old_run, config=str(old_run / "recipe.yaml"), device="cpu"))
    assert numbers == list(range(4, 12))
    assert weights.describe(old_run / "last.safetensors").training["steps"] == 12
