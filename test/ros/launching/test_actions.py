"""The launch files under real launch, with the real node. RViz, the decoder and the player only record."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

pytest.importorskip("launch_ros")

from camera_messages import distance, image, scene
from ros_rig import BUILD_PATIENCE
from waiting import PATIENCE, until

from watermamba_ros.feed.images import to_frame

ROOT = Path(__file__).parents[3]
# Includes a launch file in a namespace, as a vehicle's own does.
PARENT = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import PushRosNamespace

namespace, path, *given = sys.argv[1:]
given = [argument.split(":=", 1) for argument in given]
include = IncludeLaunchDescription(PythonLaunchDescriptionSource(path), launch_arguments=given)
service = LaunchService()
service.include_launch_description(LaunchDescription([GroupAction([PushRosNamespace(namespace), include])]))
sys.exit(service.run())
"""
RECORDER = """#!{python}
import json, os, sys, time
with open({record!r}, "a") as file:
    print(json.dumps([sys.argv, dict(os.environ)]), file=file)
{then}
"""


class Launcher:
    """An installation in the rig's folder, and the launch that runs from it."""

    def __init__(self, rig):
        self.rig, self.prefix = rig, rig.folder / "install"
        for package in ("watermamba_ros", "rviz2", "image_transport"):
            self._file(f"share/ament_index/resource_index/packages/{package}", "")
        self._file("share/watermamba_ros/package.xml", "").with_name("config").symlink_to(ROOT / "config")
        self._file("lib/watermamba_ros/enhance_node", (ROOT / "resource" / "enhance_node").read_text())
        self.stand_in("lib/rviz2/rviz2")
        self.stand_in("lib/image_transport/republish")
        self.stand_in("bin/ros2", then="")

    def _file(self, name, text):
        path = self.prefix / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def stand_in(self, name, then="time.sleep(600)"):
        self._file(name, RECORDER.format(python=sys.executable, record=str(self.prefix / "calls"), then=then))

    def calls(self, program):
        """The arguments and the environment of each start of a stand-in."""
        with (self.prefix / "calls").open("a+") as file:
            file.seek(0)
            return [(argv[1:], env) for argv, env in map(json.loads, file) if argv[0].endswith(program)]

    def start(self, name, *arguments):
        environment = os.environ | {
            "AMENT_PREFIX_PATH": f"{self.prefix}:{os.environ.get('AMENT_PREFIX_PATH', self.prefix)}",
            "PATH": f"{self.prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "ROS_LOG_DIR": str(self.rig.folder),
            "PYTHONUNBUFFERED": "1",
        }
        command = [sys.executable, "-c", PARENT, self.rig.namespace, ROOT / "launch" / name, *arguments]
        with (self.rig.folder / "launch.txt").open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment, cwd=self.rig.folder, start_new_session=True
            )
        self.rig.callback(self._end)
        return self.process

    def _end(self):
        print(self.log)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    @property
    def log(self):
        return (self.rig.folder / "launch.txt").read_text()

    def nodes(self):
        return [int(pid) for pid in re.findall(r"enhance_node.*process started with pid \[(\d+)", self.log)]

    def shown(self):
        [(arguments, _)] = until(lambda: self.calls("rviz2"))
        config = yaml.safe_load(Path(arguments[arguments.index("-d") + 1]).read_text())
        return [display["Topic"]["Value"] for display in config["Visualization Manager"]["Displays"]]


@pytest.fixture
def launcher(rig):
    return Launcher(rig)


def test_it_enhances_restarts_a_killed_node_and_stops_cleanly(rig, launcher):
    file = rig.folder / "my dive.yaml"
    values = {"cameras": ["unused"], "threads": 1, "warmup_wait": BUILD_PATIENCE}
    file.write_text(yaml.safe_dump({rig.topic("watermamba"): {"ros__parameters": values}}))
    process = launcher.start(
        "enhance.launch.py", "cameras:=a/image_raw,b", f"params_file:={file}", "rviz:=true"
    )
    assert launcher.shown() == [*map(rig.topic, ["a/image_raw", "a/image_enhanced", "b", "b_enhanced"])]
    assert "fastdds_viewer.xml" in str(launcher.calls("rviz2"))
    camera, viewer = rig.camera("a/image_raw"), rig.viewer("a/image_enhanced")
    for run in (1, 2):
        until(lambda run=run: launcher.log.count("is ready on") == run, timeout=BUILD_PATIENCE)
        assert distance(to_frame(camera.connect(viewer, image(scene()))), scene()) > 3
        variables = Path(f"/proc/{launcher.nodes()[-1]}/environ").read_text()
        assert "MALLOC_MMAP_THRESHOLD_=33554432" in variables
        assert launcher.log.count("fastdds_localhost.xml") == run
        if run == 1:
            os.kill(launcher.nodes()[0], signal.SIGKILL)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 0
    assert f"process has finished cleanly [pid {launcher.nodes()[1]}]" in launcher.log
    assert len(launcher.nodes()) == 2


@pytest.mark.parametrize("model", ["1e3", "$(touch x) 'a\": [é, #"])
def test_a_bad_setup_is_tried_once_and_its_text_stays_text(launcher, model):
    launcher.start("enhance.launch.py", f"model:={model}").wait(PATIENCE)
    assert f"{model}: no such weights file" in launcher.log
    assert len(launcher.nodes()) == 1


def test_a_node_that_cannot_start_is_given_up(launcher):
    launcher.stand_in("lib/watermamba_ros/enhance_node", then="import missing_library")
    launcher.start("enhance.launch.py").wait(PATIENCE)
    assert len(launcher.calls("enhance_node")) == 5
    assert "Not restarting" in launcher.log


def test_a_missing_parameters_file_starts_nothing(launcher):
    assert launcher.start("enhance.launch.py", "params_file:=lost.yaml").wait(PATIENCE) == 1
    assert "params_file:=lost.yaml names no file" in launcher.log
    assert not launcher.nodes()


def test_the_topside_view_decodes_compressed_topics_for_rviz(launcher):
    launcher.start(
        "view.launch.py", "cameras:=/front/image_raw", "video:=true", "best_effort:=1", "videos:=1"
    )
    raw, enhanced = launcher.shown()
    assert "fastdds_viewer.xml" not in str(launcher.calls("rviz2"))
    until(lambda: len(launcher.calls("republish")) == 2)
    rules = {
        tuple(word for word in arguments if word.startswith(("in/", "out:=")))
        for arguments, _ in launcher.calls("republish")
    }
    assert rules == {
        ("in/compressed:=/front/image_raw/compressed", f"out:={raw}"),
        ("in/ffmpeg:=/front/image_enhanced/ffmpeg", f"out:={enhanced}"),
    }
    files = [words[words.index("--params-file") + 1] for words, _ in launcher.calls("republish")]
    assert sum("reliability: best_effort" in Path(file).read_text() for file in files) == 1
    assert "ignores the argument videos. Did you mean video?" in launcher.log
    assert not launcher.nodes()


def test_replay_waits_for_the_model_and_ends_with_the_bag(rig, launcher):
    bag = rig.folder / "dive 1; $(touch x)"
    bag.mkdir()
    assert launcher.start("replay.launch.py", f"bag:={bag}").wait(BUILD_PATIENCE) == 0
    [(arguments, _)] = launcher.calls("ros2")
    assert arguments[:4] == ["bag", "play", str(bag), "--clock"]
    assert launcher.log.index("is ready on") < launcher.log.index("[ros2-")
    assert '"use_sim_time": true' in next(rig.folder.glob("*/watermamba_*.yaml")).read_text()
