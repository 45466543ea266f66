"""The lifecycle node that wires cameras to the model."""

import gc
import logging
import threading
import time

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.logging import get_logger

from watermamba import weights
from watermamba_ros import unused_settings
from watermamba_ros.camera import Camera
from watermamba_ros.feed.topics import clash
from watermamba_ros.health import SILENCE
from watermamba_ros.model import Model, describe_error
from watermamba_ros.notices import Notice, Severity
from watermamba_ros.parameters import Parameters
from watermamba_ros.pipeline import Pipeline
from watermamba_ros.process import EXIT_FAULT, EXIT_SETUP, NAME, SettingError, announce_ready
from watermamba_ros.video_output import video_transports
from watermamba_ros.worker import Worker

POLL_PERIOD = 0.2  # Seconds between looks at the graph, which Humble cannot report changes of.


class EnhanceNode(LifecycleNode):
    """Spin it on a single-threaded executor until `exit_code` is set."""

    def __init__(self) -> None:
        super().__init__(NAME)
        self.exit_code: int | None = None
        self._options = Parameters(self)
        logging.getLogger("watermamba").handlers = [_ToRosLog(self)]
        self._model: Model | None = None
        self._workers: list[Worker] = []  # The enhancer's, the encoder's, then the decoders'.
        self._cameras: list[Camera] = []
        self._pipelines: list[Pipeline] = []
        self._active = False
        self._activate_at: float | None = None
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # Simulated time stands still while a bag is paused.
        self.create_timer(POLL_PERIOD, self._poll, clock=steady)
        self.create_timer(1.0, self._report, clock=steady)

        if self._options.settings.autostart:
            if self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
                self._activate_at = time.monotonic() + self._options.settings.warmup_wait
            else:
                self.exit_code = EXIT_SETUP

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._configure()
        except Exception as error:  # rclpy would swallow it without a word.
            self.get_logger().error(f"Cannot configure: {describe_error(error)}")
            self.release()
            return TransitionCallbackReturn.FAILURE
        return super().on_configure(state)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active, self._activate_at = True, None
        self._follow()
        return super().on_activate(state)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active = False
        self._follow()
        return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        gc.collect()  # Or the model, and its GPU memory, would stay until Python next looks for cycles.
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def release(self) -> None:
        """Undoes configuring, however far it got."""
        for worker in self._workers:
            worker.stop()
        for camera in self._cameras:
            camera.destroy()
        self._model = self._activate_at = None
        self._workers, self._cameras, self._pipelines = [], [], []
        self._active = self._options.configured = False

    def destroy_node(self) -> None:
        super().destroy_node()
        # rclpy leaves this to the garbage collector, so DDS's shared memory would outlive `os._exit`.
        self._state_machine.destroy_when_not_in_use()

    def _configure(self) -> None:
        settings = self._options.settings
        terms = weights.describe(weights.locate(settings.model)).terms  # Bad weights fail now, not later.
        self.get_logger().info(f"Model {settings.model}: {terms}")
        worker, video_worker = self._workers = [Worker("enhancer"), Worker("encoder")]
        groups = [[self._add_camera(name, video_worker) for name in names] for names in settings.groups()]
        outputs = [topic for camera in self._cameras for topic in camera.output_topics]
        if topic := clash([camera.topic for camera in self._cameras], outputs):
            raise SettingError(f"{topic} would be used twice: each camera needs its own input and outputs")

        model = self._model = Model(settings, lambda text: self.get_logger().info(text))
        for cameras in groups:
            self._workers.append(decoder := Worker("decoder"))
            self._pipelines.append(Pipeline(cameras, model, self._options, worker, decoder))
        self._options.configured = True
        for camera in self._cameras:
            self.get_logger().info(f"{camera.topic} -> {', '.join(camera.output_topics)}")
        self._options.warn_once(self._options.unknown([camera.topic for camera in self._cameras]))

    def _add_camera(self, name: str, video_worker: Worker) -> Camera:
        try:
            topic = self.resolve_topic_name(name)
        except RuntimeError as error:
            raise SettingError(f"{name!r} is not a topic name: {error}") from None
        self._options.add_camera(topic)
        self._cameras.append(Camera(self, name, video_worker))
        return self._cameras[-1]

    def _poll(self) -> None:
        if not self._model:
            return
        if self._model.ever_ready:
            announce_ready()
        if self._model.fatal:
            self._give_up(self._model.fatal, EXIT_FAULT if self._model.ever_ready else EXIT_SETUP)
        elif crash := next((worker.fatal for worker in self._workers if worker.fatal), None):
            self._give_up(crash, EXIT_FAULT)
        elif self._workers[0].busy_for() > (timeout := self._options.settings.stall_timeout):
            self._give_up(f"One frame has taken over {timeout:g} s (stall_timeout)", EXIT_FAULT)
        elif self._activate_at and (self._model.ever_ready or time.monotonic() >= self._activate_at):
            self.trigger_activate()
        else:
            self._follow()

    def _follow(self) -> None:
        for pipeline in self._pipelines:
            pipeline.follow(self._active)

    def _give_up(self, reason: str, code: int) -> None:
        self.get_logger().fatal(reason)
        self._report(Notice(Severity.ERROR, f"Exiting. {reason}"))
        self.exit_code = code

    def _report(self, *extra: Notice) -> None:
        if not self._model:
            return
        shared = [*extra, *self._model.notices()]
        busy, encoding = (worker.busy_for() for worker in self._workers[:2])
        if encoding > SILENCE:  # It may be starting. If it hangs, only the video stops: no reason to exit.
            shared.append(Notice(Severity.WARN, f"The H.264 encoder has been busy for {encoding:.0f} s"))
        if busy > SILENCE:
            shared.append(Notice(Severity.ERROR, f"Stalled: one frame has taken {busy:.0f} s so far"))
        report = DiagnosticArray()
        report.header.stamp = self.get_clock().now().to_msg()
        report.status = [
            status
            for pipeline in self._pipelines
            for status in pipeline.statuses(shared, self._summary(pipeline))
        ]
        self._diagnostics.publish(report)
        options, groups = self._options, [list(pipeline.cameras) for pipeline in self._pipelines]
        options.warn_once(
            unused_settings.among_values(
                options.settings, options.overrides, groups, bool(video_transports())
            )
        )

    def _summary(self, pipeline: Pipeline) -> str:
        if not self._active:
            return "Inactive"
        if not pipeline.wanted():
            return "Idle: nothing subscribes to the outputs"
        return "Enhancing" if self._options.settings.enabled else "Disabled: passing frames through"


class _ToRosLog(logging.Handler):
    """Takes the library's warnings, such as why `auto` passed over the GPU, to /rosout."""

    def __init__(self, node: LifecycleNode) -> None:
        super().__init__(logging.WARNING)
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        self._logger.warning(self.format(record))


def spin(stop: threading.Event) -> int:
    """Runs the node until `stop` is set or it gives up, and returns the exit status."""
    try:
        node = EnhanceNode()
    except (SettingError, ParameterException) as error:
        get_logger(NAME).fatal(f"Bad parameter: {' '.join(map(str, error.args))}")
        return EXIT_SETUP
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while node.exit_code is None and not stop.is_set():
            executor.spin_once()  # The poll timer bounds the wait.
    finally:
        node.release()
        executor.shutdown()
        node.destroy_node()
    return node.exit_code or 0
