import onnx
from typer.testing import CliRunner

from watermamba.errors import BackendError
from watermamba.net import export
from watermamba_tools.cli import app


def test_export_writes_a_checked_model(tmp_path):
    path = tmp_path / "new folder" / "fast.onnx"
    result = CliRunner().invoke(app, ["export", str(path)])
    assert result.exit_code == 0, result.output
    assert "agrees with PyTorch" in result.output
    assert [tensor.name for tensor in onnx.load(path).graph.input] == ["image"]


def test_a_failed_check_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "fast.onnx"
    path.write_text("old")
    monkeypatch.setattr(export, "TOLERANCE", -1)
    assert "--force" in str(CliRunner().invoke(app, ["export", str(path)]).exception)
    assert isinstance(CliRunner().invoke(app, ["export", str(path), "--force"]).exception, BackendError)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_weights_given_as_the_output_are_not_overwritten(tmp_path):
    path = tmp_path / "mine.safetensors"
    path.write_text("weights")
    assert CliRunner().invoke(app, ["export", str(path)]).exit_code == 2
    assert path.read_text() == "weights"
