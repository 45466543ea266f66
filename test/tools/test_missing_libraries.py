"""The command in a new process, with some libraries hidden from it."""

import re
import subprocess
import sys

import pytest


def run_without(modules, *words):
    script = f"""
import sys
sys.modules.update(dict.fromkeys({modules!r}))
from watermamba_tools.__main__ import main
main()
"""
    return subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)


def test_doctor_needs_no_pytorch_to_check_a_small_preset():
    result = run_without(("torch", "onnx", "triton"), "doctor")
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"onnxruntime +ok .* levels of 255 away", result.stdout)
    assert re.search(r"numba scan +skipped: .*pip install torch", result.stdout)


@pytest.mark.parametrize(
    ("module", "words", "advice"),
    [
        ("torch", ("export", "never.onnx"), "pip install torch onnx"),
        ("torch", ("train", "pairs", "--out", "never"), "pip install torch onnx"),
        ("typer", ("--help",), "typer is not installed"),
    ],
)
def test_a_missing_library_gets_one_line_that_says_what_to_install(module, words, advice):
    result = run_without((module,), *words)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert advice in line
