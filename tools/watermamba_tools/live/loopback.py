"""The DDS settings that keep the rig on this computer, and apart from any robot that runs on it."""

import os
import shutil
from importlib.metadata import version
from pathlib import Path

from watermamba_ros import shared_memory
from watermamba_ros.launching.environment import ALLOCATOR, OWN_TRANSPORTS

_OUTWARD = (*OWN_TRANSPORTS, "ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS")
_IRON, _KILTED = 4, 8  # The first major version of rclpy in each.
_SEGMENTS_TO_FIT = 8  # The benchmark has six participants.
# config/fastdds.xml without its UDP transport, which would not be held to loopback. ROS adds one that is.
_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large</transport_id><type>SHM</type><segment_size>{segment}</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="rig" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>large</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
"""


def environment(folder: Path) -> dict[str, str]:
    """This process's environment, changed for the rig. The profile and ROS's logs go in `folder`."""
    profile = folder / "fastdds.xml"
    room = shutil.disk_usage(shared_memory.FOLDER).free // _SEGMENTS_TO_FIT
    profile.write_text(_PROFILE.format(segment=min(shared_memory.SEGMENT, room)))
    rclpy = int(version("rclpy").partition(".")[0])
    return {
        **{name: value for name, value in os.environ.items() if name not in _OUTWARD},
        f"{'FASTDDS' if rclpy >= _KILTED else 'FASTRTPS'}_DEFAULT_PROFILES_FILE": str(profile),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_LOCALHOST_ONLY": "0" if rclpy >= _IRON else "1",
        "ROS_DOMAIN_ID": str(20 + os.getpid() % 80),
        "ROS_LOG_DIR": str(folder),
        **ALLOCATOR,
    }
