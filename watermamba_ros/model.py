"""The one Enhancer that the cameras share: built in the background, and rebuilt when it keeps failing."""

import gc
import threading
from collections.abc import Callable

from watermamba import Enhancer
from watermamba.errors import FrameError, InferenceError, WaterMambaError
from watermamba_ros.feed.capture import Moment
from watermamba_ros.feed.feed import Feed
from watermamba_ros.notices import Notice, Severity
from watermamba_ros.settings import Settings

FAILURES_BEFORE_REBUILD = 5  # In a row, over all cameras.
MAX_REBUILDS = 2  # With no good frame in between.


def describe_error(error: BaseException) -> str:
    """Our own errors read well alone; another library's needs its type."""
    return str(error) if isinstance(error, WaterMambaError) else f"{type(error).__name__}: {error}"


class Model:
    """`enhance` belongs to one thread; the rest may be read from any."""

    def __init__(self, settings: Settings, log: Callable[[str], object]) -> None:
        self._settings = settings
        self._log = log
        self._enhancer: Enhancer | None = None
        self._feeds: set[Feed] = set()  # Those that use the present enhancer.
        self._status = "starting"
        self._fault = ""
        self._failures = self._rebuilds = 0
        self.ever_ready = False
        self.fatal: str | None = None  # Why the model cannot go on, once it cannot.
        self._start_build()

    @property
    def backend(self) -> str:
        enhancer = self._enhancer
        return enhancer.backend if enhancer else "none"

    def notices(self) -> list[Notice]:
        if self._enhancer:
            return []
        if self._fault:
            text = (
                f"Passing raw frames through while the model is rebuilt after {self._fault}: {self._status}"
            )
            return [Notice(Severity.ERROR, text)]
        return [Notice(Severity.WARN, f"Passing raw frames through until the model is ready: {self._status}")]

    def enhance(self, feed: Feed, moment: Moment) -> Moment:
        """The feed's result, which is the frames as they came while there is no model.

        Whatever the back end raises becomes InferenceError.
        """
        if self._enhancer and feed not in self._feeds:
            self._feeds.add(feed)
            feed.use(self._enhancer)
        try:
            moment = feed.enhance(moment)
        except FrameError:
            raise
        except Exception as error:
            if any(capture.enhanced is None for capture in moment):
                raise  # It failed before the model had its turn.
            self._fault = describe_error(error)
        else:
            if any(capture.enhanced is not capture.frame for capture in moment):
                self._failures = self._rebuilds = 0
            return moment
        self._failures += 1
        if self._failures >= FAILURES_BEFORE_REBUILD:
            self._rebuild()
        raise InferenceError(self._fault)

    def _rebuild(self) -> None:
        self._status = "starting"
        self._enhancer = None
        while self._feeds:
            self._feeds.pop().use(None)
        self._failures = 0
        self._rebuilds += 1
        if self._rebuilds > MAX_REBUILDS:
            self.fatal = f"Inference still fails after the model was rebuilt: {self._fault}"
        else:
            self._start_build()

    def _start_build(self) -> None:
        # A daemon, because a TensorRT build cannot be interrupted and must not hold up an exit.
        threading.Thread(target=self._build, name="watermamba-build", daemon=True).start()

    def _build(self) -> None:
        if self._fault:
            gc.collect()  # The failed model gives its GPU memory back first.
        settings = self._settings
        try:
            enhancer = Enhancer(
                settings.model, settings.backend, threads=settings.threads, on_status=self._on_status
            )
        except Exception as error:
            what = f"be rebuilt after {self._fault}" if self._fault else "start"
            self.fatal = f"The model cannot {what}: {describe_error(error)}"
            return
        self._enhancer = enhancer
        self.ever_ready = True
        self._log(f"Model {settings.model} is ready on {enhancer.backend}")

    def _on_status(self, text: str) -> None:
        self._status = text
        self._log(text)
