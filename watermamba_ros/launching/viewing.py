"""What RViz shows: a row for each camera, raw beside enhanced, and what must be decompressed for it."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from watermamba_ros.feed.topics import COMPRESSED, output_topics


class Pane(NamedTuple):
    title: str
    topic: str  # An Image topic.
    source: str | None = None  # The compressed topic to decode into it, which Humble's RViz cannot do.
    reliable: bool = True


Rows = Sequence[Sequence[Pane]]


def panes(
    cameras: Sequence[str], private: str, tether: bool = False, raw: bool = True, best_effort: bool = False
) -> Rows:
    """With `tether`, only compressed topics are read. They are decoded into the namespace `private`.

    `best_effort` is how the cameras publish, which RViz cannot find out as the node does.
    """

    def pane(topic: str) -> Pane:
        base = topic.removesuffix(COMPRESSED)
        if tether or topic != base:
            return Pane(base, private + base, base + COMPRESSED)
        return Pane(topic, topic, reliable=not (best_effort and topic in cameras))

    return [[pane(camera)] * raw + [pane(output_topics(camera).raw)] for camera in cameras]


def rviz_config(shipped: Path, rows: Rows) -> dict[str, Any]:
    """The shipped configuration, with its displays and their places made for these rows."""
    config = yaml.safe_load(shipped.read_bytes())
    manager, window = config["Visualization Manager"], config["Window Geometry"]
    first = manager["Displays"][0]

    def display(pane: Pane) -> dict[str, Any]:
        topic = {"Value": pane.topic, "Reliability Policy": "Reliable" if pane.reliable else "Best Effort"}
        return first | {"Name": pane.title, "Topic": first["Topic"] | topic}

    manager["Displays"] = [display(pane) for row in rows for pane in row]
    window["QMainWindow State"] = _window_state(rows, window["Width"], window["Height"]).hex()
    return config


def _window_state(rows: Rows, width: int, height: int) -> bytes:
    """RViz places its panes only through QMainWindow::saveState's format. This fills the top dock area."""
    top_area, horizontal, vertical, visible = 2, 1, 2, 1
    window_mark, docks_mark, list_mark, pane_mark = 0xFF, 0xFD, 0xFC, 0xFB

    def extent(index: int, size: int) -> bytes:
        return struct.pack(">4i", index * size, size, 0, 0xFFFFFF)  # Position, size, least and most.

    state = struct.pack(">iiBi3i", window_mark, 0, docks_mark, 1, top_area, width, height)
    state += struct.pack(">BBi", list_mark, vertical, len(rows))
    for down, row in enumerate(rows):
        state += bytes([list_mark]) + extent(down, height // len(rows))
        state += struct.pack(">BBi", list_mark, horizontal, len(row))
        for across, pane in enumerate(row):
            title = pane.title.encode("utf-16-be")
            state += struct.pack(">Bi", pane_mark, len(title)) + title + bytes([visible])
            state += extent(across, width // len(row))
    return state + struct.pack(">6i", width, 0, 4, 4, 8, 8)  # No room for the 3D view; Qt's usual corners.
