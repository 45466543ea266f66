"""Fast DDS's segments in /dev/shm. The launch files use this too, so it needs only the standard library."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

FOLDER = Path("/dev/shm")
SEGMENT = 64 << 20  # As in config/fastdds.xml.
TABLES = 8 << 20  # Fast DDS's own, with its ports.


def lack_of_room(needed: int) -> str | None:
    """Why that many bytes do not fit. A process whose segment does not fit cannot send large frames."""
    if not FOLDER.is_dir():
        return f"there is no {FOLDER}"
    _remove_abandoned_segments()
    if (free := shutil.disk_usage(FOLDER).free) < needed:
        return f"{FOLDER} has {free >> 20} MiB free and it needs {needed >> 20} (Docker: --ipc=host)"
    return None


def largest_segment() -> int:
    return max((size for _, size in _segments()), default=0)


def _segments() -> Iterator[tuple[Path, int]]:
    for prefix in ("fastrtps", "fastdds"):
        for segment in FOLDER.glob(f"{prefix}_{'[0-9a-f]' * 16}"):
            with suppress(FileNotFoundError):
                yield segment, segment.stat().st_size


def _remove_abandoned_segments() -> None:
    """A process that is killed leaves its segment behind, so each restart would cost another.

    Fast DDS locks `<segment>_el` from before it creates a segment until its process ends.
    """
    for segment, size in _segments():
        lock = Path(f"{segment}_el")
        if SEGMENT <= size <= SEGMENT + TABLES:
            with suppress(OSError), lock.open() as file:  # In use, gone, or another user's.
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                segment.unlink()
                lock.unlink()
