"""Which Fast DDS profile a process that handles large images gets, and what to do when frames are lost.

Each function judges from the process's environment. The launch files use this too, so it needs only the
standard library.
"""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from watermamba_ros import shared_memory
from watermamba_ros.process import shipped

NETWORK_PROFILE, LOCALHOST_PROFILE = "fastdds.xml", "fastdds_localhost.xml"
VIEWER_PROFILE = "fastdds_viewer.xml"
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
OWN_TRANSPORTS = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS2_EASY_MODE")
OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")  # In the working directory.
HUMBLE, IRON, JAZZY, KILTED = 3, 4, 7, 9  # rclpy's major version in each release of ROS.

Environment = Mapping[str, str]


class ProfileChoice(NamedTuple):
    variables: dict[str, str]  # To add to the environment; none if it stays as it is.
    note: str  # What was chosen and why, for the log.
    warnings: tuple[str, ...] = ()


def ros_release(environment: Environment) -> int:
    """A number to compare with `HUMBLE` and the others. rclpy from PyPI sets no ROS_DISTRO."""
    if name := environment.get("ROS_DISTRO"):
        return {"humble": HUMBLE, "iron": IRON, "jazzy": JAZZY}.get(name, KILTED)
    return int(version("rclpy").partition(".")[0])


def profile_variable(environment: Environment) -> str:
    """The variable that names a profile. Kilted renamed it, and warns of the old one."""
    old, new = PROFILE_VARIABLES
    return new if ros_release(environment) >= KILTED else old


def discovery_range(environment: Environment) -> str:
    """SUBNET, LOCALHOST or OFF, as this release of ROS reads its two variables."""
    release = ros_release(environment)
    if release < KILTED and environment.get("ROS_LOCALHOST_ONLY") == "1":
        return "LOCALHOST"
    named = environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "")
    if release < IRON or named in ("", "SUBNET", "SYSTEM_DEFAULT"):
        return "SUBNET"
    return "OFF" if named == "OFF" else "LOCALHOST"  # ROS reads an unknown range as LOCALHOST.


def publisher_profile(environment: Environment) -> Path:
    """The profile with a large segment that leaves the reach of discovery as it is."""
    return shipped(NETWORK_PROFILE if discovery_range(environment) == "SUBNET" else LOCALHOST_PROFILE)


def for_publishers(environment: Environment, processes: int = 1) -> ProfileChoice:
    """The profile for this many publishers of large images. The user's own settings win."""
    warnings = []
    if environment.get("ROS_LOCALHOST_ONLY") == "1" and discovery_range(environment) == "SUBNET":
        warnings.append(
            "This release of ROS ignores ROS_LOCALHOST_ONLY, so other computers can discover this one. "
            "To prevent that, set ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"
        )
    if reason := _own_choice(environment):
        return ProfileChoice({}, f"Not adding a Fast DDS profile: {reason}", tuple(warnings))
    profile, variable = publisher_profile(environment), profile_variable(environment)
    if obstacle := _obstacle(profile, processes):
        warnings.append(f"Large frames may be lost, because {obstacle}")
        return ProfileChoice({}, "Not adding a Fast DDS profile", tuple(warnings))
    note = f"Using a Fast DDS profile for large images. Give the camera drivers {variable}={profile} too"
    return ProfileChoice({variable: str(profile)}, note, tuple(warnings))


def for_viewer(environment: Environment) -> dict[str, str]:
    """The whole environment for a viewer, whose profile names no transport and so suits any reach and room.

    It replaces our other profiles, one of which a user may have exported for a camera driver.
    """
    ours = {shipped(name).resolve() for name in (NETWORK_PROFILE, LOCALHOST_PROFILE)}
    rest = {
        name: value
        for name, value in environment.items()
        if name not in PROFILE_VARIABLES or Path(value).resolve() not in ours
    }
    if _own_choice(rest):
        return dict(environment)
    return rest | {profile_variable(environment): str(shipped(VIEWER_PROFILE))}


def remedy_for_lost_frames(environment: Environment) -> str:
    """What lets this middleware carry large frames from a camera, as a clause of advice."""
    middleware = _middleware(environment)
    if middleware.startswith("rmw_fastrtps"):
        setting = f"{profile_variable(environment)}={publisher_profile(environment)}"
        return (
            f"give the camera driver a larger shared-memory segment ({setting}), run it as this node's user"
        )
    if middleware.startswith("rmw_cyclonedds"):
        return "raise net.core.rmem_max and Cyclone DDS's SocketReceiveBufferSize to hold a few frames"
    if middleware.startswith("rmw_zenoh"):
        return "enable Zenoh's shared memory in the router, the camera driver and this node"
    return f"tune {middleware} for large messages"


def _middleware(environment: Environment) -> str:
    return environment.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"


def _own_choice(environment: Environment) -> str | None:
    """Which of the user's settings a profile would override, if any."""
    if not (middleware := _middleware(environment)).startswith("rmw_fastrtps"):
        return f"the middleware is {middleware}"
    if discovery_range(environment) == "OFF":
        return "ROS_AUTOMATIC_DISCOVERY_RANGE is OFF"
    for name in OWN_TRANSPORTS:
        if environment.get(name):
            return f"{name} is already set"
    for name in OWN_FILES:
        if Path(name).exists():
            return f"the working directory has its own, {name}"
    return None


def _obstacle(profile: Path, processes: int) -> str | None:
    """Why the profile cannot be used. A process whose segment does not fit would not start."""
    if not profile.exists():
        return f"{profile.name} is not installed"
    needed = (processes + 1) * (shared_memory.SEGMENT + shared_memory.TABLES)  # One more, for a camera.
    if (free := shared_memory.free_bytes()) < needed:
        return (
            f"{shared_memory.FOLDER} has {free >> 20} MiB free and the profile needs {needed >> 20} "
            "(in Docker, add --ipc=host or --shm-size=512m)"
        )
    return None
