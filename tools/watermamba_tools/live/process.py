"""A ROS node in a process of its own, and what it costs."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from watermamba_tools.live import LiveError

PATIENCE = 30.0


class NodeProcess:
    def __init__(self, arguments: Sequence[str], log: Path) -> None:
        self._log = log
        with log.open("w") as file:
            self._process = subprocess.Popen(
                [sys.executable, *arguments], stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        self.pid = self._process.pid

    def last_words(self) -> str:
        return "\n".join(self._log.read_text(errors="replace").splitlines()[-5:])

    def check(self) -> None:
        """Raises LiveError if the process has ended."""
        if (code := self._process.poll()) is not None:
            raise LiveError(f"the node exited with code {code}. Its log ends:\n{self.last_words()}")

    def wait_until(self, condition: Callable[[], object], what: str, timeout: float = PATIENCE) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            self.check()
            if time.monotonic() > deadline:
                raise LiveError(f"waited {timeout:g} s for {what}. The node's log ends:\n{self.last_words()}")
            time.sleep(0.02)

    def cpu_seconds(self) -> float:
        """Of all its threads, those that have ended included."""
        return time.clock_gettime(~self.pid << 3 | 2)  # The clock that clock_getcpuclockid(3) names.

    def megabytes(self, peak: bool = False) -> float:
        """Resident memory, DDS's shared segments included; 0 once the process has ended."""
        key = "VmHWM:" if peak else "VmRSS:"
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith(key)) * 1024 / 1e6

    def stop(self) -> int:
        """Interrupts it as Ctrl-C would, or failing that kills it, and returns its exit code."""
        self._process.send_signal(signal.SIGCONT)  # In case it is suspended.
        self._process.send_signal(signal.SIGINT)
        try:
            return self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()
