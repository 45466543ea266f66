"""A thread that does image work, so that the executor is always free to receive and to report."""

import threading
import time
import traceback
from collections.abc import Callable, Hashable


class Worker:
    """Keeps the newest job of each camera and serves the cameras in turn."""

    def __init__(self, name: str) -> None:
        self._jobs: dict[Hashable, Callable[[], object]] = {}
        self._changed = threading.Condition()
        self._stopping = False
        self._busy_since: float | None = None
        self.fatal: str | None = None  # The traceback that ended the thread, if one did.
        self._thread = threading.Thread(target=self._serve, name=f"watermamba-{name}", daemon=True)
        self._thread.start()

    def submit(self, camera: Hashable, job: Callable[[], object]) -> bool:
        """Queues the job. Returns whether it replaced an older one, whose place in line it keeps."""
        with self._changed:
            replaced = camera in self._jobs
            self._jobs[camera] = job
            self._changed.notify()
        return replaced

    def busy_for(self) -> float:
        """Seconds spent on the job in hand."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def stop(self) -> None:
        """Forgets the queue and waits a little for the job in hand, which a hung GPU may never finish."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout=2.0)

    def _serve(self) -> None:
        try:
            while self._serve_one():
                pass
        except Exception:
            self.fatal = traceback.format_exc()

    def _serve_one(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._stopping)
            if self._stopping:
                return False
            job = self._jobs.pop(next(iter(self._jobs)))
        self._busy_since = time.monotonic()
        job()
        self._busy_since = None
        return True
