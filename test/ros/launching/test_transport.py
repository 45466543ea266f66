import fcntl
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from watermamba_ros import process, shared_memory
from watermamba_ros.shared_memory import SEGMENT
from watermamba_ros.transport import for_publishers, for_viewer, remedy_for_lost_frames

CONFIG = Path(__file__).parents[3].resolve() / "config"
NETWORK, LOCALHOST, VIEWER = (CONFIG / f"fastdds{kind}.xml" for kind in ("", "_localhost", "_viewer"))
OLD, NEW = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
ONLY, RANGE = "ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE"
JAZZY = {"ROS_DISTRO": "jazzy"}


@pytest.fixture(autouse=True)
def memory(tmp_path, monkeypatch):
    """An empty working directory, which is also a /dev/shm with `free` bytes."""
    usage = SimpleNamespace(free=1 << 30)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shared_memory, "FOLDER", tmp_path)
    monkeypatch.setattr(shared_memory.shutil, "disk_usage", lambda path: usage)
    return usage


@pytest.mark.parametrize(
    ("release", "inherited", "variable", "profile"),
    [
        ("humble", {}, OLD, NETWORK),
        ("humble", {ONLY: "1"}, OLD, LOCALHOST),
        ("humble", {RANGE: "LOCALHOST"}, OLD, NETWORK),  # Which Humble does not read.
        ("jazzy", {"RMW_IMPLEMENTATION": "", ONLY: "0", OLD: ""}, OLD, NETWORK),
        ("jazzy", {ONLY: "1", RANGE: "SUBNET"}, OLD, LOCALHOST),
        ("jazzy", {RANGE: "LOCALHOST"}, OLD, LOCALHOST),
        ("kilted", {"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp", RANGE: "SYSTEM_DEFAULT"}, NEW, NETWORK),
        ("kilted", {ONLY: "1"}, NEW, NETWORK),  # Which Kilted does not read.
        ("kilted", {ONLY: "1", RANGE: "LOCALHOST"}, NEW, LOCALHOST),
        ("rolling", {RANGE: "misspelt"}, NEW, LOCALHOST),
    ],
)
def test_the_profile_keeps_the_reach_that_the_release_would_have(release, inherited, variable, profile):
    environment = inherited | {"ROS_DISTRO": release}
    choice = for_publishers(environment)
    assert choice.variables == {variable: str(profile)}
    assert f"{variable}={profile}" in choice.note
    assert f"{variable}={profile}" in remedy_for_lost_frames(environment)
    assert ("ignores ROS_LOCALHOST_ONLY" in str(choice.warnings)) == (
        inherited == {ONLY: "1"} and variable == NEW
    )


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        (OLD, "mine.xml", OLD),
        (NEW, "mine.xml", NEW),
        ("FASTDDS_BUILTIN_TRANSPORTS", "LARGE_DATA", "FASTDDS_BUILTIN_TRANSPORTS"),
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp", "rmw_cyclonedds_cpp"),
        (RANGE, "OFF", "OFF"),
    ],
)
def test_the_users_own_choice_leaves_the_profile_out(name, value, reason):
    choice = for_publishers(JAZZY | {name: value})
    assert not choice.variables and not choice.warnings
    assert reason in choice.note


@pytest.mark.parametrize("name", ["DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"])
def test_so_does_a_profile_in_the_working_directory(name):
    Path(name).touch()
    assert not for_publishers(JAZZY).variables


@pytest.mark.parametrize(
    ("mebibytes", "processes", "fits"), [(64, 1, False), (256, 1, True), (256, 3, False)]
)
def test_every_segment_must_fit(memory, mebibytes, processes, fits):
    memory.free = mebibytes << 20
    choice = for_publishers(JAZZY, processes)
    assert bool(choice.variables) == fits
    assert (f"{mebibytes} MiB free" in str(choice.warnings)) != fits


@pytest.mark.parametrize(
    ("middleware", "remedy"),
    [("rmw_cyclonedds_cpp", "rmem_max"), ("rmw_zenoh_cpp", "shared memory"), ("rmw_other", "rmw_other")],
)
def test_another_middleware_gets_its_own_remedy(middleware, remedy):
    advice = remedy_for_lost_frames(JAZZY | {"RMW_IMPLEMENTATION": middleware})
    assert remedy in advice and "fastdds" not in advice.lower()


def test_an_installed_module_finds_its_own_installations_profiles(tmp_path, monkeypatch):
    profile = tmp_path.resolve() / "share/watermamba_ros/config/fastdds.xml"
    module = tmp_path / "lib/python3.10/site-packages/watermamba_ros/process.py"
    monkeypatch.setattr(process, "__file__", str(module))
    profile.parent.mkdir(parents=True)
    profile.touch()
    assert for_publishers(JAZZY).variables == {OLD: str(profile)}


@pytest.mark.parametrize(
    ("inherited", "expected"),
    [
        ({}, str(VIEWER)),
        ({RANGE: "LOCALHOST", OLD: str(LOCALHOST)}, str(VIEWER)),
        ({OLD: f"{CONFIG}/../config/{NETWORK.name}"}, str(VIEWER)),
        ({OLD: "mine.xml"}, "mine.xml"),
        ({"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}, None),
    ],
)
def test_a_viewer_gets_its_profile_unless_the_user_has_chosen(inherited, expected):
    assert for_viewer(inherited | JAZZY).get(OLD) == expected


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
        for_publishers(JAZZY)
        assert len(list(tmp_path.iterdir())) == len(kept) + 4, "asking for room removes nothing"
        shared_memory.remove_abandoned_segments()
    assert {path.name for path in tmp_path.iterdir()} == kept


@pytest.mark.parametrize(("profile", "transports"), [(NETWORK, ["SHM", "UDPv4"]), (LOCALHOST, ["SHM"])])
def test_each_profile_has_the_segment_that_room_is_checked_for(profile, transports):
    root = ElementTree.parse(profile).getroot()
    kinds = {
        transport.findtext("{*}transport_id"): transport.findtext("{*}type")
        for transport in root.iterfind(".//{*}transport_descriptor")
    }
    assert [kinds[used.text] for used in root.find(".//{*}userTransports")] == transports
    assert int(root.findtext(".//{*}segment_size")) == SEGMENT
