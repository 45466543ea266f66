import json
import subprocess
import sys
from functools import partial

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from watermamba_tools.bench import encodings, footage, stream, timing
from watermamba_tools.cli import app


def bench(*arguments):
    result = CliRunner().invoke(app, ["bench", "--json", *arguments], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def brief(monkeypatch):
    for suite in (stream, encodings):
        monkeypatch.setattr(suite, "race", partial(timing.race, seconds=0.01))
    monkeypatch.setattr(stream, "SIZES", [(65, 49)])


def test_the_default_suite_is_a_stream_beside_clahe(brief):
    rows = [(row["what"].partition(" (")[0], row["baseline"]) for row in bench()]
    assert rows == [("Stream, clear, 65 x 49", "CLAHE"), ("Stream, murky, 65 x 49", "CLAHE")]


def test_every_kind_of_encoding_has_a_row(brief):
    names = {row["what"].split(",")[0] for row in bench("encodings")}
    assert names >= {"rgb8", "bayer_rggb8", "yuv422", "bgr16"}


def test_the_baseline_is_clahe_on_lightness():
    frame, equaliser = footage.water(64, 48), cv2.createCLAHE(2.0, (8, 8))
    lightness, a, b = cv2.split(cv2.cvtColor(frame, cv2.COLOR_BGR2Lab))
    expected = cv2.cvtColor(cv2.merge([equaliser.apply(lightness), a, b]), cv2.COLOR_Lab2BGR)
    assert np.array_equal(stream.clahe(frame, 2), expected)


def test_a_race_gives_each_call_its_own_median(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(timing.time, "perf_counter", lambda: now[0])

    def takes(seconds):
        now[0] += seconds

    assert timing.race(partial(takes, 0.002), partial(takes, 5)) == pytest.approx([2, 5000])


def test_an_unknown_suite_is_refused():
    result = CliRunner().invoke(app, ["bench", "steam"])
    assert result.exit_code == 2
    assert "steam" in result.output


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "watermamba_tools", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"torch", "numba", "cv2", "av", "rclpy"}
