"""Fast DDS's segments in /dev/shm. The launch files use this too, so it needs only the standard library."""

import fcntl
import shutil
from contextlib import suppress
from pathlib import Path

FOLDER = Path("/dev/shm")
SEGMENT = 64 << 20  # As in the profiles in config/.
TABLES = 8 << 20  # Fast DDS's own, with its ports.


def free_bytes() -> int:
    return shutil.disk_usage(FOLDER).free if FOLDER.is_dir() else 0


def remove_abandoned_segments() -> None:
    """Removes the segments of our profiles' size that killed processes have left behind.

    Without this, each restart would cost another. Fast DDS locks `<segment>_el` from before it creates a
    segment until its process ends, so a lock that can be taken has no owner.
    """
    for prefix in ("fastrtps", "fastdds"):
        for segment in FOLDER.glob(f"{prefix}_{'[0-9a-f]' * 16}"):
            lock = Path(f"{segment}_el")
            with suppress(OSError):  # In use, gone, or another user's.
                if SEGMENT <= segment.stat().st_size <= SEGMENT + TABLES:
                    with lock.open() as file:
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        segment.unlink()
                        lock.unlink()
