"""The choice of a back end, and what each does in a forked process or with a damaged cache."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from watermamba import Enhancer, backends, scan, weights
from watermamba.backends import cache, candidates, torch_runner
from watermamba.config import PRESETS, Config
from watermamba.errors import BackendError
from watermamba.files import cache_dir
from watermamba.net.network import WaterMamba

FRAME = (np.random.default_rng(0).uniform(0.3, 1, (90, 160, 3)) * (210, 190, 80)).astype(np.uint8)
COMPILER_VARIABLES = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")


@pytest.fixture
def new_cache(tmp_path, monkeypatch):
    """An empty cache, in a process that has not yet told the compilers of one."""
    environment = {name: value for name, value in os.environ.items() if name not in COMPILER_VARIABLES}
    monkeypatch.setattr(os, "environ", environment | {"XDG_CACHE_HOME": str(tmp_path / "cache")})
    monkeypatch.setattr(cache, "_compiler_folder", cache._compiler_folder.__wrapped__)


def test_torch_and_onnxruntime_agree_within_a_level():
    first, second = (Enhancer(backend=name)(FRAME).astype(int) for name in ("torch", "onnxruntime"))
    assert np.abs(first - second).max() <= 1


def test_an_unknown_back_end_lists_the_known_ones():
    with pytest.raises(BackendError, match="onnxruntime"):
        Enhancer(backend="cuda")


@pytest.mark.parametrize("preset", PRESETS)
def test_only_the_paper_network_is_compiled(preset):
    names = [each.name for each in candidates.candidates(weights.locate(preset), 0, print)]
    assert any("compiled" in name for name in names) == (preset == "paper")


def test_auto_logs_a_gpu_path_that_is_wrong_and_takes_the_next(monkeypatch, caplog, new_cache):
    class Wrong(torch_runner.CpuRunner):
        def __init__(self, path, scan_name, fuse):
            super().__init__(path, 0)

        def __call__(self, image):
            return super().__call__(image) + 0.01

    monkeypatch.setattr(candidates, "needs_gpu", lambda: "")
    monkeypatch.setattr(torch_runner, "CudaRunner", Wrong)
    assert "ONNX Runtime" in Enhancer().backend
    assert "levels of 255 away" in caplog.text


@pytest.mark.parametrize(("version", "usable"), [("3.3.1", False), ("3.4.0", True), ("3.10.0+git1", True)])
def test_the_triton_scan_is_skipped_if_triton_is_too_old_for_it(monkeypatch, version, usable):
    monkeypatch.setattr(pytest.importorskip("triton"), "__version__", version)
    monkeypatch.setattr(candidates, "needs_gpu", lambda: "")
    monkeypatch.setattr(scan, "available", scan.available.__wrapped__)
    lacks = {each.name: each.lacks() for each in candidates.candidates(weights.locate("fast"), 0, print)}
    assert (lacks["torch, GPU, triton scan"] == "") == usable


def test_a_pytorch_that_cannot_be_imported_leaves_the_cpu(monkeypatch, tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('libcudnn.so.9: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch")
    monkeypatch.setattr(candidates, "has_driver", lambda: True)
    assert "ONNX Runtime" in Enhancer().backend


@pytest.mark.parametrize(
    ("online", "version", "expected"),
    [("0-7", "1.23.2", "ONNX Runtime"), ("0-1,4-5", "1.27.0", "ONNX Runtime"), ("0-3", "1.26.0", "NumPy")],
)
def test_an_arm_board_avoids_an_onnx_runtime_that_would_crash(
    monkeypatch, tmp_path, caplog, online, version, expected
):
    reference = Enhancer(backend="onnxruntime")(FRAME)
    (tmp_path / "online").write_text(f"{online}\n")
    (tmp_path / "present").write_text("0-7\n")
    monkeypatch.setattr(candidates, "CPUS", tmp_path)
    monkeypatch.setattr(candidates, "platform", Mock(machine=lambda: "aarch64"))
    monkeypatch.setattr(candidates, "distributions", lambda name: [Mock(version=version)])
    monkeypatch.setitem(sys.modules, "torch", None)
    enhancer = Enhancer()
    assert enhancer.backend.startswith(expected)
    assert ("would crash" in caplog.text) == (expected == "NumPy")
    assert np.abs(enhancer(FRAME).astype(int) - reference).max() <= 1


def test_compiled_code_is_kept_in_our_cache_until_it_fails(new_cache):
    with cache.compiler_cache():
        folders = [Path(os.environ[name]) for name in COMPILER_VARIABLES]
        for folder in folders:
            folder.mkdir()
    assert all(folder.is_dir() and folder.is_relative_to(cache_dir()) for folder in folders)
    with pytest.raises(EOFError), cache.compiler_cache():
        raise EOFError
    assert not any(folder.exists() for folder in folders)


def test_a_triton_kernel_with_an_empty_file_is_removed_at_the_start(new_cache):
    for name, contents in (("whole", "code"), ("cut", "")):
        (kernel := cache_dir() / "compiled" / "triton" / name).mkdir(parents=True)
        (kernel / "paint.json").write_text("{}")
        (kernel / "paint.cubin").write_text(contents)
    with cache.compiler_cache():
        assert [path.name for path in Path(os.environ["TRITON_CACHE_DIR"]).iterdir()] == ["whole"]


def test_a_folder_that_the_user_named_is_used_and_never_removed(new_cache, tmp_path):
    os.environ["TRITON_CACHE_DIR"] = str(tmp_path)
    with pytest.raises(EOFError), cache.compiler_cache():
        raise EOFError
    assert os.environ["TRITON_CACHE_DIR"] == str(tmp_path)
    assert tmp_path.is_dir()


def test_the_compilers_get_another_folder_if_the_cache_cannot_be_written(new_cache, caplog):
    cache_dir().parent.write_text("a file, where a folder should be")
    with cache.compiler_cache():
        Path(os.environ["TRITON_CACHE_DIR"]).mkdir()
    assert "cannot be written" in caplog.text


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_the_same_result_and_can_end(tmp_path):
    path = tmp_path / "large.safetensors"  # enough pixels to be shared between threads
    weights.save(WaterMamba(Config(size=128, widths=(8,), plain=True)), path, {})
    script = f"""
import numpy, os, signal, sys, watermamba
frame = numpy.random.default_rng(0).integers(0, 256, (50, 70, 3), numpy.uint8)
start = lambda: [watermamba.Enhancer({str(path)!r}, name, threads=2) for name in ("torch", "onnxruntime")]
enhancers = start()
expected = enhancers[0](frame)
if os.fork() == 0:
    signal.alarm(60)
    sys.exit(not all(numpy.allclose(each(frame), expected, 0, 1) for each in enhancers + start()))
sys.exit(os.wait()[1] != 0)
"""
    on_cpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert subprocess.run([sys.executable, "-c", script], env=on_cpu).returncode == 0


@pytest.mark.cuda
@pytest.mark.parametrize("preset", PRESETS)
def test_auto_takes_the_triton_scan_and_paints_on_the_gpu(preset):
    enhancer = Enhancer(preset)
    assert enhancer.backend.endswith("triton scan, compiled" if preset == "paper" else "triton scan")
    assert type(enhancer._painter).__name__ == "CudaPainter"


@pytest.mark.cuda
@pytest.mark.parametrize("model", PRESETS)
@pytest.mark.parametrize("scan_name", ["triton", "mamba-ssm", "chunked"])
def test_each_gpu_scan_runs_in_a_graph_and_agrees_with_the_cpu(model, scan_name):
    if scan_name not in scan.available("cuda"):
        pytest.skip(f"needs {scan_name}")
    path = weights.locate(model)
    runner = torch_runner.CudaRunner(path, scan_name, fuse=False)
    backends.check(runner, path, 0)  # raises if they are a level apart
