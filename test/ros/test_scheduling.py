"""Which frames are worked on: the JPEG rate cap, the decoder's backlog and the worker's queue."""

import threading

import numpy as np
import pytest

from watermamba_ros.backlog import MAX_WAIT, Backlog
from watermamba_ros.rate_cap import RateCap
from watermamba_ros.worker import Worker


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


def test_the_backlog_keeps_every_packet_in_order_until_it_has_waited_too_long():
    backlog = Backlog()
    overdue = [backlog.add(number, number * MAX_WAIT / 4) for number in range(7)]
    assert overdue == [[], [], [], [], [], [0], [1]]
    assert (backlog.take(), backlog.take()) == ([2, 3, 4, 5, 6], [])


def test_a_fast_camera_gives_only_its_newest_frame_and_cannot_starve_a_slow_one():
    worker, done = Worker("test"), []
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
    worker, started = Worker("test"), threading.Event()
    worker.submit("camera", lambda: (started.set(), 1 / 0))
    assert started.wait(10)
    worker.stop()
    assert "ZeroDivisionError" in worker.fatal
