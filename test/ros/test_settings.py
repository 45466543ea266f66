import re
from pathlib import Path

import pytest

from watermamba_ros.process import SettingError
from watermamba_ros.settings import RULES, Settings


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("strength", 1.5, "from 0.0 to 1.0"),
        ("strength", float("nan"), "from 0.0 to 1.0"),
        ("strength", "high", "a number"),
        ("strength", None, "a number"),
        ("enabled", 1, "true or false"),
        ("threads", True, "a whole number"),
        ("backend", "cuda", "tensorrt"),
        ("encoding", "rgb", "rgb8"),
        ("video_bitrate", 4000, "from 50000"),
        ("bit_depth", 7, "from 8 to 16, or 0"),
        ("threads", 1.5, "a whole number"),
        ("cameras", [1], "list of topics"),
    ],
)
def test_bad_values_are_refused_with_the_reason(name, value, reason):
    with pytest.raises(SettingError, match=f"{name} must be.*{reason}"):
        Settings().updated({name: value})


def test_values_as_people_type_them():
    settings = Settings().updated({"strength": 0, "cameras": "/a, /b,", "stereo": [""], "encoding": "8UC3"})
    assert settings == Settings(strength=0.0, cameras=("/a", "/b"), encoding="8uc3")


def test_a_whole_number_may_be_written_with_an_exponent():
    assert repr(Settings().updated({"video_bitrate": 2e6}).video_bitrate) == "2000000"
    assert Settings(tether_width=640).updated({"tether_width": 0}) == Settings()


def test_groups():
    assert Settings().groups() == [("camera/image_raw",)]
    assert Settings(stereo=("l", "r")).groups() == [("l", "r")]
    assert Settings(stereo=("l", "r"), cameras=("l", "down", "r")).groups() == [("l", "r"), ("down",)]
    with pytest.raises(SettingError, match="left and a right"):
        Settings(stereo=("l",)).groups()
    with pytest.raises(SettingError, match="empty"):
        Settings(cameras=()).groups()


def test_the_manual_has_every_parameter_and_says_which_are_live():
    page = (Path(__file__).parents[2] / "docs" / "node.md").read_text()
    rows = dict(re.findall(r"^\| `(\w+)` \|[^|]*\| (yes|no) \|", page, re.MULTILINE))
    assert rows == {name: "yes" if rule.live else "no" for name, rule in RULES.items()}
