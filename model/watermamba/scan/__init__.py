"""The selective scan: one signature, several implementations.

    y = scan(u, step, a, b, c)

    u     (B, H, W, D)     the input
    step  (B, H, W, K, D)  the step size, before softplus
    a     (K, D, N)        the decay rates, negative
    b, c  (B, H, W, K, N)  what enters and leaves the state
    y     (B, H, W, D)     float32, summed over the K directions

Along each direction, from h = 0 and with delta = softplus(step):

    h = exp(delta a) h + delta b u        y = c . h

K is 2 or 4. Direction 0 reads the rows from top left to bottom right, and 2 the columns from top right
to bottom left. Directions 1 and 3 are their reverses.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from torch import Tensor

from watermamba.backends.candidates import release
from watermamba.errors import BackendError

Scan = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]

MODULES = {
    "reference": "reference",
    "numba": "cpu",
    "chunked": "chunked",
    "triton": "gpu",
    "mamba-ssm": "mamba",
}
REQUIRES = {"triton": "triton", "mamba-ssm": "selective_scan_cuda"}
OLDEST_TRITON = (3, 4)
"""Earlier ones cannot compile the kernels."""


def load(name: str) -> Scan:
    """The scan of that name. The optional ones are named after the package to install."""
    try:
        return import_module(f"{__name__}.{MODULES[name]}").scan
    except ImportError as error:
        raise BackendError(f"the {name} scan is not available ({error}): pip install {name}") from error


@cache
def available(device: str) -> tuple[str, ...]:
    """The names of the installed scans for "cpu" or "cuda", the fastest first."""
    names = ("triton", "mamba-ssm", "chunked") if device == "cuda" else ("numba", "chunked")
    return tuple(filter(_installed, names))


def _installed(name: str) -> bool:
    if name in REQUIRES and not find_spec(REQUIRES[name]):
        return False
    return name != "triton" or release(import_module(name).__version__) >= OLDEST_TRITON


def best_scan(u: Tensor, step: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """The fastest installed scan for the device that the tensors are on."""
    return load(available(u.device.type)[0])(u, step, a, b, c)
