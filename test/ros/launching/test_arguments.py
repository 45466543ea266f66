import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from watermamba_ros.launching.arguments import (
    camera_topics,
    existing,
    flag,
    parameters_text,
    player_command,
    read_parameters,
    unread,
)
from watermamba_ros.process import SettingError
from watermamba_ros.settings import RULES, Settings

ROOT = Path(__file__).parents[3]


def test_the_shipped_file_has_every_parameter_at_its_default():
    values = read_parameters(ROOT / "config" / "enhance.yaml", "/auv/watermamba")
    assert set(values) == set(RULES)
    assert Settings().updated(values) == Settings()


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])) | st.sampled_from(["1e3", "no", "[a]"]))
def test_text_stays_text(text):
    written = parameters_text("/watermamba", {"model": text})
    assert yaml.safe_load(written) == {"/watermamba": {"ros__parameters": {"model": text}}}


@pytest.mark.parametrize(
    ("section", "applies"),
    [
        ("/**:", True),
        ("/auv/watermamba:", True),
        ("auv:\n watermamba:", True),
        ("/**/watermamba:", True),
        ("/*/watermamba:", True),
        ("watermamba:", False),
        ("/auv/driver:", False),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sections_apply_as_in_ros(tmp_path, section, applies, encoding):
    path = tmp_path / "dive.yaml"
    path.write_text(f"{section}\n  ros__parameters:\n    cameras: [a]\n", encoding, newline="\r\n")
    assert read_parameters(path, "/auv/watermamba") == ({"cameras": ["a"]} if applies else {})


@pytest.mark.parametrize(
    ("values", "topics"),
    [
        ({}, ["/auv/camera/image_raw"]),
        ({"cameras": "/a, b,~/c"}, ["/a", "/auv/b", "/auv/watermamba/c"]),
        ({"stereo": "/l,/r"}, ["/l", "/r"]),
        ({"stereo": ["/l", "/r"], "cameras": ["/down"]}, ["/l", "/r", "/down"]),
    ],
)
def test_cameras(values, topics):
    assert camera_topics(values, "/auv/watermamba") == topics


def test_the_player_has_a_clock_and_moves_recorded_outputs_aside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("--dive $(1)").mkdir()
    command = player_command("--dive $(1)", "0.5", True, ["/front/image_raw"])
    assert command[:4] == ["ros2", "bag", "play", str(tmp_path / "--dive $(1)")]
    assert {"--clock", "--loop", "0.5", "/front/image_enhanced:=/recorded/front/image_enhanced"} < {*command}
    assert "/front/image_enhanced/ffmpeg:=/recorded/front/image_enhanced/ffmpeg" in command
    assert "--loop" not in player_command(".", "1", False, ["/a"])


def test_mistakes_are_named(tmp_path):
    (tmp_path / "tabs.yaml").write_text("a:\n\tb: 1")
    for mistake, cause in [
        (lambda: read_parameters(tmp_path / "tabs.yaml", "/n"), 'tabs.yaml", line 2'),
        (lambda: read_parameters(tmp_path, "/n"), "directory"),
        (lambda: existing("bag", "/nowhere"), "bag:=/nowhere"),
        (lambda: flag("rviz", "ture"), "rviz must be true or false"),
        (lambda: camera_topics({"cameras": "/a;b"}, "/n"), "'/a;b' is not a topic"),
        (lambda: player_command(".", "0,5", False, ["/a"]), "rate must be"),
        (lambda: player_command(".", "0", False, ["/a"]), "rate must be"),
    ]:
        with pytest.raises(SettingError, match=cause):
            mistake()


def test_arguments_that_nothing_reads_are_named_but_a_parents_own_are_not():
    given, declared = ["cameras", "launch-prefix", "strength", "camera", "world"], ["cameras", "rviz"]
    parameter, misspelt, unknown = unread(given, declared, included=False)
    assert "strength" in parameter and "params_file" in parameter
    assert "Did you mean cameras?" in misspelt
    assert "world" in unknown and "cameras, rviz" in unknown
    assert list(unread(given, declared, included=True)) == [parameter, misspelt]


def test_launching_needs_none_of_the_models_libraries():
    code = (
        "import sys; from watermamba_ros import allocator, main, transport;"
        "from watermamba_ros.launching import arguments, restarts, viewing;"
        "print(*{'numpy', 'cv2', 'numba', 'torch', 'rclpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
