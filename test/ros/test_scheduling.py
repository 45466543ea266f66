"""Which frames are worked on: stereo pairing, the JPEG rate cap and the worker's queue."""

import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from watermamba_ros.feed.pairing import MAX_WAITING, Pairing
from watermamba_ros.rate_cap import RateCap
from watermamba_ros.worker import Worker


def pair_up(arrivals, tolerance=0.005):
    """The pairs, as indices into the (eye, stamp) arrivals, and the eye of each dropped frame."""
    drops = []
    pairing = Pairing(drops.append)
    pairs = [pairing.add(eye, stamp, index, tolerance) for index, (eye, stamp) in enumerate(arrivals)]
    pairing.clear()
    return [pair for pair in pairs if pair], drops


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 6)), max_size=60))
def test_every_frame_is_paired_once_or_counted_as_dropped(arrivals):
    pairs, drops = pair_up(arrivals)
    assert 2 * len(pairs) + len(drops) == len(arrivals)
    for left, right in pairs:
        assert (arrivals[left], arrivals[right]) == ((0, arrivals[left][1]), (1, arrivals[left][1]))
    for eye in zip(*pairs, strict=True):
        assert list(eye) == sorted(set(eye))


def test_one_eye_may_run_ahead_or_lose_a_frame():
    assert pair_up([(0, 1), (0, 2), (0, 3), (1, 1.004), (1, 3)]) == ([(0, 3), (2, 4)], [0])


def test_zero_stamps_and_a_looping_bag_keep_pairing():
    assert pair_up([(0, 0), (1, 0), (1, 0), (0, 0)]) == ([(0, 1), (3, 2)], [])
    assert pair_up([(0, 9), (0, 1), (1, 1)]) == ([(1, 2)], [0])


def test_a_dead_eye_does_not_pile_up_frames():
    drops = []
    pairing = Pairing(drops.append)
    for stamp in range(100):
        pairing.add(0, stamp, None, 0.005)
    assert len(drops) == 100 - MAX_WAITING


@pytest.mark.parametrize(
    ("camera", "cap", "expected"), [(30, 10, 10), (30, 30, 30), (30, 20, 20), (30, 0, 30)]
)
def test_rate_cap_with_jitter(camera, cap, expected):
    times = np.arange(10 * camera) / camera + np.random.default_rng(0).uniform(0, 0.004, 10 * camera)
    limiter = RateCap()
    assert sum(limiter.admit(now, cap) for now in times) == pytest.approx(10 * expected, abs=2)


def test_rate_cap_saves_nothing_up_in_a_pause():
    limiter = RateCap()
    assert [limiter.admit(now, 1) for now in (0, 100, 100.1, 100.2)] == [True, True, False, False]


def test_a_fast_camera_gives_only_its_newest_frame_and_cannot_starve_a_slow_one():
    worker, done = Worker(), []
    started, release, finished = threading.Event(), threading.Event(), threading.Event()
    worker.submit("fast", lambda: (started.set(), release.wait()))
    assert started.wait(10)
    jobs = [("fast", 1), ("slow", 1), ("fast", 2), ("fast", 3)]
    replaced = [worker.submit(job[0], lambda job=job: done.append(job)) for job in jobs]
    worker.submit("end", finished.set)
    release.set()
    assert finished.wait(10)
    worker.stop()
    assert replaced == [False, False, True, True]
    assert done == [("fast", 3), ("slow", 1)]


def test_a_crashed_job_is_reported():
    worker, started = Worker(), threading.Event()
    worker.submit("camera", lambda: (started.set(), 1 / 0))
    assert started.wait(10)
    worker.stop()
    assert "ZeroDivisionError" in worker.fatal
