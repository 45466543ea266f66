"""Runs the node, and restarts it if it dies."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction

from watermamba_ros.launching.actions import (
    CAMERA_ARGUMENTS,
    MODEL_ARGUMENTS,
    Enhance,
    Setup,
    declare,
    declare_rviz,
    view,
)


def start(context: LaunchContext) -> list[Action]:
    setup = Setup(context)
    rows = setup.local_panes()
    variables = setup.variables(1, rows)
    return [*view(setup, rows, variables), *Enhance(setup).start(variables)]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *declare(CAMERA_ARGUMENTS | MODEL_ARGUMENTS),
            *declare_rviz("false"),
            OpaqueFunction(function=start),
        ]
    )
