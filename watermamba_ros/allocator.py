"""Makes glibc reuse a frame's memory, where it would map and zero fresh pages for each."""

import ctypes
import os

VARIABLES = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
_OPTIONS = {"MALLOC_MMAP_THRESHOLD_": -3, "MALLOC_TRIM_THRESHOLD_": -1}  # Their numbers in malloc.h.


def tune_this_process() -> None:
    """Does what `VARIABLES` do for a process that starts with them. One that the user has set stays."""
    for name, value in VARIABLES.items():
        if name not in os.environ:
            ctypes.CDLL(None).mallopt(_OPTIONS[name], int(value))
