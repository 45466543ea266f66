import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))  # For ros_rig, camera_messages and waiting.


@pytest.fixture(scope="session")
def ros():
    """This process's own ROS node, on loopback."""
    pytest.importorskip("rclpy")
    from ros_rig import Ros

    with Ros() as ros:
        yield ros


@pytest.fixture
def rig(ros, tmp_path):
    """A namespace for one test's nodes, cameras and viewers, which end with the test."""
    with ros.rig(tmp_path) as rig:
        yield rig
