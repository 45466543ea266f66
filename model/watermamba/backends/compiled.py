"""The network through torch.compile, which merges the many small operators between the scans."""

from collections.abc import Callable
from importlib import import_module
from itertools import product
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from watermamba.backends.agreement import probe_image
from watermamba.net.blocks import Conv
from watermamba.net.network import WaterMamba


class Taps(nn.Module):
    """A depth-wise convolution as a sum of shifted maps, which the compiler can merge with what follows."""

    def __init__(self, conv: Conv) -> None:
        super().__init__()
        self.weight = nn.Parameter(conv.weight[:, 0].permute(1, 2, 0).contiguous(), requires_grad=False)
        self.bias = cast(Tensor, conv.bias)

    def forward(self, x: Tensor) -> Tensor:
        side, (height, width) = len(self.weight), x.shape[1:3]
        padded = F.pad(x, (0, 0) + (side // 2,) * 4)
        taps = (
            padded[:, i : i + height, j : j + width] * self.weight[i, j]
            for i, j in product(range(side), repeat=2)
        )
        return sum(taps, self.bias).to(x.dtype)


class _Half(nn.Module):
    def __init__(self, net: WaterMamba) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor) -> Tensor:
        with torch.autocast(image.device.type, torch.float16):
            return self.net(image)


def compiled(net: WaterMamba) -> Callable[[Tensor], Tensor]:
    """Takes the network over, for inference on one image. Matrix products are in float16."""
    for parent in list(net.modules()):
        for name, child in parent.named_children():
            if isinstance(child, Conv) and child.groups > 1:
                setattr(parent, name, Taps(child))
    function = torch.compile(_Half(net), fullgraph=True, dynamic=False)
    example = torch.from_numpy(probe_image(net.config)).to(next(net.parameters()).device)
    # Freezing makes constants of the weights, and so of whatever is worked out from them alone.
    with torch.no_grad(), import_module("torch._inductor.config").patch(freezing=True):
        function(example)
    return function
