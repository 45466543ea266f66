"""A ROS 2 bag's metadata.yaml."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from watermamba_tools.media.bags.files import is_packed
from watermamba_tools.media.bags.storage import ZSTD_MAGIC, Message, Topic

NAME = "metadata.yaml"
ROOT = "rosbag2_bagfile_information"
OLDEST_VERSION = 5  # Humble's, and the first with every key that is written here.
NAMED_POLICIES = 9  # The version from which QoS is a list with names, and not text with numbers.


def read_metadata(folder: Path) -> dict[str, Any]:
    """Empty if it is missing or unreadable, as after a power loss. The bag's files say as much."""
    try:
        metadata = yaml.safe_load((folder / NAME).read_bytes())[ROOT]
        return metadata | {
            "version": int(metadata["version"]),
            "relative_file_paths": [PureWindowsPath(name).name for name in metadata["relative_file_paths"]],
            "topics_with_message_count": {
                (entry["topic_metadata"]["name"], entry["topic_metadata"]["type"]): entry["topic_metadata"]
                for entry in metadata["topics_with_message_count"]
            },
        }
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return {}


@dataclass
class FileSummary:
    """What has been written to one file."""

    name: str
    counts: Counter[Topic] = field(default_factory=Counter)
    first: int = 2**63 - 1
    last: int = 0
    packed_messages: bool = False

    def add(self, message: Message) -> None:
        self.counts[message.topic] += 1
        self.first, self.last = min(self.first, message.time), max(self.last, message.time)
        self.packed_messages = message.data[:4] == ZSTD_MAGIC


def write_metadata(folder: Path, original: dict[str, Any], storage: str, files: list[FileSummary]) -> None:
    """Describes `files`, in the version of the `original` metadata and with whatever else that held."""
    topics = [topic for file in files for topic in file.counts]
    named = any(re.search(r"reliability: [a-z]", topic.qos) for topic in topics)
    version = max(OLDEST_VERSION, original.get("version", NAMED_POLICIES if named else NAMED_POLICIES - 1))
    described = {(topic.name, topic.type): _describe(topic, version) for topic in topics}
    for key, entry in original.get("topics_with_message_count", {}).items():
        described[key] = {"offered_qos_profiles": ""} | described.get(key, {}) | entry
    counts: Counter[tuple[str, str]] = Counter()
    for file in files:
        for topic, count in file.counts.items():
            counts[topic.name, topic.type] += count

    mode = "FILE" if any(is_packed(Path(file.name)) for file in files) else ""
    mode = "MESSAGE" if any(file.packed_messages for file in files) else mode
    metadata = (original or {"version": version, "custom_data": None, "ros_distro": ""}) | {
        "version": version,
        "storage_identifier": storage,
        **_span(files),
        "topics_with_message_count": [
            {"topic_metadata": entry, "message_count": counts[key]} for key, entry in described.items()
        ],
        "compression_format": "zstd" if mode else "",
        "compression_mode": mode,
        "relative_file_paths": [file.name for file in files],
        "files": [{"path": file.name, **_span([file])} for file in files],
    }
    (folder / NAME).write_bytes(yaml.safe_dump({ROOT: metadata}, sort_keys=False, encoding="utf-8"))


def _describe(topic: Topic, version: int) -> dict[str, Any]:
    return {
        "name": topic.name,
        "type": topic.type,
        "serialization_format": topic.serialization,
        "offered_qos_profiles": topic.qos if version < NAMED_POLICIES else yaml.safe_load(topic.qos) or [],
        "type_description_hash": topic.type_hash,
    }


def _span(files: list[FileSummary]) -> dict[str, Any]:
    first, last = min(file.first for file in files), max(file.last for file in files)
    return {
        "starting_time": {"nanoseconds_since_epoch": first},
        "duration": {"nanoseconds": max(0, last - first)},
        "message_count": sum(file.counts.total() for file in files),
    }
