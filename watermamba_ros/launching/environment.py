"""The variables for a process that handles large images: the allocator's, and a Fast DDS profile."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from watermamba_ros.shared_memory import SEGMENT, TABLES, lack_of_room

# glibc then reuses a frame's memory, where it would map and zero fresh pages for each.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
OWN_TRANSPORTS = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS2_EASY_MODE")
OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")  # In the working directory.


class Environment(NamedTuple):
    variables: dict[str, str]
    note: str  # Whether the profile is among them, and why not.


def for_images(inherited: Mapping[str, str], profile: Path, processes: int = 1) -> Environment:
    """The environment for `processes` that start together. Whatever the user has set stays."""
    variables = {**ALLOCATOR, **inherited}
    needed = (processes + 1) * (SEGMENT + TABLES)  # One more, for a camera.
    if reason := _own_choice(inherited) or _limited_reach(inherited) or lack_of_room(needed):
        return Environment(variables, f"Not adding the Fast DDS profile for large images: {reason}")
    return Environment(
        variables | _naming(profile, inherited),
        f"Using the Fast DDS profile {profile}. Give it to the camera drivers too",
    )


def for_viewer(inherited: Mapping[str, str], profile: Path, instead_of: Path) -> dict[str, str]:
    """The environment for a viewer, whose profile names no transport and so suits any reach and room.

    It replaces our other profile, which a user may have exported for a camera driver.
    """
    own = {
        name: value
        for name, value in inherited.items()
        if name not in PROFILE_VARIABLES or Path(value).resolve() != instead_of.resolve()
    }
    return ALLOCATOR | (dict(inherited) if _own_choice(own) else own | _naming(profile, inherited))


def _naming(profile: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    """Kilted renamed the variable, and warns of the old one."""
    names: tuple[str, ...] = PROFILE_VARIABLES
    if distribution := inherited.get("ROS_DISTRO"):
        names = names[:1] if distribution in ("humble", "iron", "jazzy") else names[1:]
    return dict.fromkeys(names, str(profile))


def _own_choice(inherited: Mapping[str, str]) -> str | None:
    middleware = inherited.get("RMW_IMPLEMENTATION", "")
    if middleware and not middleware.startswith("rmw_fastrtps"):
        return f"the middleware is {middleware}"
    for name in OWN_TRANSPORTS:
        if inherited.get(name):
            return f"{name} is already set"
    for name in OWN_FILES:
        if Path(name).exists():
            return f"the working directory has its own, {name}"
    return None


def _limited_reach(inherited: Mapping[str, str]) -> str | None:
    # The profile's UDP transport would listen on every interface. ROS reads an unknown range as LOCALHOST.
    reach = inherited.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "")
    if inherited.get("ROS_LOCALHOST_ONLY") == "1" or reach not in ("", "SUBNET", "SYSTEM_DEFAULT"):
        return "discovery is limited to this computer"
    return None
