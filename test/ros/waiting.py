"""Waits for a condition. It needs no rclpy."""

import time

PATIENCE = 30.0  # Only a failing test waits this long.


def until(condition, meanwhile=lambda: None, timeout=PATIENCE, period=0.03):
    """The first true value of `condition()`, doing `meanwhile()` between tries."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        meanwhile()
        time.sleep(period)
    return value
