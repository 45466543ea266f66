"""Makes glibc keep the memory that a large network frees, for its next layer and its next frame.

Otherwise each of its tensors is mapped afresh, and a third of the network's time goes on page faults.
"""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_MAX, ARENA_MAX = -1, -4, -8
"""The options' numbers in malloc.h."""
KEPT = 1 << 30
"""The most free memory that stays with the process. `paper` needs about half of it."""


def keep_freed_memory() -> None:
    """Applies to the whole process. New threads share one heap, or each would keep its own copy."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((MMAP_MAX, 0), (TRIM_THRESHOLD, KEPT), (ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
