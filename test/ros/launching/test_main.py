"""The node's process, started with no launch file."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from waiting import PATIENCE, until

from watermamba_ros import shared_memory, transport

# Sends the signal in the middle of the first import that takes any time.
INTERRUPTED = """
import os, sys
def interrupt(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        os.kill(os.getpid(), {number})
sys.addaudithook(interrupt)
from watermamba_ros.main import main
main()
"""


def run(*arguments, environment=None):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=2 * PATIENCE)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_the_imports_is_a_clean_stop(ros, number):
    ended = run("-c", INTERRUPTED.format(number=int(number)))
    assert (ended.returncode, ended.stderr) == (0, "")


def test_with_nowhere_to_log_the_message_names_the_variables(ros):
    unset = ("HOME", "ROS_HOME", "ROS_LOG_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    ended = run("-m", "watermamba_ros.main", environment=environment)
    assert ended.returncode == 2
    assert "ROS_LOG_DIR, ROS_HOME, HOME" in ended.stderr and "Traceback" not in ended.stderr


@pytest.mark.skipif(shared_memory.free_bytes() < 1 << 29, reason="needs room in /dev/shm")
def test_the_node_gives_itself_a_large_segment_and_clears_a_killed_ones(rig):
    assert not set(transport.PROFILE_VARIABLES) & set(os.environ)
    node = rig.start(autostart=False, with_profile=False)
    assert node.state() == "unconfigured"
    held = [link.resolve() for link in Path(f"/proc/{node.process.pid}/fd").iterdir()]
    segments = [Path(str(lock).removesuffix("_el")) for lock in held if lock.name.endswith("_el")]
    [segment] = [segment for segment in segments if segment.stat().st_size >= shared_memory.SEGMENT]
    assert "fastdds_localhost.xml" in node.log
    node.stop(signal.SIGKILL)
    rig.start(autostart=False)
    until(lambda: not segment.exists())
