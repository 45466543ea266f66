"""The SCOSS block and its modules: section 3.3 of the paper, equations 7 to 19.

Shape letters: B batch, C channels, H height, W width, K scan directions, D scanned features,
N state size, R the step size's rank. Blocks take and give (B, H, W, C).
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from watermamba.config import Config
from watermamba.scan import Scan, best_scan
from watermamba.scan.short import LARGEST_STEP


def unshuffle(x: Tensor, factor: int) -> Tensor:
    """(B, H, W, C) to (B, H / factor, W / factor, C x factor x factor)."""
    _, height, width, channels = x.shape
    x = x.reshape(-1, factor, width // factor, factor * channels).transpose(1, 2)
    return x.reshape(-1, height // factor, width // factor, factor * factor * channels)


def shuffle(x: Tensor, factor: int) -> Tensor:
    """The inverse of `unshuffle`."""
    _, height, width, channels = x.shape
    x = x.reshape(-1, width, factor, channels // factor).transpose(1, 2)
    return x.reshape(-1, height * factor, width * factor, channels // factor**2)


class Conv(nn.Conv2d):
    """A convolution of (B, H, W, C) that keeps H and W."""

    def __init__(self, inputs: int, outputs: int, kernel: int, groups: int = 1, bias: bool = True) -> None:
        super().__init__(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Scale(nn.Module):
    """A 1 x 1 depth-wise convolution, which is a gain and an offset for each channel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weight + self.bias


def depthwise(width: int, kernel: int) -> nn.Module:
    return Scale(width) if kernel == 1 else Conv(width, width, kernel, groups=width)


class SSM(nn.Module):
    """Equations 3 to 6 along K directions, each with its own parameters, summed. (B, H, W, D) in and out."""

    diagonal: Tensor

    def __init__(self, features: int, directions: int, rank: int, config: Config) -> None:
        super().__init__()
        state, self.bounded = config.state, config.bounded
        self.scan: Scan = best_scan
        self.directions = directions
        self.sections = [directions * state, directions * state, directions * rank]
        self.select = nn.Linear(features, sum(self.sections), bias=False)
        self.step_weight = nn.Parameter(torch.empty(directions, features, rank).uniform_(-1, 1) / rank**0.5)
        step = torch.empty(directions * features).uniform_(math.log(1e-3), math.log(1e-1)).exp()
        self.step_bias = nn.Parameter(step.expm1().log())  # softplus gives `step` back
        self.log_decay = nn.Parameter(torch.arange(1.0, state + 1).log().repeat(directions, features, 1))
        self.skip = nn.Parameter(torch.ones(features))
        self.register_buffer("diagonal", torch.eye(directions)[:, None, :, None], persistent=False)

    def forward(self, u: Tensor) -> Tensor:
        b, c, low_rank = self.select(u.flatten(0, 2)).split(self.sections, dim=1)
        # One block-diagonal product does the K projections from R to D.
        weight = (self.step_weight[:, :, None] * self.diagonal).reshape(-1, self.sections[2])
        step = F.linear(low_rank, weight, self.step_bias)
        rates = self.log_decay.exp()
        if self.bounded:
            step, rates = step.clamp(max=LARGEST_STEP), self.log_decay.sigmoid()
        step, b, c = (x.reshape(*u.shape[:3], self.directions, -1) for x in (step, b, c))
        return self.scan(u, step, -rates, b, c) + self.skip * u


class SOSS(nn.Module):
    """The spatial omnidirectional selective scan."""

    def __init__(self, width: int, config: Config) -> None:
        super().__init__()
        inner = config.expansion * width
        self.expand = nn.Linear(width, inner, bias=False)
        self.conv = depthwise(inner, 3)
        self.ssm = SSM(inner, 4, math.ceil(width / 16), config)
        self.norm = nn.LayerNorm(inner)
        self.gate = nn.Linear(width, inner, bias=False)
        self.project = nn.Linear(inner, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x1 = self.norm(self.ssm(F.silu(self.conv(self.expand(x)))))  # (7)
        x2 = F.silu(self.gate(x))  # (8)
        return self.project(x1 * x2) + x  # (9)


class ChannelScan(nn.Module):
    """CFSSM + CBSSM: a Mamba block that steps along the channels, both ways. (B, 2, side, C) in and out.

    A step's features are one channel's pooled column or row; the two are scanned apart.
    """

    def __init__(self, side: int, config: Config) -> None:
        super().__init__()
        inner = config.expansion * side
        self.expand = nn.Linear(side, inner, bias=False)
        self.ssm = SSM(inner, 2, math.ceil(side / 16), config)
        self.project = nn.Linear(inner, side, bias=False)

    def forward(self, y: Tensor) -> Tensor:
        _, _, side, width = y.shape
        steps = y.transpose(2, 3).reshape(-1, 1, width, side)
        scanned = self.ssm(F.silu(self.expand(steps)))
        with torch.autocast(
            y.device.type, enabled=False
        ):  # cubic in y and not normalised: too large for float16
            scanned = self.project(scanned)
        return scanned.reshape(-1, 2, width, side).transpose(2, 3)


class CCOSS(nn.Module):
    """The channel coordinate omnidirectional selective scan, for a map of side x side."""

    def __init__(self, width: int, side: int, config: Config) -> None:
        super().__init__()
        self.mix = nn.Linear(width, width, bias=False)
        self.norm = nn.BatchNorm1d(width)
        self.channel_scan = ChannelScan(side, config)
        self.conv = depthwise(width, 1)

    def forward(self, y: Tensor) -> Tensor:
        pooled = torch.stack([y.mean(2), y.mean(1)], dim=1)  # (10)
        y1 = F.relu(self.norm(self.mix(pooled.flatten(0, 2)))).reshape(pooled.shape)  # (11)
        y2 = torch.sigmoid(self.channel_scan(y1) * F.silu(y1))  # (13), (14)
        rows, columns = y2.split(1, dim=1)  # (12)
        return rows.transpose(1, 2) * columns * y * self.conv(y).softmax(-1) + y  # (15)


class MSFFN(nn.Module):
    """The multi-scale feed-forward network, without its residual."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, width, bias=False),
                depthwise(width, kernel),
                nn.ReLU(),
                nn.Linear(width, width, bias=False),
                depthwise(width, kernel),
            )
            for kernel in (1, 3, 5)  # (16), (17), (18)
        )
        self.merge = nn.Linear(3 * width, width, bias=False)

    def forward(self, z: Tensor) -> Tensor:
        z = self.norm(z)
        return self.merge(torch.cat([branch(z) for branch in self.branches], dim=-1))


class SCOSS(nn.Module):
    """Equation 19. A module that the config switches off is left out."""

    def __init__(self, width: int, side: int, config: Config) -> None:
        super().__init__()
        self.soss = SOSS(width, config) if config.soss else nn.Identity()
        self.ccoss = CCOSS(width, side, config) if config.ccoss else nn.Identity()
        self.msffn = MSFFN(width) if config.msffn else None

    def forward(self, x: Tensor) -> Tensor:
        z = self.ccoss(self.soss(x)) + x
        return z if self.msffn is None else self.msffn(z) + z


class Residual(nn.Module):
    """The plain residual block of the paper's baseline."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(Conv(width, width, 3), nn.ReLU(), Conv(width, width, 3))

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + x
