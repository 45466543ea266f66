"""Plays a bag through the node on simulated time, once the model is ready, and ends with the bag."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, Shutdown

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
from watermamba_ros.launching.arguments import player_command


def start(context: LaunchContext) -> list[Action]:
    setup = Setup(context, use_sim_time=True, autostart=True)
    command = player_command(setup.given["bag"], setup.given["rate"], setup.flag("loop"), setup.cameras)
    environment = setup.publishers_environment(2)  # The player and the node.
    player = ExecuteProcess(cmd=command, env=environment, output="screen", on_exit=[Shutdown()])
    node = Enhance(setup, on_giving_up=[Shutdown()])
    return [*view(setup, setup.local_panes(), closes=True), node.start(), node.once_ready(player)]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument("bag", description="The bag's folder or file."),
        *declare(CAMERA_ARGUMENTS | MODEL_ARGUMENTS),
        DeclareLaunchArgument("rate", default_value="1", description="The speed of playback."),
        DeclareLaunchArgument("loop", default_value="false", description="Play it again and again."),
        declare_rviz("true"),
    ]
    return describe(__file__, arguments, start)
