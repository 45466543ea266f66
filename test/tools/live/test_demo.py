import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from watermamba import Enhancer
from watermamba_tools.bench.footage import water
from watermamba_tools.cli import app
from watermamba_tools.media import open_recording
from watermamba_tools.media.video import VideoWriter

AWKWARD = "-dive: 'récif' \"1\" $(shell touch made) $(touch run) `touch run`; 100% #*.mp4"


def make_video(path, count=12):
    frame = cv2.GaussianBlur(water(320, 180), (0, 0), 2)
    with VideoWriter(path) as writer:
        for number in range(count):
            writer.write(frame, number / 20)
    return frame


def distance(first, second):
    """The mean difference in levels, below the captions."""
    return np.abs(first[30:].astype(float) - second[30:]).mean()


def test_a_video_comes_out_beside_its_enhancement_across_takes(watermamba, tmp_path):
    frame = make_video(tmp_path / AWKWARD)
    short_takes = "from watermamba_tools.live import takes; takes.TAKE_BYTES = 5 * 320 * 180 * 3"
    process = watermamba("demo", "--threads", "1", "--", AWKWARD, first=short_takes)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    assert re.findall(r"(\d+) frames played", output) == ["5", "10", "12"]
    assert re.search(r"Delivered +[1-9]\d* of 12 frames", output)
    assert re.search(r"Frame rate +[\d.]+ Hz.*\nLatency +[\d.]+ ms", output)

    shots = list(open_recording(tmp_path / "demo/side_by_side.mp4").shots())
    assert 10 <= len(shots) <= 12  # It starts with the first frame delivered.
    assert np.diff([shot.stamp for shot in shots]) == pytest.approx(1 / 20, abs=1e-3)
    enhanced = Enhancer(threads=1)(next(open_recording(tmp_path / AWKWARD).shots()).frame)
    assert distance(frame, enhanced) > 12
    for both in (shots[0].frame, shots[-1].frame, cv2.imread(str(tmp_path / "demo/side_by_side.jpg"))):
        left, right = np.hsplit(both, 2)
        assert distance(left, frame) < 4
        assert distance(right, enhanced) < 6


def test_a_node_that_cannot_start_is_explained_and_leaves_no_video(watermamba, tmp_path):
    make_video(tmp_path / "dive.mp4", count=1)
    process = watermamba("demo", "dive.mp4", "--model", "no such: weights")
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 1
    assert "no such: weights" in output and "Traceback" not in output
    assert not list(tmp_path.glob("demo/*"))


def test_a_photo_and_the_demos_own_video_are_refused(tmp_path):
    pytest.importorskip("rclpy")
    video, photo = tmp_path / "side_by_side.mp4", tmp_path / "photo.png"
    cv2.imwrite(str(photo), make_video(video, count=1))
    for source, cause in ((photo, "watermamba enhance"), (video, "never overwritten")):
        result = CliRunner().invoke(app, ["demo", str(source), "--out", str(tmp_path)])
        assert cause in str(result.exception)


@pytest.mark.parametrize("words", [["demo"], ["soak"], ["bench", "node"]])
def test_a_missing_rclpy_is_explained(monkeypatch, words):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    assert re.search("cannot find rclpy.*make setup", str(CliRunner().invoke(app, words).exception))


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("name", [AWKWARD, None])
def test_make_passes_the_files_name_on_as_text(tmp_path, monkeypatch, name):
    for inherited in ("INPUT", "MAKEFLAGS", "MAKELEVEL"):
        monkeypatch.delenv(inherited, raising=False)
    echo = tmp_path / "watermamba"
    echo.write_text(f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]))")
    echo.chmod(0o755)
    makefile = Path(__file__).parents[3] / "Makefile"
    command = [
        "make",
        "-f",
        makefile,
        "--old-file=setup",
        "demo",
        "BIN=.",
        *([f"INPUT={name}"] if name else []),
    ]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path)) == ["demo", "--", *filter(None, [name])]
    assert list(tmp_path.iterdir()) == [echo]
