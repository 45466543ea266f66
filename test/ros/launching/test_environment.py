import fcntl
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from watermamba_ros import shared_memory
from watermamba_ros.launching.environment import PROFILE_VARIABLES, for_images, for_viewer
from watermamba_ros.shared_memory import SEGMENT

PROFILE = Path(__file__).parents[3] / "config" / "fastdds.xml"
VIEWER = PROFILE.with_name("fastdds_viewer.xml")


@pytest.fixture(autouse=True)
def memory(tmp_path, monkeypatch):
    """An empty working directory, which is also a /dev/shm with `free` bytes."""
    usage = SimpleNamespace(free=1 << 30)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shared_memory, "FOLDER", tmp_path)
    monkeypatch.setattr(shared_memory.shutil, "disk_usage", lambda path: usage)
    return usage


def has_profile(result):
    return str(PROFILE) in result.variables.values()


@pytest.mark.parametrize(
    "inherited",
    [
        {},
        {"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"},
        {"RMW_IMPLEMENTATION": "", "ROS_LOCALHOST_ONLY": "0", "FASTRTPS_DEFAULT_PROFILES_FILE": ""},
    ],
)
@pytest.mark.parametrize(
    ("distribution", "names"),
    [
        ("humble", ["FASTRTPS_DEFAULT_PROFILES_FILE"]),
        ("jazzy", ["FASTRTPS_DEFAULT_PROFILES_FILE"]),
        ("kilted", ["FASTDDS_DEFAULT_PROFILES_FILE"]),
        ("", PROFILE_VARIABLES),
    ],
)
def test_the_profile_goes_in_the_distributions_variable(inherited, distribution, names):
    variables = for_images(inherited | {"ROS_DISTRO": distribution}, PROFILE).variables
    assert {name for name, value in variables.items() if value == str(PROFILE)} == set(names)


def test_the_allocator_keeps_frames_unless_the_user_says_otherwise():
    variables = for_images({"MALLOC_TRIM_THRESHOLD_": "1", "ROS_LOCALHOST_ONLY": "1"}, PROFILE).variables
    assert (variables["MALLOC_MMAP_THRESHOLD_"], variables["MALLOC_TRIM_THRESHOLD_"]) == ("33554432", "1")


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml", "FASTRTPS_DEFAULT_PROFILES_FILE"),
        ("FASTDDS_DEFAULT_PROFILES_FILE", "mine.xml", "FASTDDS_DEFAULT_PROFILES_FILE"),
        ("FASTDDS_BUILTIN_TRANSPORTS", "LARGE_DATA", "FASTDDS_BUILTIN_TRANSPORTS"),
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp", "rmw_cyclonedds_cpp"),
        ("ROS_LOCALHOST_ONLY", "1", "this computer"),
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST", "this computer"),
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF", "this computer"),
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "localhost", "this computer"),
    ],
)
def test_the_users_own_choice_leaves_the_profile_out(name, value, reason):
    result = for_images({name: value}, PROFILE)
    assert not has_profile(result)
    assert result.variables[name] == value
    assert reason in result.note


@pytest.mark.parametrize("name", ["DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"])
def test_so_does_a_profile_in_the_working_directory(name):
    Path(name).touch()
    assert not has_profile(for_images({}, PROFILE))


@pytest.mark.parametrize(
    ("mebibytes", "processes", "fits"), [(64, 1, False), (256, 1, True), (256, 3, False)]
)
def test_every_segment_must_fit(memory, mebibytes, processes, fits):
    memory.free = mebibytes << 20
    result = for_images({}, PROFILE, processes)
    assert has_profile(result) == fits
    assert (f"{mebibytes} MiB free" in result.note) != fits


@pytest.mark.parametrize(
    ("inherited", "expected"),
    [
        ({}, str(VIEWER)),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, str(VIEWER)),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": f"{PROFILE.parent}/../config/{PROFILE.name}"}, str(VIEWER)),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, "mine.xml"),
        ({"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}, None),
    ],
)
def test_a_viewer_gets_its_profile_unless_the_user_has_chosen(inherited, expected):
    variables = for_viewer(inherited | {"ROS_DISTRO": "jazzy"}, VIEWER, PROFILE)
    assert variables.get("FASTRTPS_DEFAULT_PROFILES_FILE") == expected
    assert "MALLOC_MMAP_THRESHOLD_" in variables


def test_the_viewers_profile_leaves_the_transports_to_ros():
    assert "transport" not in VIEWER.read_text().lower()


def test_only_large_segments_of_dead_processes_are_removed(tmp_path):
    def segment(name, size):
        with Path(name).open("wb") as file:
            file.truncate(size)
        Path(f"{name}_el").touch()
        return {name, f"{name}_el"}

    segment(f"fastrtps_{'a' * 16}", SEGMENT + 5000)
    segment(f"fastdds_{'b' * 16}", SEGMENT + 5000)
    kept = segment(f"fastdds_{'c' * 16}", SEGMENT) | segment(f"fastdds_{'d' * 16}", 500_000)
    kept |= segment("recording", SEGMENT)
    with Path(f"fastdds_{'c' * 16}_el").open() as alive:
        fcntl.flock(alive, fcntl.LOCK_EX)
        for_images({}, PROFILE)
    assert {path.name for path in tmp_path.iterdir()} == kept


def test_the_profile_uses_the_segment_that_room_is_checked_for_and_keeps_udp():
    root = ElementTree.parse(PROFILE).getroot()
    kinds = {
        transport.findtext("{*}transport_id"): transport.findtext("{*}type")
        for transport in root.iterfind(".//{*}transport_descriptor")
    }
    assert [kinds[used.text] for used in root.find(".//{*}userTransports")] == ["SHM", "UDPv4"]
    assert int(root.findtext(".//{*}segment_size")) == SEGMENT
