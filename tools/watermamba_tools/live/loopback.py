"""The DDS settings that keep the rig on this computer, and apart from any robot that runs on it."""

import os
from pathlib import Path

from watermamba_ros import shared_memory, transport
from watermamba_ros.process import shipped

_OUTWARD = (*transport.OWN_TRANSPORTS, "ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "ROS_LOCALHOST_ONLY")
_SEGMENTS_TO_FIT = 8  # The benchmark has six participants.


def confine_this_process(logs: Path) -> None:
    """Limits discovery to this computer, here and in child processes. Call it before DDS starts."""
    for name in _OUTWARD:
        os.environ.pop(name, None)
    os.environ.update(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
        ROS_DOMAIN_ID=str(20 + os.getpid() % 80),
        ROS_LOG_DIR=str(logs),
    )
    if transport.ros_release(os.environ) == transport.HUMBLE:
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def large_segments(folder: Path) -> dict[str, str]:
    """The variable for a copy of the localhost profile, in `folder`, that is cut to fit a small /dev/shm."""
    segment = min(shared_memory.SEGMENT, shared_memory.free_bytes() // _SEGMENTS_TO_FIT)
    profile = folder / transport.LOCALHOST_PROFILE
    profile.write_text(shipped(profile.name).read_text().replace(str(shared_memory.SEGMENT), str(segment)))
    return {transport.profile_variable(os.environ): str(profile)}
