"""Reads and sets which field of an interlaced picture comes first. PyAV leaves that to FFmpeg's filters."""

from typing import Any

import av
import av.filter


def field_order(picture: av.VideoFrame) -> str:
    """`tff` or `bff`, or "" if the picture is not interlaced."""
    if not picture.interlaced_frame:
        return ""
    # Paints the top field black and the bottom one white, and looks at the one that comes out first.
    first = _filtered(picture, "crop=2:4", "format=gray", "geq=255*mod(Y,2)", "separatefields")
    return "bff" if first.to_ndarray().any() else "tff"


def interlaced(picture: av.VideoFrame, order: str) -> av.VideoFrame:
    return _filtered(picture, f"setfield={order}")


def _filtered(picture: av.VideoFrame, *filters: str) -> Any:
    graph = av.filter.Graph()
    entry = graph.add_buffer(None, picture.width, picture.height, picture.format, None, picture.time_base)
    steps = [graph.add(*each.split("=", 1)) for each in filters]
    graph.link_nodes(entry, *steps, graph.add("buffersink")).configure()
    graph.push(picture)
    return graph.pull()
