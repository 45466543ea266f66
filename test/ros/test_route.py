"""Which publisher a frame takes, with stand-ins that make write(2) calls as a clogged Fast DDS does."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from waiting import until

from watermamba_ros import route
from watermamba_ros.ports import THREAD
from watermamba_ros.route import CLOG, CLOGGED_FRAMES, Route

pytestmark = pytest.mark.skipif(not THREAD.exists(), reason="no I/O accounting")


def write(times, size=32):
    with Path(os.devnull).open("wb", buffering=0) as sink:
        for _ in range(times):
            sink.write(bytes(size))


def write_elsewhere(times, size=32):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write, times, size)


class Publisher:
    def __init__(self, subscribers, writes=0):
        self.subscribers, self.writes = subscribers, writes
        self.sent, self.looks, self.closed = [], 0, False

    def publish(self, message):
        self.sent.append(message)
        write(self.writes)

    def get_subscription_count(self):
        self.looks += 1
        return self.subscribers


class Topic:
    """Three subscribers. Each detour starts without having discovered any."""

    def __init__(self):
        self.direct, self.detours, self.error = Publisher(3), [], None
        self.route = Route(self.direct, self._fresh)

    @contextmanager
    def _fresh(self):
        self.detours.append(detour := Publisher(0))
        if self.error:
            raise self.error
        yield detour
        detour.closed = True

    def send(self):
        """The publisher that the frame took."""
        self.finding = self.route.publish(message := object())
        [taken] = (each for each in [self.direct, *self.detours] if message in each.sent)
        return taken

    def clog(self, publisher):
        count, publisher.writes = len(self.detours), CLOG
        for _ in range(CLOGGED_FRAMES):
            assert self.send() is publisher
        until(lambda: len(self.detours) > count)
        return self.detours[-1]

    def discover(self, detour, subscribers):
        detour.subscribers, looks = subscribers, detour.looks
        until(lambda: detour.looks > looks + 1)


@pytest.fixture
def topic(monkeypatch):
    monkeypatch.setattr(route, "LOOK_PERIOD", 0.001)
    monkeypatch.setattr(route, "SETTLE", 600)
    topic = Topic()
    yield topic
    topic.route.close()
    assert topic.error or all(detour.closed for detour in topic.detours)


@pytest.mark.parametrize("writes", [[0] * 5, [CLOG - 1] * 5, [CLOG, 0] * 3])
def test_healthy_small_or_singly_clogged_frames_take_no_detour(topic, writes):
    for topic.direct.writes in writes:
        assert topic.send() is topic.direct
        assert topic.finding is None
    topic.route.close()
    assert not topic.detours


@pytest.mark.parametrize("size", [8, 150, 4096])
def test_other_writing_is_no_clog(topic, size):
    for _ in range(5):
        write_elsewhere(5 * CLOG, size)
        topic.send()
    topic.route.close()
    assert not topic.detours


@pytest.mark.parametrize("settle", [0, 600])
def test_a_clog_that_may_be_another_topics_waits_for_discovery_to_settle(topic, monkeypatch, settle):
    monkeypatch.setattr(route, "SETTLE", settle)
    for _ in range(CLOGGED_FRAMES):
        write_elsewhere(CLOG)
        topic.send()
    until(lambda: topic.detours)
    topic.discover(topic.detours[0], 2)
    for _ in range(CLOGGED_FRAMES + 2):
        write_elsewhere(CLOG)
        assert topic.send() is (topic.direct if settle else topic.detours[0])


def test_frames_go_around_once_all_others_are_discovered_and_return_with_the_last(topic):
    detour = topic.clog(topic.direct)
    topic.discover(detour, 1)
    assert topic.send() is topic.direct
    topic.discover(detour, 2)
    assert [topic.send(), topic.send()] == [detour, detour]
    assert "go around it" in topic.finding.text
    topic.direct.writes = 0
    topic.discover(detour, 3)
    assert (topic.send(), topic.finding) == (topic.direct, None)
    until(lambda: detour.closed)


@pytest.mark.parametrize(("resends", "waits"), [(0, 1), (3, 4), (100, route.RESEND_LOOKS)])
def test_the_first_frame_to_go_around_waits_for_resending_to_end(topic, monkeypatch, resends, waits):
    detour, slept = topic.clog(topic.direct), []
    topic.discover(detour, 2)

    def sleep(seconds):
        assert not detour.sent
        write_elsewhere(len(slept) < resends)
        slept.append(seconds)

    monkeypatch.setattr(route, "time", SimpleNamespace(sleep=sleep, monotonic=time.monotonic))
    assert [topic.send(), topic.send()] == [detour, detour]
    assert len(slept) == waits


def test_a_detour_ends_with_the_lease_even_if_frames_have_stopped(topic):
    detour = topic.clog(topic.direct)
    topic.direct.subscribers = detour.subscribers = 2
    until(lambda: detour.closed)
    assert topic.send() is topic.direct


def test_several_silent_subscribers_are_left_out_once_discovery_has_settled(topic, monkeypatch):
    monkeypatch.setattr(route, "SETTLE", 0)
    detour = topic.clog(topic.direct)
    topic.discover(detour, 1)
    assert topic.send() is detour


def test_nobody_is_left_out_if_the_culprit_resumes_during_discovery(topic):
    detour = topic.clog(topic.direct)
    topic.direct.writes = 0
    topic.send()
    topic.discover(detour, 2)
    assert topic.send() is topic.direct


def test_a_detour_that_clogs_is_replaced(topic):
    first = topic.clog(topic.direct)
    topic.discover(first, 2)
    assert topic.send() is first
    second = topic.clog(first)
    assert first.closed
    assert not second.closed


def test_a_clog_that_no_detour_cures_is_tried_once(topic):
    detour = topic.clog(topic.direct)
    detour.subscribers = 3
    until(lambda: topic.send() is topic.direct and detour.closed)
    assert [topic.send() for _ in range(5)] == [topic.direct] * 5
    topic.route.close()
    assert topic.detours == [detour]


def test_a_detour_that_cannot_open_is_reported_while_the_clog_lasts(topic):
    topic.error = RuntimeError("no room")
    topic.clog(topic.direct)
    until(lambda: topic.send() is topic.direct and topic.finding)
    assert topic.finding.text.endswith("cannot go around it: no room")
    topic.direct.writes = 0
    assert (topic.send(), topic.finding) == (topic.direct, None)
