"""The loss, and the scores that validation shares with it. Images are (B, 3, H, W) float32 in 0..1."""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor

from watermamba.metrics import SSIM_C1, SSIM_C2, SSIM_WINDOW
from watermamba_train.recipe import Loss

MSE_FLOOR = 1e-4  # 40 dB. Without it, a pair that is already right would take over the log's gradient.


def loss(output: Tensor, reference: Tensor, weights: Loss) -> Tensor:
    total = output.new_zeros(())
    if weights.l1:
        total = total + weights.l1 * (output - reference).abs().mean()
    if weights.log_mse:
        total = total + weights.log_mse * torch.log(_mse(output, reference) + MSE_FLOOR).mean()
    if weights.ssim:
        total = total + weights.ssim * (1 - ssim(output, reference).mean())
    if weights.red:  # Red where there is none looks far worse than its squared error says.
        redness, allowed = (image[:, 0] - image[:, 1] for image in (output, reference))
        total = total + weights.red * (redness - allowed.relu()).relu().mean()
    return total


def psnr(image: Tensor, reference: Tensor) -> Tensor:
    """Each image's PSNR, capped at 100 dB so that a mean stays finite."""
    return -10 * torch.log10(_mse(image, reference).clamp(min=1e-10))


def ssim(image: Tensor, reference: Tensor) -> Tensor:
    """Each image's SSIM: `watermamba.metrics.ssim`, batched and differentiable."""
    mean, reference_mean = _blur(image), _blur(reference)
    # SSIM's two factors, each written as 1 - difference / total, which takes the fewest passes.
    mean_gap = (mean - reference_mean).square()
    mean_product = mean * reference_mean
    gap = _blur((image - reference).square()) - mean_gap
    covariance = _blur(image * reference) - mean_product
    luminance = 1 - mean_gap / (mean_gap.add(mean_product, alpha=2) + SSIM_C1)
    structure = 1 - gap / (gap.add(covariance, alpha=2) + SSIM_C2)
    return (luminance * structure).mean(dim=(1, 2, 3))


def _mse(image: Tensor, reference: Tensor) -> Tensor:
    return (image - reference).square().mean(dim=(1, 2, 3))


def _blur(image: Tensor) -> Tensor:
    return _blur_by_products(image) if image.is_cuda else _blur_by_convolutions(image)


def _blur_by_convolutions(image: Tensor) -> Tensor:
    """SSIM's window. With every plane as a channel of one image, a CPU vectorises across planes."""
    planes = image.contiguous().flatten(0, 1)[None]
    count = planes.shape[1]
    kernel = torch.from_numpy(SSIM_WINDOW).to(image).repeat(count, 1, 1, 1)
    planes = F.conv2d(F.conv2d(planes, kernel, groups=count), kernel.transpose(2, 3), groups=count)
    return planes.reshape(*image.shape[:2], *planes.shape[2:])


def _blur_by_products(image: Tensor) -> Tensor:
    """The same, transposed. A GPU's convolutions may round to TF32, which is too coarse for variances."""
    height, width = image.shape[-2:]
    across = image.contiguous() @ _band(width, image.device)
    return across.transpose(-1, -2).contiguous() @ _band(height, image.device)


@functools.lru_cache(maxsize=8)
def _band(length: int, device: torch.device) -> Tensor:
    taps = len(SSIM_WINDOW)
    band = torch.zeros(length, length - taps + 1)
    for offset, weight in enumerate(SSIM_WINDOW):
        band.diagonal(-offset).fill_(float(weight))
    return band.to(device)
