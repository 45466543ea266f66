"""For the topside computer: shows the cameras in RViz, taking only compressed images over the tether."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from watermamba_ros.launching.actions import CAMERA_ARGUMENTS, Setup, declare, view


def start(context: LaunchContext) -> list[Action]:
    setup = Setup(context)
    rows = setup.panes(tether=True, raw=setup.flag("raw"))
    return view(setup, rows, closes=True)


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *declare(CAMERA_ARGUMENTS),
            DeclareLaunchArgument(
                "raw", default_value="true", description="Also show each camera's own compressed topic."
            ),
            OpaqueFunction(function=start),
        ]
    )
