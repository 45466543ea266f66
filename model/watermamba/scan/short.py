"""The scan of a bounded network as two matrix products, which is the fewest operators that ONNX can have.

With E[t] the product of the decays up to step t, the state is h[t] = E[t] x the sum of drive[s] / E[s] up
to t. Both the logarithm of E and that sum are products with a matrix that says which pixel comes before
which. E fits in float32 only because the steps are few, and none is above LARGEST_STEP.
"""

import math

import torch
from torch import Tensor

from watermamba.scan import chunked
from watermamba.scan.directions import visiting_order

LARGEST_STEP = math.log(math.expm1(2))
"""Softplus makes this 2. A bounded network's rates are under 1, so no step decays by more than exp(-2)."""
LONGEST = 64
"""Over so many steps E spans exp(-64) to exp(64). A longer scan is left to `chunked`."""


def scan(u: Tensor, step: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    batch, height, width, directions, features = map(int, step.shape)
    length = height * width
    if length > LONGEST:
        return chunked.scan(u, step, a, b, c)
    turns = visiting_order(height, width, directions).argsort().numpy()  # NumPy's become ONNX constants.
    before = torch.from_numpy(turns[:, :, None] >= turns[:, None]).to(u)

    # These all broadcast to (B, K, H x W, D).
    step, b, c = (x.reshape(batch, length, directions, -1).transpose(1, 2) for x in (step, b, c))
    delta = (step.exp() + 1).log()  # ONNX Runtime does not vectorise its own Softplus.
    push = delta * u.reshape(batch, 1, length, features)
    outputs = []
    for rate, b_n, c_n in zip(*(x.split(1, dim=-1) for x in (a[:, None], b, c)), strict=True):
        # Taking half of the whole decay from each E centres them on 1, and cancels out.
        decayed = ((before - 0.5) @ (delta * rate[..., 0])).exp()
        outputs.append((before @ (push * b_n / decayed)) * decayed * c_n)
    return sum(outputs[1:], outputs[0]).sum(1).reshape(batch, height, width, features)
