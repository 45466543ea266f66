import math

import numpy as np
import pytest
import torch

from watermamba import metrics
from watermamba_train import losses
from watermamba_train.recipe import Loss


@pytest.mark.parametrize("blur", [losses._blur_by_convolutions, losses._blur_by_products])
def test_scores_equal_the_librarys(monkeypatch, blur):
    monkeypatch.setattr(losses, "_blur", blur)
    rng = np.random.default_rng(0)
    references = rng.integers(0, 200, (2, 20, 31, 3), np.uint8)
    images = references + rng.integers(0, 56, references.shape, np.uint8)
    batches = [torch.from_numpy(array).permute(0, 3, 1, 2) / 255 for array in (images, references)]
    for batched, single in ((losses.psnr, metrics.psnr), (losses.ssim, metrics.ssim)):
        assert batched(*batches).tolist() == pytest.approx(list(map(single, images, references)), abs=1e-4)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        (Loss(l1=2, log_mse=0, ssim=0), 2 * 0.1),
        (Loss(l1=0, log_mse=2, ssim=0), 2 * math.log(0.01 + losses.MSE_FLOOR)),
        (Loss(l1=0, log_mse=0, ssim=2), 2 * 0.01 / (0.3**2 + 0.2**2 + metrics.SSIM_C1)),
    ],
)
def test_each_term(weights, expected):
    reference = torch.full((2, 3, 16, 16), 0.2)
    assert losses.loss(reference + 0.1, reference, weights).item() == pytest.approx(expected, abs=1e-4)


def test_a_perfect_output_has_a_finite_gradient():
    output = torch.rand(1, 3, 16, 16, requires_grad=True)
    losses.loss(output, output.detach(), Loss(l1=1)).backward()
    assert output.grad.isfinite().all()


@pytest.mark.parametrize(("red", "reference_red", "cost"), [(0.8, 0.6, 0.2), (0.8, 0.1, 0.3), (0.4, 0.1, 0)])
def test_only_red_beyond_the_reference_and_beyond_grey_costs(red, reference_red, cost):
    output, reference = (torch.tensor([x, 0.5, 0.5]).reshape(1, 3, 1, 1) for x in (red, reference_red))
    assert losses.loss(output, reference, Loss(log_mse=0, ssim=0, red=1)).item() == pytest.approx(
        cost, abs=1e-6
    )
