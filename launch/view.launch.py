"""For the topside computer: shows the cameras in RViz, taking only JPEG or H.264 over the tether."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument

from watermamba_ros.launching.actions import CAMERA_ARGUMENTS, Setup, declare, describe, view


def start(context: LaunchContext) -> list[Action]:
    setup = Setup(context)
    rows = setup.panes(tether="ffmpeg" if setup.flag("video") else "compressed", raw=setup.flag("raw"))
    return view(setup, rows, closes=True)


def generate_launch_description() -> LaunchDescription:
    arguments = [
        *declare(CAMERA_ARGUMENTS),
        DeclareLaunchArgument(
            "raw", default_value="true", description="Also show each camera's own compressed topic."
        ),
        DeclareLaunchArgument(
            "video", default_value="false", description="Take the enhanced pictures as H.264, not JPEG."
        ),
    ]
    return describe(__file__, arguments, start)
