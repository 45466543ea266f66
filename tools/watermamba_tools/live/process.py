"""A ROS node in a process of its own, and what it costs."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from watermamba_ros.process import READY_FILE
from watermamba_tools.live import LiveError

ENHANCE_NODE = ("-m", "watermamba_ros.main")
PATIENCE = 30.0
BUILD_PATIENCE = 1800.0  # TensorRT builds its engine at the first start.


def ros_arguments(namespace: str, parameters: Mapping[str, object]) -> list[str]:
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return arguments


class NodeProcess:
    """Python with these arguments, and with `variables` added to this process's environment."""

    def __init__(
        self, arguments: Sequence[str], log: Path, variables: Mapping[str, str] | None = None
    ) -> None:
        self._log, self._ready = log, log.with_suffix(".ready")
        environment = {**os.environ, **(variables or {}), READY_FILE: str(self._ready)}
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [sys.executable, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env=environment,
            )
        self.pid = self.process.pid

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def last_words(self) -> str:
        return "\n".join(self.log.splitlines()[-5:])

    def check(self) -> None:
        """Raises LiveError if the process has ended."""
        if (code := self.process.poll()) is not None:
            raise LiveError(f"the node exited with code {code}. Its log ends:\n{self.last_words()}")

    def wait_until_ready(self, timeout: float = BUILD_PATIENCE) -> None:
        """Waits until the node enhances, as until then it passes frames through."""
        self.wait_until(self._ready.exists, "the model", timeout)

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

    def stop(self, number: int = signal.SIGINT) -> int:
        """Signals it, by default as Ctrl-C would, or failing that kills it. Returns its exit code."""
        self.process.send_signal(signal.SIGCONT)  # In case it is suspended.
        self.process.send_signal(number)
        try:
            return self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()
