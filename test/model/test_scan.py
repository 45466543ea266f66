import math
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from watermamba import scan
from watermamba.errors import BackendError
from watermamba.scan import short

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
needs_mamba = pytest.mark.skipif(not find_spec("selective_scan_cuda"), reason="needs mamba-ssm")
SCANS = [
    ("numba", "cpu"),
    ("chunked", "cpu"),
    *([("triton", "cpu")] if INTERPRETED else []),
    pytest.param("triton", "cuda", marks=pytest.mark.cuda),
    pytest.param("chunked", "cuda", marks=pytest.mark.cuda),
    pytest.param("mamba-ssm", "cuda", marks=[pytest.mark.cuda, needs_mamba]),
]


def random_inputs(batch, height, width, directions, features, state):
    """Steps are small enough for a state to outlast many chunks; b and c are slices, as the network's are."""
    torch.manual_seed(0)
    pixels = (batch, height, width)
    b, c, _ = torch.randn(*pixels, 3, directions, state).unbind(3)
    step = 2 * torch.randn(*pixels, directions, features) - 3
    return [torch.randn(*pixels, features), step, -torch.rand(directions, features, state), b, c]


def results(name, device, inputs):
    """The output without gradients and with them, and then every gradient."""
    inputs = [x.to(device).detach() for x in inputs]
    plain = scan.load(name)(*inputs)
    y = scan.load(name)(*(x.requires_grad_() for x in inputs))
    dy = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).to(device)
    gradients = torch.autograd.grad(y, inputs, dy, materialize_grads=True)
    return [x.detach().cpu() for x in (plain, y, *gradients)]


def assert_agrees(name, device, inputs, reference="reference", tolerance=1e-4):
    for ours, expected in zip(results(name, device, inputs), results(reference, "cpu", inputs), strict=True):
        torch.testing.assert_close(
            ours, expected, rtol=0, atol=1e-6 + tolerance * expected.abs().max().item()
        )


@pytest.mark.parametrize(("name", "device"), SCANS)
@pytest.mark.parametrize(
    "shape", [(1, 1, 1, 4, 1, 2), (1, 5, 7, 4, 5, 3), (2, 1, 37, 2, 20, 2), (1, 3, 67, 2, 3, 1)]
)
def test_values_and_gradients_match_the_reference(name, device, shape):
    assert_agrees(name, device, random_inputs(*shape))


@pytest.mark.parametrize("name", ["numba", "chunked"])
@given(
    shape=st.tuples(
        *(st.integers(1, n) for n in (2, 9, 9)), st.sampled_from([2, 4]), *[st.integers(1, 19)] * 2
    )
)
def test_any_shape_matches_the_reference(name, shape):
    assert_agrees(name, "cpu", random_inputs(*shape))


@given(
    shape=st.tuples(
        *(st.integers(1, n) for n in (2, 9, 9)), st.sampled_from([2, 4]), *[st.integers(1, 4)] * 2
    )
)
def test_the_short_scan_matches_the_reference_within_its_bound(shape):
    u, step, a, b, c = random_inputs(*shape)
    inputs = u, step.clamp(max=short.LARGEST_STEP), a, b, c
    torch.testing.assert_close(short.scan(*inputs), scan.load("reference")(*inputs), rtol=1e-4, atol=1e-4)


def test_the_short_scan_holds_the_fastest_decay_over_its_whole_length():
    u, step, a, b, c = random_inputs(1, 1, short.LONGEST, 2, 3, 1)
    inputs = 1000 * u, torch.full_like(step, short.LARGEST_STEP), -torch.ones_like(a), 1000 * b, c / 1e6
    torch.testing.assert_close(short.scan(*inputs), scan.load("reference")(*inputs), rtol=1e-4, atol=1e-3)


def test_threads_do_not_change_the_numba_scan():
    assert_agrees("numba", "cpu", random_inputs(2, 16, 16, 4, 32, 8))


@pytest.mark.cuda
@pytest.mark.parametrize("shape", [(1, 256, 256, 4, 48, 16), (3, 61, 47, 4, 100, 16), (2, 1, 24, 2, 512, 16)])
def test_triton_at_full_size(shape):
    assert_agrees("triton", "cuda", random_inputs(*shape), reference="numba", tolerance=1e-3)


@pytest.mark.cuda
def test_triton_takes_bfloat16_and_keeps_float32_state():
    u, step, a, b, c = random_inputs(1, 33, 31, 4, 48, 16)
    inputs = [u.bfloat16(), step.bfloat16(), a, b.bfloat16(), c.bfloat16()]
    assert_agrees("triton", "cuda", inputs, reference="numba", tolerance=1e-2)


def test_the_reference_decays_an_impulse_as_equation_3_says():
    u = torch.tensor([0.0, 1, 0, 0]).reshape(1, 1, 4, 1)
    ones = torch.ones(1, 1, 4, 2, 1)
    a = torch.tensor([-1.0, -2]).reshape(2, 1, 1)
    y = scan.load("reference")(u, 0 * ones, a, ones, ones)  # softplus(0) is ln 2
    torch.testing.assert_close(y.flatten(), math.log(2) * torch.tensor([1 / 4, 2, 1 / 2, 1 / 4]))


@pytest.mark.parametrize(
    ("direction", "visits"),
    [
        (0, [[1, 2, 3], [4, 5, 6]]),
        (1, [[6, 5, 4], [3, 2, 1]]),
        (2, [[5, 3, 1], [6, 4, 2]]),
        (3, [[2, 4, 6], [1, 3, 5]]),
    ],
)
def test_each_direction_visits_the_pixels_in_its_order(direction, visits):
    ones = torch.ones(1, 2, 3, 4, 1)
    c = ones * (torch.arange(4) == direction)[:, None]
    counts = scan.load("reference")(ones[..., 0, :], 0 * ones, torch.zeros(4, 1, 1), ones, c) / math.log(2)
    assert counts.reshape(2, 3).round().tolist() == visits


@pytest.mark.skipif(find_spec("selective_scan_cuda") is not None, reason="mamba-ssm is installed")
def test_a_missing_scan_says_what_to_install():
    with pytest.raises(BackendError, match="pip install mamba-ssm"):
        scan.load("mamba-ssm")


@pytest.mark.skipif(not find_spec("triton") or INTERPRETED, reason="needs Triton")
def test_the_triton_kernels_pass_in_the_interpreter():
    """Triton chooses between compiler and interpreter when it is imported, so this takes a new process."""
    files = [__file__, __file__.replace("test_scan", "test_paint")]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "triton-cpu", *files]
    run = subprocess.run(command, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
