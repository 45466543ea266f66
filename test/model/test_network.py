from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from watermamba import scan
from watermamba.config import PRESETS, Config
from watermamba.net.blocks import CCOSS, MSFFN, SCOSS, SOSS, SSM, ChannelScan, shuffle, unshuffle
from watermamba.net.network import WaterMamba
from watermamba.net.painting import apply_grid

CONFIG = Config(state=4)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def scrambled(module):
    """No parameter keeps a 0 or a 1 that would hide a missing term."""
    for parameter in module.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return module.eval()


def only_direction(direction):
    def masked(u, step, a, b, c):
        return scan.best_scan(u, step, a, b, c * (torch.arange(len(a)) == direction)[:, None])

    return masked


def parameters(config):
    return sum(parameter.numel() for parameter in WaterMamba(config).parameters())


def test_the_presets_have_their_sizes():
    assert parameters(PRESETS["paper"]) == pytest.approx(3.69e6, rel=0.1)
    assert parameters(PRESETS["fast"]) == pytest.approx(0.2e6, rel=0.25)


@pytest.mark.parametrize(
    ("direction", "reached"),
    [
        (0, [[0, 0, 0], [0, 1, 1], [1, 1, 1]]),
        (1, [[1, 1, 1], [1, 1, 0], [0, 0, 0]]),
        (2, [[1, 0, 0], [1, 1, 0], [1, 1, 0]]),
        (3, [[0, 1, 1], [0, 1, 1], [0, 0, 1]]),
    ],
)
def test_each_spatial_direction_carries_the_centre_onwards_only(direction, reached):
    ssm = SSM(4, 4, 1, Config(state=4))
    ssm.scan = only_direction(direction)
    u = torch.randn(1, 3, 3, 4)
    nudged = u.clone()
    nudged[0, 1, 1] += 1
    assert (ssm(u) != ssm(nudged)).any(3)[0].int().tolist() == reached


@pytest.mark.parametrize(("direction", "reached"), [(0, [0, 0, 1, 1, 1]), (1, [1, 1, 1, 0, 0])])
def test_each_channel_direction_carries_a_channel_onwards_only(direction, reached):
    module = ChannelScan(6, CONFIG)
    module.ssm.scan = only_direction(direction)
    y = torch.randn(1, 2, 6, 5)
    nudged = y.clone()
    nudged[0, 0, :, 2] += 1
    assert (module(y) != module(nudged)).any(2)[0].int().tolist() == [reached, [0] * 5]


def test_a_direction_has_its_own_step_projection():
    ssm = SSM(4, 4, 3, Config(state=2))
    steps = []
    ssm.scan = lambda u, step, *_: steps.append(step) or u
    u = torch.randn(1, 2, 2, 4)
    ssm(u)
    low_rank = (u @ ssm.select.weight[-12:].T).unflatten(3, (4, 3))
    expected = torch.einsum("bhwkr,kdr->bhwkd", low_rank, ssm.step_weight) + ssm.step_bias.reshape(4, 4)
    torch.testing.assert_close(steps[0], expected)


def depthwise(x, module):
    """A depth-wise convolution of (B, H, W, C) with a module's parameters, whatever its kernel."""
    side = round((module.weight.numel() / x.shape[3]) ** 0.5)
    weight = module.weight.reshape(-1, 1, side, side)
    return F.conv2d(x.movedim(3, 1), weight, module.bias, padding="same", groups=x.shape[3]).movedim(1, 3)


def test_soss_is_equations_7_to_9():
    m, x = scrambled(SOSS(8, CONFIG)), torch.randn(2, 5, 6, 8)
    scanned = m.ssm(F.silu(depthwise(x @ m.expand.weight.T, m.conv)))
    x1 = F.layer_norm(scanned, [16], m.norm.weight, m.norm.bias)
    torch.testing.assert_close(m(x), (x1 * F.silu(x @ m.gate.weight.T)) @ m.project.weight.T + x)


def test_ccoss_is_equations_10_to_15():
    m, y = scrambled(CCOSS(8, 6, CONFIG)), torch.randn(2, 6, 6, 8)
    joined = torch.cat([y.mean(2), y.mean(1)], dim=1)
    y1 = F.relu(m.norm((joined @ m.mix.weight.T).transpose(1, 2))).transpose(1, 2)
    rows, columns = (
        torch.sigmoid(m.channel_scan(torch.stack([half, half], dim=1))[:, 0] * F.silu(half))
        for half in y1.split(6, dim=1)
    )
    attention = torch.einsum("bhc,bwc->bhwc", rows, columns)
    torch.testing.assert_close(m(y), attention * y * depthwise(y, m.conv).softmax(3) + y)


def test_msffn_is_equations_16_to_18():
    m, z = scrambled(MSFFN(8)), torch.randn(2, 7, 7, 8)
    normal = F.layer_norm(z, [8], m.norm.weight, m.norm.bias)
    branches = [
        depthwise(F.relu(depthwise(normal @ c1.weight.T, d1)) @ c2.weight.T, d2)
        for c1, d1, _, c2, d2 in m.branches
    ]
    assert [branch[1].weight.numel() // 8 for branch in m.branches] == [1, 9, 25]
    torch.testing.assert_close(m(z), torch.cat(branches, dim=3) @ m.merge.weight.T)


def test_scoss_is_equation_19():
    m, x = scrambled(SCOSS(8, 4, CONFIG)), torch.randn(2, 4, 4, 8)
    z = m.ccoss(m.soss(x)) + x
    torch.testing.assert_close(m(x), m.msffn(z) + z)


def test_unshuffle_gathers_each_square_and_shuffle_undoes_it():
    x = torch.randn(2, 4, 6, 3)
    assert torch.equal(unshuffle(x, 2)[1, 1, 2], x[1, 2:4, 4:6].flatten())
    assert torch.equal(shuffle(unshuffle(x, 2), 2), x)


SMALL = [replace(PRESETS["paper"], size=16), PRESETS["fast"]]


def test_untrained_the_residual_head_changes_nothing():
    image = torch.rand(2, 3, 16, 16)
    torch.testing.assert_close(WaterMamba(SMALL[0])(image), image)


def test_untrained_the_grid_head_stretches_each_channel():
    full = torch.rand(2, 3, 64, 64)
    faded = full * torch.tensor([0.5, 0.7, 0.8])[:, None, None] + torch.tensor([0, 0.2, 0.1])[:, None, None]
    torch.testing.assert_close(
        apply_grid(WaterMamba(Config("grid", 64, 8, (8, 8)))(faded), faded), full, atol=0.02, rtol=0
    )


@pytest.mark.parametrize("config", SMALL)
@pytest.mark.parametrize("switch", [{}, {"soss": False}, {"ccoss": False}, {"msffn": False}, {"plain": True}])
def test_every_parameter_of_every_ablation_is_used(config, switch):
    net = WaterMamba(replace(config, **switch))
    torch.nn.init.normal_(net.head.weight)
    net.enhance(torch.rand(2, 3, config.size, config.size)).square().mean().backward()
    assert [name for name, p in net.named_parameters() if p.grad is None or not p.grad.any()] == []
    assert (parameters(net.config) != parameters(config)) == bool(switch)


@pytest.mark.parametrize(
    "bad", [{"size": 100}, {"widths": []}, {"head": "pixels"}, {"state": 0}, {"patch": 2}]
)
def test_a_bad_config_is_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Config(**bad)
