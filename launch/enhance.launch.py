"""Runs the node, and restarts it if it dies."""

from launch import Action, LaunchContext, LaunchDescription

from watermamba_ros.launching.actions import (
    CAMERA_ARGUMENTS,
    MODEL_ARGUMENTS,
    Enhance,
    Setup,
    declare,
    declare_rviz,
    describe,
    view,
)


def start(context: LaunchContext) -> list[Action]:
    setup = Setup(context)
    return [*view(setup, setup.local_panes()), Enhance(setup).start()]


def generate_launch_description() -> LaunchDescription:
    return describe(__file__, [*declare(CAMERA_ARGUMENTS | MODEL_ARGUMENTS), declare_rviz("false")], start)
