import re

import pytest
import torch
from typer.testing import CliRunner

from watermamba import Enhancer
from watermamba.backends.onnx_runner import OnnxRunner
from watermamba.errors import BackendError
from watermamba_tools import checkup
from watermamba_tools.cli import app


@pytest.fixture
def doctor(monkeypatch):
    """The command, quick, and as on a machine with no GPU."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(checkup, "TIMING_SECONDS", 1e-9)
    return lambda *words: CliRunner().invoke(app, ["doctor", *words])


def test_a_healthy_machine_passes_and_what_is_absent_is_skipped(doctor):
    result = doctor()
    assert result.exit_code == 0, result.output
    assert re.search(rf"^torch +{re.escape(torch.__version__)}$", result.output, re.MULTILINE)
    for name in ("numba scan", "CPU, chunked scan", "onnxruntime"):
        assert re.search(rf"{name} +ok +[\d.]+ ms, 0\.\d+ levels", result.output)
    assert re.search("tensorrt +skipped", result.output)
    assert re.search("whole 720p frame +ok .* ONNX Runtime", result.output)
    assert re.search("^Terms .*non-commercial", result.output, re.MULTILINE)


def test_a_painter_that_does_nothing_fails(doctor, monkeypatch):
    monkeypatch.setattr(Enhancer, "__call__", lambda _, frame: frame)
    result = doctor("--backend", "onnxruntime")
    assert result.exit_code == 1
    assert re.search("whole 720p frame +FAILED: .*unchanged", result.output)


@pytest.mark.parametrize("fault", [0.01, float("nan")])
def test_a_back_end_that_disagrees_fails(doctor, monkeypatch, fault):
    run = OnnxRunner.__call__
    monkeypatch.setattr(OnnxRunner, "__call__", lambda runner, image: run(runner, image) + fault)
    result = doctor()
    assert result.exit_code == 1
    assert re.search("onnxruntime +FAILED", result.output)
    assert re.search("numba scan +ok", result.output)


def test_a_back_end_that_is_named_must_be_there(doctor):
    result = doctor("--backend", "tensorrt")
    assert result.exit_code == 1
    assert re.search("FAILED: .*install", result.output)


def test_an_unknown_back_end_is_an_error(doctor):
    assert isinstance(doctor("--backend", "tpu").exception, BackendError)


@pytest.mark.cuda
def test_every_back_end_on_a_gpu_passes():
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 0, result.output
    assert re.search("GPU, chunked scan +ok", result.output)
    assert re.search("painter, GPU +ok", result.output)
