"""When the model is rebuilt and when it gives up. test_node_faults.py shows the same from outside."""

import time

import numpy as np
import pytest

from watermamba.errors import FrameError, InferenceError
from watermamba_ros import model as module
from watermamba_ros.feed.feed import Feed
from watermamba_ros.model import FAILURES_BEFORE_REBUILD, MAX_REBUILDS, Model
from watermamba_ros.settings import Settings


class Echo:
    """An enhancer, and its stream, that inverts a frame or raises `error`."""

    backend = "echo"
    error = None

    def __init__(self, *args, **options):
        pass

    def stream(self, **settings):
        return self

    def __call__(self, frame, stamp):
        if self.error:
            raise self.error
        return 255 - frame


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(module, "Enhancer", Echo)
    return Model(Settings(), print)


def enhance(model, error=None):
    Echo.error = error
    deadline = time.monotonic() + 10
    while model.notices() and time.monotonic() < deadline:
        time.sleep(0.001)
    feed = Feed(["camera"], None, Settings(), print)
    [moment] = feed.receive("camera", np.zeros((1, 1), np.uint8), 0.0)
    return model.enhance(feed, moment)[0].enhanced.item()


def fail(model, times, error=InferenceError):
    for _ in range(times):
        with pytest.raises(error):
            enhance(model, error("not finite"))


def test_it_gives_up_only_when_rebuilding_does_not_help(model):
    fail(model, FAILURES_BEFORE_REBUILD * (MAX_REBUILDS + 1) - 1)
    assert enhance(model) == 255
    fail(model, FAILURES_BEFORE_REBUILD * (MAX_REBUILDS + 1) - 1)
    assert model.fatal is None
    fail(model, 1)
    assert "still fails" in model.fatal


def test_bad_frames_are_not_the_models_fault(model):
    fail(model, 100, FrameError)
    assert model.fatal is None
    assert enhance(model) == 255
