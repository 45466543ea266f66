"""Plays a bag through the node on simulated time, once the model is ready, and ends with the bag."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from watermamba_ros.launching.actions import (
    CAMERA_ARGUMENTS,
    MODEL_ARGUMENTS,
    Enhance,
    Setup,
    declare,
    declare_rviz,
    view,
)
from watermamba_ros.launching.arguments import player_command


def start(context: LaunchContext) -> list[Action]:
    setup = Setup(context, use_sim_time=True, autostart=True)
    command = player_command(setup.given["bag"], setup.given["rate"], setup.flag("loop"), setup.cameras)
    rows = setup.local_panes()
    variables = setup.variables(2, rows)
    player = ExecuteProcess(cmd=command, env=variables, output="screen", on_exit=[Shutdown()])
    node = Enhance(setup, once_ready=[player], on_giving_up=[Shutdown()])
    return [*view(setup, rows, variables, closes=True), *node.start(variables)]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="The bag's folder or file."),
            *declare(CAMERA_ARGUMENTS | MODEL_ARGUMENTS),
            DeclareLaunchArgument("rate", default_value="1", description="The speed of playback."),
            DeclareLaunchArgument("loop", default_value="false", description="Play it again and again."),
            *declare_rviz("true"),
            OpaqueFunction(function=start),
        ]
    )
