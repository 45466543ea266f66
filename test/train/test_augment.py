import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from watermamba_train.augment import augment
from watermamba_train.dice import Dice
from watermamba_train.recipe import Augment

PAIRS = torch.randint(256, (8, 6, 16, 16), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def run(pairs=PAIRS, size=16, **strengths):
    return augment(pairs, size, Augment(**strengths), Dice(len(pairs), torch.Generator().manual_seed(0)))


@pytest.mark.parametrize(
    ("strengths", "expected"),
    [
        ({}, PAIRS),
        ({"crop": 0.5, "crop_share": 0, "gain": 1, "veil": 1, "colour_share": 0}, PAIRS),
        ({"flip_x": 1}, PAIRS.flip(3)),
        ({"flip_y": 1}, PAIRS.flip(2)),
        ({"transpose": 1}, PAIRS.transpose(2, 3)),
        ({"identity": 1, "gain": 1}, PAIRS[:, [3, 4, 5, 3, 4, 5]]),
    ],
)
def test_exact_cases(strengths, expected):
    torch.testing.assert_close(torch.cat(run(**strengths), dim=1), expected / 255)


@given(st.floats(0, 0.9), st.floats(0, 1), st.integers(16, 40))
def test_input_and_reference_move_together(crop, share, size):
    twins = PAIRS[:, :3].repeat(1, 2, 1, 1)
    raw, reference = run(twins, size, crop=crop, flip_x=share, flip_y=share, transpose=share)
    assert raw.shape == (8, 3, size, size)
    torch.testing.assert_close(raw, reference)


def test_crops_differ_and_keep_to_their_limit():
    ramp = (torch.arange(16, dtype=torch.uint8) * 17).expand(64, 6, 16, 16)
    reference = run(ramp, crop=0.5)[1]
    spans = reference.amax((1, 2, 3)) - reference.amin((1, 2, 3))
    assert 0.45 < spans.min() < 0.6 and spans.max() > 0.9


@pytest.mark.parametrize("strength", ["gain", "veil"])
def test_colour_changes_each_input_channel_and_no_reference(strength):
    raw, reference = run(torch.full_like(PAIRS, 51), **{strength: 0.5})
    assert len(raw[:, :, 0, 0].unique()) == 24
    torch.testing.assert_close(reference, torch.full_like(reference, 0.2))


def test_a_lost_channel_is_red_or_blue_and_spares_the_rest():
    pairs = PAIRS.repeat(4, 1, 1, 1)
    raw, reference = run(pairs, lost_channel=1)
    changed = (raw - pairs[:, :3] / 255).abs().amax((2, 3)) > 1e-5
    assert {tuple(row) for row in changed.tolist()} == {(True, False, False), (False, False, True)}
    assert raw.std((2, 3))[changed].mean() < 0.5 * raw.std((2, 3))[~changed].mean()
    torch.testing.assert_close(reference, pairs[:, 3:] / 255)


def test_shade_darkens_the_corners_of_input_and_reference_alike():
    raw, reference = run(torch.full_like(PAIRS, 255), shade=1)
    torch.testing.assert_close(raw, reference)
    assert raw[..., ::15, ::15].mean() < 0.3 and raw[..., 8, 8].mean() > 0.8
