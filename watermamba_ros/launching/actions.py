"""The arguments and actions that the launch files share."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from uuid import uuid4

import yaml
from ament_index_python import get_package_share_directory
from launch.action import Action
from launch.actions import DeclareLaunchArgument, ExecuteProcess, RegisterEventHandler, Shutdown, TimerAction
from launch.event_handlers import OnProcessIO
from launch.launch_context import LaunchContext
from launch.logging import get_logger, launch_config
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from watermamba_ros.launching import arguments, environment, restarts, viewing
from watermamba_ros.process import NAME, PACKAGE, READY

CAMERA_ARGUMENTS = {
    "cameras": "Image or CompressedImage topics, separated by commas.",
    "stereo": "Stereo pairs, separated by commas: left, right, left, right.",
}
MODEL_ARGUMENTS = {
    "model": "A preset's name or a weights file.",
    "backend": "auto, torch, onnxruntime or tensorrt.",
}


def shipped(name: str) -> Path:
    return Path(get_package_share_directory(PACKAGE), "config", name)


def declare(parameters: dict[str, str]) -> list[Action]:
    """The parameters file, and arguments that override it."""
    path = str(shipped("enhance.yaml"))
    return [
        DeclareLaunchArgument("params_file", default_value=path, description="The node's parameters."),
        *(
            DeclareLaunchArgument(name, default_value="", description=f"{about} Overrides params_file.")
            for name, about in parameters.items()
        ),
    ]


def declare_rviz(default: str) -> list[Action]:
    return [
        DeclareLaunchArgument("rviz", default_value=default, description="Show raw beside enhanced."),
        DeclareLaunchArgument(
            "best_effort", default_value="false", description="Tells RViz that the cameras are best effort."
        ),
    ]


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
        self._inherited = dict(os.environ)

    def flag(self, name: str) -> bool:
        return arguments.flag(name, self.given[name])

    def local_panes(self) -> viewing.Rows:
        """What the arguments of `declare_rviz` ask for."""
        return self.panes(best_effort=self.flag("best_effort")) if self.flag("rviz") else []

    def panes(self, **options: bool) -> viewing.Rows:
        # A namespace of its own, or two topside computers would send each other decoded frames.
        return viewing.panes(self.cameras, f"/{NAME}_view_{uuid4().hex[:8]}", **options)

    def variables(self, processes: int = 1, rows: viewing.Rows = ()) -> dict[str, str]:
        """The environment for this many processes and the decoders of these rows."""
        processes += sum(pane.source is not None for row in rows for pane in row)
        variables, note = environment.for_images(self._inherited, shipped("fastdds.xml"), processes)
        get_logger(NAME).info(note)
        return variables

    def viewer_variables(self) -> dict[str, str]:
        return environment.for_viewer(self._inherited, shipped("fastdds_viewer.xml"), shipped("fastdds.xml"))


class Enhance:
    """The node, started again when it ends. Launch's own respawn would loop on a bad set-up."""

    def __init__(
        self, setup: Setup, once_ready: Sequence[Action] = (), on_giving_up: Sequence[Action] = ()
    ) -> None:
        self._setup = setup
        self._once_ready, self._on_giving_up = list(once_ready), list(on_giving_up)
        self._restarts = restarts.Restarts()
        self._started, self._ready = time.monotonic(), False

    def start(self, variables: dict[str, str]) -> list[Action]:
        files = [self._setup.file]
        if self._setup.overrides:
            files.append(_write(arguments.parameters_text(self._setup.node, self._setup.overrides), ".yaml"))
        return self._watched(Node, variables, package=PACKAGE, executable="enhance_node", parameters=files)

    def _watched(self, kind: type, variables: dict[str, str], **options: Any) -> list[Action]:
        self._started, self._ready = time.monotonic(), False
        process = kind(env=variables, output="both", on_exit=self._on_exit, **options)
        watch = OnProcessIO(target_action=process, on_stdout=self._on_output, on_stderr=self._on_output)
        return [RegisterEventHandler(watch), process]

    def _on_output(self, event: Any) -> list[Action]:
        if READY.encode() not in event.text:
            return []
        self._ready = True
        actions, self._once_ready = self._once_ready, []
        return actions

    def _on_exit(self, event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        if reason := self._restarts.refusal(event.returncode, time.monotonic() - self._started, self._ready):
            get_logger(NAME).error(f"Not restarting the node: {reason}. Its own message is above")
            return self._on_giving_up
        get_logger(NAME).warning("Restarting the node")
        # The finished command, because an including file's namespace and remappings are out of scope by now.
        again = self._watched(ExecuteProcess, self._setup.variables(), cmd=event.cmd)
        return [TimerAction(period=restarts.DELAY, actions=again)]


def view(setup: Setup, rows: viewing.Rows, variables: dict[str, str], closes: bool = False) -> list[Action]:
    """RViz and its decoders. With `closes`, closing RViz ends the launch."""
    if not rows:
        return []
    config = _write(yaml.safe_dump(viewing.rviz_config(shipped("side_by_side.rviz"), rows)), ".rviz")
    # With decoders in every pane, RViz can slow nothing else, and needs no short lease over a tether.
    shares_topics = any(pane.source is None for row in rows for pane in row)
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(config)],
        parameters=[{"use_sim_time": True}] if setup.values.get("use_sim_time") else None,
        env=setup.viewer_variables() if shares_topics else variables,
        on_exit=[Shutdown(reason="RViz was closed")] if closes else None,
    )
    sources = [pane for row in rows for pane in row if pane.source]
    return [rviz, *(_decoder(pane, variables) for pane in sources)]


def _decoder(pane: viewing.Pane, variables: dict[str, str]) -> Action:
    return Node(
        package="image_transport",
        executable="republish",
        name=pane.topic.strip("/").replace("/", "_"),
        arguments=["compressed", "raw"],  # Humble reads these, and later releases the parameters.
        parameters=[{"in_transport": "compressed", "out_transport": "raw"}],
        remappings=[("in/compressed", pane.source), ("out", pane.topic)],
        env=variables,
    )


def _write(text: str, suffix: str) -> Path:
    """A file among this launch's logs, where it shows later what was run."""
    with NamedTemporaryFile(
        prefix=f"{NAME}_", suffix=suffix, dir=launch_config.log_dir, delete=False
    ) as file:
        file.write(text.encode())
    return Path(file.name)
