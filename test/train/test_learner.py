import pytest
import torch

from watermamba.net.network import WaterMamba
from watermamba_train.learner import Learner
from watermamba_train.recipe import load


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def started(request):
    """A learner after two steps, and its batch."""
    torch.manual_seed(0)
    recipe = load("paper_gpu", ["network.size=16", "network.widths=[8, 8]"])
    learner = Learner(WaterMamba(recipe.network), recipe, torch.device(request.param))
    image = torch.rand(2, 3, 16, 16, device=request.param)
    for number in range(2):
        learner.step(image, image * 0.8, 1e-2, number)
    return learner, image


def snapshot(learner):
    return {name: tensor.clone() for name, tensor in learner.state().items() if tensor.is_floating_point()}


def test_a_step_that_is_not_finite_changes_nothing(started):
    learner, image = started
    before = snapshot(learner)
    learner.step(image * torch.nan, image, 1e-2, 2)
    for name, tensor in snapshot(learner).items():
        assert tensor.isfinite().all(), name
        assert name.startswith(("average/", "totals")) or torch.equal(tensor, before[name]), name
    assert learner.tally()[1:] == (2, 1)


def test_the_average_follows_weights_and_batch_statistics(started):
    learner, image = started
    before = snapshot(learner)
    learner.step(image, image * 0.8, 1e-2, 8)
    after = snapshot(learner)
    for name in ("head.weight", "bottleneck.ccoss.norm.running_var"):
        assert not torch.equal(before[f"net/{name}"], after[f"net/{name}"])
        torch.testing.assert_close(
            after[f"average/{name}"], (before[f"average/{name}"] + after[f"net/{name}"]) / 2
        )
