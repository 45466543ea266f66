import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from watermamba_ros.feed.timeline import Timeline

START = 1.7e9
TRUE = np.arange(200) / 20
JITTER = np.random.default_rng(0).uniform(0, 0.03, len(TRUE))


def place(stamps, clocks):
    timeline = Timeline()
    return np.array([timeline.place(*times) for times in zip(stamps, clocks, strict=True)])


@pytest.mark.parametrize(
    "clock",
    [
        TRUE + JITTER,
        TRUE + 86400,
        np.where((TRUE > 0.2) & (TRUE < 1.5), 1.5 + TRUE / 500, TRUE),
        np.where(TRUE > 3, TRUE - 3600, TRUE),
        TRUE * 0,
    ],
    ids=["jitter", "another clock", "a hold-up and a burst", "the clock is set back", "no clock"],
)
def test_sound_stamps_are_kept_exactly(clock):
    assert np.array_equal(place(START + TRUE, START + clock), START + TRUE)


@pytest.mark.parametrize(
    "stamps",
    [
        TRUE * 0,
        TRUE * 0 + 5,
        TRUE / 1000,
        TRUE / 3,
        TRUE * 2,
        TRUE * 1000,
        -TRUE,
        TRUE // 1,
        TRUE // 0.2 * 0.2,
    ],
    ids=["zero", "frozen", "in ms", "slow", "fast", "far too fast", "backwards", "whole seconds", "coarse"],
)
def test_other_stamps_give_way_to_the_clock(stamps):
    times = place(stamps, START + TRUE)
    assert np.abs(times - times[0] - TRUE).max() < 0.3
    assert np.allclose(np.diff(times)[10:], 0.05, atol=1e-4)


@pytest.mark.parametrize("jump", [-7, 3600])
def test_one_jump_of_the_stamps_leaves_no_trace(jump):
    times = place(START + TRUE + jump * (TRUE > 5), START + TRUE + JITTER)
    assert np.abs(times - START - TRUE).max() < 0.03
    assert np.allclose(np.diff(times)[102:], 0.05, atol=1e-4)


@given(st.lists(st.tuples(st.integers(0, 5000), st.integers(0, 5000)), min_size=2, max_size=90))
def test_time_always_advances(milliseconds):
    assert np.all(np.diff(place(*(np.array(milliseconds).T / 1000))) > 0)
