import signal
import subprocess
import sys

import pytest

from watermamba.files import Output, OutputError

KILLED = """
import os, signal, sys
from pathlib import Path
from watermamba.files import Output

with Output(Path(sys.argv[1])).writing() as partial:
    partial.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("spelling", ["new/../p.jpg", "a/b/../../p.jpg", "link.jpg", "here/new/../p.jpg"])
def test_every_spelling_of_an_existing_file_is_refused(tmp_path, spelling):
    (photo := tmp_path / "p.jpg").write_text("mine")
    (tmp_path / "link.jpg").symlink_to("p.jpg")
    (tmp_path / "here").symlink_to(".")
    with pytest.raises(OutputError, match="is the input"):
        Output(tmp_path / spelling, [photo], force=True)
    with pytest.raises(OutputError, match="--force"):
        Output(tmp_path / spelling)
    with pytest.raises(OutputError, match="--force"):
        Output(tmp_path / "new/..", names=[spelling])
    with Output(tmp_path / spelling, force=True).writing() as partial:
        partial.write_text("new")
    assert photo.read_text() == "new"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["here", "link.jpg", "p.jpg"]


@pytest.mark.parametrize("force", [False, True])
def test_of_two_runs_only_the_first_wins(tmp_path, force):
    first, second = (Output(tmp_path / name, force=force) for name in ("out", "x/../out"))
    with first.writing() as partial:
        partial.write_text("first")
        with pytest.raises(OutputError, match="another run"), second.writing():
            pytest.fail("It must not start.")
    with pytest.raises(OutputError, match="meanwhile"), second.writing() as partial:
        partial.write_text("second")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["first"]


def test_a_folder_keeps_a_file_that_appeared_meanwhile(tmp_path):
    with pytest.raises(OutputError, match="meanwhile"), Output(tmp_path, names="ab").writing() as folder:
        for file in (folder / "a", folder / "b"):
            file.write_text("ours")
        (tmp_path / "b").write_text("theirs")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"b": "theirs"}


def test_the_next_run_clears_what_a_killed_one_left(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out"]).returncode == -signal.SIGKILL
    assert list(tmp_path.glob(".partial-*/out"))
    with Output(tmp_path / "out").writing() as partial:
        partial.write_text("whole")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]
