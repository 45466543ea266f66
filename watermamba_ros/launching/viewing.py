"""What RViz shows: a row for each camera, raw beside enhanced, and what must be decompressed for it."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from watermamba_ros.feed.topics import output_topics, transport_of


class Pane(NamedTuple):
    title: str
    topic: str  # An Image topic.
    transport: str | None = None  # The image_transport to decode it with, which Humble's RViz cannot do.
    best_effort: bool = False  # How the camera publishes.

    @property
    def source(self) -> str:
        """The topic that the picture comes from."""
        return f"{self.title}/{self.transport}" if self.transport else self.title


Rows = Sequence[Sequence[Pane]]


def panes(
    cameras: Sequence[str],
    private: str,
    tether: str | None = None,
    raw: bool = True,
    best_effort: bool = False,
) -> Rows:
    """With `tether`, the transport of the enhanced pictures, no uncompressed topic is read.

    Pictures are decoded into the namespace `private`. `best_effort` is how the cameras publish, which RViz
    and the decoders cannot find out as the node does.
    """

    def pane(base: str, transport: str | None, best_effort: bool = False) -> Pane:
        return Pane(base, private + base if transport else base, transport, best_effort)

    def camera_pane(camera: str) -> Pane:
        if ending := transport_of(camera):
            return pane(camera.removesuffix(ending), ending.lstrip("/"), best_effort)
        return pane(camera, "compressed" if tether else None, best_effort)

    return [[camera_pane(camera)] * raw + [pane(output_topics(camera).raw, tether)] for camera in cameras]


def decoder_parameters(pane: Pane) -> dict[str, str]:
    """For image_transport's `republish`, from Jazzy on. It subscribes reliable unless told otherwise."""
    parameters = {"in_transport": str(pane.transport), "out_transport": "raw"}
    if pane.best_effort:
        parameters[f"qos_overrides.{pane.source}.subscription.reliability"] = "best_effort"
    return parameters


def rviz_config(shipped: Path, rows: Rows) -> dict[str, Any]:
    """The shipped configuration, with its displays and their places made for these rows."""
    config = yaml.safe_load(shipped.read_bytes())
    manager, window = config["Visualization Manager"], config["Window Geometry"]
    first = manager["Displays"][0]

    def display(pane: Pane) -> dict[str, Any]:
        policy = "Best Effort" if pane.best_effort and not pane.transport else "Reliable"
        topic = {"Value": pane.topic, "Reliability Policy": policy}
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
