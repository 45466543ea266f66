"""Counts the shared-memory ports that Fast DDS creates, which it does only to send to a dead one.

Sending a frame makes no write(2) call, and creating a port makes one, of its semaphore's 32 bytes. Unlike
a frame's duration, that does not depend on the computer or its load.
"""

from pathlib import Path

THREAD = Path("/proc/thread-self/io")
PROCESS = Path("/proc/self/io")


class PortCounter:
    def __init__(self, scope: Path) -> None:
        self._scope = scope
        self._last = self._writes()

    def take(self) -> int:
        """The ports since the last call."""
        before, self._last = self._last, self._writes()
        calls, size = (now - then for now, then in zip(self._last, before, strict=True))
        return calls if 16 * calls <= size <= 64 * calls else 0  # Wake-ups are shorter, and logs longer.

    def _writes(self) -> tuple[int, int]:
        try:
            words = self._scope.read_bytes().split()
        except OSError:  # A kernel without I/O accounting.
            return 0, 0
        return int(words[words.index(b"syscw:") + 1]), int(words[words.index(b"wchar:") + 1])
