"""The arguments and actions that the launch files share."""

import asyncio
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from uuid import uuid4

import yaml
from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueCoroutine,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch.events import IncludeLaunchDescription
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger, launch_config
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from watermamba_ros import allocator, shared_memory, transport
from watermamba_ros.launching import arguments, restarts, viewing
from watermamba_ros.process import NAME, PACKAGE, READY_FILE, shipped

CAMERA_ARGUMENTS = {
    "cameras": "Image or video topics, separated by commas.",
    "stereo": "Stereo pairs, separated by commas: left, right, left, right.",
}
MODEL_ARGUMENTS = {
    "model": "A preset's name or a weights file.",
    "backend": "auto, torch, onnxruntime or tensorrt.",
}


def describe(
    file: str, declared: Sequence[DeclareLaunchArgument], start: Callable[[LaunchContext], list[Action]]
) -> LaunchDescription:
    """The launch file with these arguments, which warns of any others and then calls `start`."""

    def warn(context: LaunchContext) -> None:
        given = [name for name, value in context.launch_configurations.items() if value]
        included = not any(Path(word).name == Path(file).name for word in sys.argv)
        for warning in arguments.unread(given, [argument.name for argument in declared], included):
            get_logger(NAME).warning(warning)

    return LaunchDescription([OpaqueFunction(function=warn), *declared, OpaqueFunction(function=start)])


def declare(parameters: dict[str, str]) -> list[DeclareLaunchArgument]:
    """The parameters file, arguments that override it, and how the cameras publish."""
    path = str(shipped("enhance.yaml"))
    return [
        DeclareLaunchArgument("params_file", default_value=path, description="The node's parameters."),
        *(
            DeclareLaunchArgument(name, default_value="", description=f"{about} Overrides params_file.")
            for name, about in parameters.items()
        ),
        DeclareLaunchArgument(
            "best_effort", default_value="false", description="Tells RViz that the cameras are best effort."
        ),
    ]


def declare_rviz(default: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument("rviz", default_value=default, description="Show raw beside enhanced.")


class Setup:
    """The arguments of one launch, read and checked before anything starts."""

    def __init__(self, context: LaunchContext, **fixed: Any) -> None:
        self.given = dict(context.launch_configurations)
        self.node = make_namespace_absolute(prefix_namespace(self.given.get("ros_namespace"), NAME))
        self.file = arguments.existing("params_file", self.given["params_file"])
        names = (*CAMERA_ARGUMENTS, *MODEL_ARGUMENTS)
        self.overrides = {name: self.given[name] for name in names if self.given.get(name)} | fixed
        self.values = arguments.read_parameters(self.file, self.node)
        if not self.values:
            get_logger(NAME).warning(f"{self.file} sets no parameter for {self.node}")
        self.values |= self.overrides
        self.cameras = arguments.camera_topics(self.values, self.node)
        self.environment = allocator.VARIABLES | dict(os.environ)  # As it is in the including file's scope.

    def flag(self, name: str) -> bool:
        return arguments.flag(name, self.given[name])

    def local_panes(self) -> viewing.Rows:
        """What RViz shows on the vehicle's own computer, if `rviz` asks for it."""
        if self.flag("rviz"):
            return self.panes()
        if self.flag("best_effort"):
            get_logger(NAME).warning(
                "best_effort is only for rviz:=true. The node follows each camera by itself"
            )
        return []

    def panes(self, tether: str | None = None, raw: bool = True) -> viewing.Rows:
        # A namespace of its own, or two topside computers would send each other decoded frames.
        private = f"/{NAME}_view_{uuid4().hex[:8]}"
        return viewing.panes(self.cameras, private, tether, raw, self.flag("best_effort"))

    def publishers_environment(self, processes: int) -> dict[str, str]:
        """For other programs' publishers of large images, when this many start together."""
        shared_memory.remove_abandoned_segments()
        choice = transport.for_publishers(self.environment, processes)
        get_logger(NAME).info(choice.note)
        for warning in choice.warnings:
            get_logger(NAME).warning(warning)
        return self.environment | choice.variables


class Enhance:
    """The node, started again when it ends. Launch's own respawn would loop on a bad set-up."""

    def __init__(self, setup: Setup, on_giving_up: Sequence[Action] = ()) -> None:
        self._setup = setup
        self._on_giving_up = list(on_giving_up)
        self._restarts = restarts.Restarts()
        self._ready = Path(launch_config.log_dir, f"{NAME}_{uuid4().hex[:8]}.ready").absolute()
        self._started = time.monotonic()

    def start(self) -> Action:
        files = [self._setup.file]
        if self._setup.overrides:
            files.append(_write(arguments.parameters_text(self._setup.node, self._setup.overrides), ".yaml"))
        return self._process(Node, package=PACKAGE, executable="enhance_node", parameters=files)

    def once_ready(self, action: Action) -> Action:
        """Holds the action back until the node's model is ready."""

        async def wait(context: LaunchContext) -> None:
            while not self._ready.exists():
                await asyncio.sleep(0.1)
            await context.emit_event(IncludeLaunchDescription(LaunchDescription([action])))

        return OpaqueCoroutine(coroutine=wait)

    def _process(self, kind: type, **options: Any) -> Action:
        self._started = time.monotonic()
        self._ready.unlink(missing_ok=True)
        environment = self._setup.environment | {READY_FILE: str(self._ready)}
        return kind(env=environment, output="both", on_exit=self._on_exit, **options)

    def _on_exit(self, event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        seconds = time.monotonic() - self._started
        if reason := self._restarts.refusal(event.returncode, seconds, self._ready.exists()):
            get_logger(NAME).error(f"Not restarting the node: {reason}. Its own message is above")
            return self._on_giving_up
        get_logger(NAME).warning("Restarting the node")
        # The finished command, because an including file's namespace and remappings are out of scope by now.
        again = self._process(ExecuteProcess, cmd=event.cmd)
        return [TimerAction(period=restarts.DELAY, actions=[again])]


def view(setup: Setup, rows: viewing.Rows, closes: bool = False) -> list[Action]:
    """RViz and its decoders. With `closes`, closing RViz ends the launch."""
    if not rows:
        return []
    config = _write(yaml.safe_dump(viewing.rviz_config(shipped("side_by_side.rviz"), rows)), ".rviz")
    # With decoders in every pane, RViz can slow nothing else, and needs no short lease over a tether.
    shares_topics = any(pane.transport is None for row in rows for pane in row)
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(config)],
        parameters=[{"use_sim_time": True}] if setup.values.get("use_sim_time") else None,
        env=transport.for_viewer(setup.environment) if shares_topics else setup.environment,
        on_exit=[Shutdown(reason="RViz was closed")] if closes else None,
    )
    decoded = [pane for row in rows for pane in row if pane.transport]
    environment = setup.publishers_environment(len(decoded) + 1) if decoded else {}  # And the node.
    return [rviz, *(_decoder(pane, environment) for pane in decoded)]


def _decoder(pane: viewing.Pane, environment: dict[str, str]) -> Action:
    if pane.best_effort and transport.ros_release(environment) == transport.HUMBLE:
        get_logger(NAME).warning(
            f"Humble's image_transport cannot decode a best-effort topic, so the pane of {pane.source} "
            "stays empty. Make the camera publish it reliable"
        )
    return Node(
        package="image_transport",
        executable="republish",
        name=pane.topic.strip("/").replace("/", "_"),
        arguments=[pane.transport, "raw"],  # Humble reads these, and later releases the parameters.
        parameters=[viewing.decoder_parameters(pane)],
        remappings=[(f"in/{pane.transport}", pane.source), ("out", pane.topic)],
        env=environment,
    )


def _write(text: str, suffix: str) -> Path:
    """A file among this launch's logs, where it shows later what was run."""
    with NamedTemporaryFile(
        prefix=f"{NAME}_", suffix=suffix, dir=launch_config.log_dir, delete=False
    ) as file:
        file.write(text.encode())
    return Path(file.name)
