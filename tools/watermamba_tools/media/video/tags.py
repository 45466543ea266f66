"""When and where a video was taken, gathered from the places in which cameras put it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from itertools import count
from typing import Any

_STORAGE = {"major_brand", "minor_version", "compatible_brands", "encoder"}
_AVCHD = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_DATE, _TIME = 0x18, 0x19


def survey_tags(container: Any, stream: Any, first: Any, note: Callable[[str], None]) -> dict[str, str]:
    """The tags for an MP4 of this stream, whose first picture is `first`."""
    tags = {key: value for key, value in container.metadata.items() if key.lower() not in _STORAGE}
    # MPEG-2 has its timecode with the pictures, where PyAV shows it from version 18.
    for holder in (stream, *container.streams.data, first):
        if timecode := getattr(holder, "metadata", {}).get("timecode"):
            tags.setdefault("timecode", timecode)
    for block in _side_data(first):
        if block.startswith(_AVCHD):
            records = {block[at]: block[at + 1 : at + 5] for at in range(len(_AVCHD) + 1, len(block) - 4, 5)}
            with suppress(KeyError, ValueError):
                tags.setdefault("creation_time", _avchd_date(records.pop(_DATE) + records.pop(_TIME)))
            if records:
                note(
                    f"{container.name}: left out the camcorder's record of each frame's settings and any GPS"
                )
    return tags


def _side_data(picture: Any) -> Iterator[bytes]:
    """Every block, where iterating would give only one of each type."""
    with suppress(IndexError):
        for number in count():
            yield bytes(picture.side_data[number])


def _avchd_date(record: bytes) -> str:
    """The first byte is the time zone: its sign, hours and half hour. The rest are decimal digits."""
    zone = timedelta(minutes=30 * (record[0] & 0x1F)) * (-1 if record[0] & 0x20 else 1)
    local = datetime.strptime(record[1:].hex(), "%Y%m%d%H%M%S")
    return local.replace(tzinfo=timezone(zone)).isoformat()
