import pytest

from watermamba_tools.live.verdicts import SoakRecord, Traffic, judge

SECONDS, RATE = 600, 5


def soak(delay=lambda at: 0.01, memory=lambda at: 500.0, peak=600.0, crash="", leaked=False, **counts):
    """The record of a camera whose frame sent at `at` seconds takes `delay(at)`, or is lost for None."""
    traffic = Traffic(**{"rejected": 1, **counts})
    for stamp in range(SECONDS * RATE):
        at = traffic.good.sent[stamp] = stamp / RATE
        if delay(at) is not None:
            traffic.good.arrive(stamp, at + delay(at))
    traffic.broken.sent[-1] = 1.0
    if leaked:
        traffic.broken.arrive(-1, 1.01)
    return SoakRecord({"camera": traffic}, 0, SECONDS, [memory(at) for at in range(SECONDS)], peak, 60, crash)


def failures(record):
    return {verdict.name for verdict in judge(record) if not verdict.passed}


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("no crash", {"crash": "the node exited with code -11"}),
        ("no stall", {"delay": lambda at: None if 300 < at < 306 else 0.01}),
        ("no stall", {"delay": lambda at: None if at < 6 else 0.01}),
        ("no stall", {"delay": lambda at: None if at > SECONDS - 6 else 0.01}),
        ("no stall", {"delay": lambda at: None if at % 2 < 1 else 0.01}),
        ("no growing delay", {"delay": lambda at: 0.01 + 0.04 * at / SECONDS}),
        ("faults contained", {"leaked": True}),
        ("faults contained", {"rejected": 0}),
        ("faults contained", {"failed": 1}),
        ("under 800 MB", {"peak": 801.0}),
        ("flat within 5%", {"memory": lambda at: 500 + 35 * at / SECONDS}),
        ("flat within 5%", {"memory": lambda at: 550 if 300 < at < 360 else 500}),
    ],
)
def test_each_fault_fails_its_own_verdict_alone(name, fault):
    assert failures(soak(**fault)) == {name}


@pytest.mark.parametrize(
    "quirk",
    [
        {},
        {"delay": lambda at: None if at % 40 < 2 else 0.01},  # Restarts.
        {"delay": lambda at: 0.08 if at > 400 and at % 1 > 0.3 else 0.01},  # Another program's load.
        {"memory": lambda at: min(300 + 4 * at, 500)},  # Warming up.
        {"memory": lambda at: 560 if at % 10 == 0 else 500},  # Frames in flight.
    ],
)
def test_a_healthy_node_passes(quirk):
    assert failures(soak(**quirk)) == set()


def test_a_node_that_dies_at_once_is_judged_without_an_error():
    record = SoakRecord({"camera": Traffic()}, 0, 0.1, crash="the node exited with code 1")
    assert failures(record) >= {"no crash", "no stall", "no growing delay", "flat within 5%"}
