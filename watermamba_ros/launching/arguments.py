"""From launch arguments and a parameters file to the node's parameters, its cameras and the bag player."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from watermamba_ros.feed.topics import DEFAULT_CAMERAS, TRANSPORTS, camera_groups, output_topics, topic_list
from watermamba_ros.process import SettingError, shipped

SECTION = "ros__parameters"
PLAYER_DELAY = 2  # Seconds for the node to find the player's topics and subscribe.
READ_BY_LAUNCH = (
    "launch-prefix",
    "launch-prefix-filter",
    "emulate_tty",
    "sigterm_timeout",
    "sigkill_timeout",
)


def existing(name: str, text: str) -> Path:
    """The path that the argument `name` gives. Absolute, so that no program takes it for an option."""
    path = Path(text).expanduser().absolute()
    if not text or not path.exists():
        raise SettingError(f"{name}:={text} names no file or folder")
    return path


def flag(name: str, text: str) -> bool:
    if text.lower() not in ("true", "1", "false", "0"):
        raise SettingError(f"{name} must be true or false, not {text!r}")
    return text.lower() in ("true", "1")


def unread(given: Iterable[str], declared: Collection[str], included: bool) -> Iterator[str]:
    """A warning for each argument that nothing reads, which launch itself passes over in silence.

    An `included` file also sees its parent's arguments, so there only those that look like ours count.
    """
    parameters = read_parameters(shipped("enhance.yaml"), "/any")
    for name in given:
        if name in declared or name in READ_BY_LAUNCH:
            continue
        if name in parameters:
            advice = "It is a parameter of the node, so set it in the node's params_file"
        elif close := get_close_matches(name, declared, n=1, cutoff=0.8):
            advice = f"Did you mean {close[0]}?"
        elif included:
            continue
        else:
            advice = f"Its arguments are {', '.join(declared)}"
        yield f"WaterMamba's launch file ignores the argument {name}. {advice}"


def parameters_text(node: str, values: Mapping[str, Any]) -> str:
    """A parameters file. JSON is YAML with every string quoted, so that ROS reads none as a number."""
    return json.dumps({node: {SECTION: values}}, ensure_ascii=False)


def read_parameters(path: Path, node: str) -> dict[str, Any]:
    """What the file sets for the node of this full name."""
    try:
        with path.open("rb") as file:
            return _sections(yaml.safe_load(file), "", node)
    except (OSError, yaml.YAMLError) as error:
        raise SettingError(f"Cannot read the parameters file: {error}") from None


def _sections(tree: Any, name: str, node: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key != SECTION:
            values |= _sections(branch, f"{name}/{str(key).strip('/')}", node)
        elif isinstance(branch, dict):
            pattern = re.escape(name).replace(r"/\*\*", r"(/\w+)*").replace(r"/\*", r"/\w+")
            values |= branch if re.fullmatch(pattern, node) else {}
    return values


def camera_topics(values: Mapping[str, Any], node: str) -> list[str]:
    """The full names of the topics that the node reads with these parameters."""
    cameras = topic_list("cameras", values.get("cameras", DEFAULT_CAMERAS))
    stereo = topic_list("stereo", values.get("stereo"))
    return [_resolve(topic, node) for group in camera_groups(cameras, stereo) for topic in group]


def _resolve(topic: str, node: str) -> str:
    if topic.startswith("~/"):
        full = node + topic[1:]
    else:
        full = topic if topic.startswith("/") else f"{node.rpartition('/')[0]}/{topic}"
    if not re.fullmatch(r"(/[A-Za-z_]\w*)+", full, re.ASCII):
        raise SettingError(f"{topic!r} is not a topic name")
    return full


def player_command(bag: str, rate: str, loop: bool, cameras: Sequence[str]) -> list[str]:
    """Plays the bag with its clock. Outputs that it recorded move aside, or they would mix with new ones."""
    if not re.fullmatch(r"\d*\.?\d+", rate) or float(rate) == 0:
        raise SettingError(f"rate must be a number above 0, not {rate!r}")
    command = ["ros2", "bag", "play", str(existing("bag", bag)), "--clock", "100", "--rate", rate]
    command += ["--delay", str(PLAYER_DELAY), "--disable-keyboard-controls", *["--loop"] * loop, "--remap"]
    outputs = [output_topics(camera).raw + ending for camera in cameras for ending in ("", *TRANSPORTS)]
    return command + [f"{topic}:=/recorded{topic}" for topic in outputs]
