import sys
from importlib.util import find_spec

import pytest
import torch

from watermamba import Enhancer, weights
from watermamba.backends import candidates
from watermamba.backends.agreement import TOLERANCE, levels_apart, probe_image
from watermamba.backends.cache import digest
from watermamba.backends.candidates import TENSORRT_PACKAGES
from watermamba.backends.tensorrt_runner import TensorRTRunner, build_engine, import_tensorrt
from watermamba.backends.torch_runner import CpuRunner
from watermamba.errors import BackendError
from watermamba.files import cache_dir

needs_tensorrt = pytest.mark.skipif(
    not any(find_spec(name) for name in TENSORRT_PACKAGES), reason="needs TensorRT or TensorRT-RTX"
)


@pytest.fixture
def rtx():
    """TensorRT-RTX, which unlike TensorRT builds engines without a GPU."""
    return pytest.importorskip("tensorrt_rtx")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a `tensorrt` with the given source ahead of any real one."""

    def install(source):
        (tmp_path / "tensorrt.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setitem(sys.modules, "tensorrt", None)  # so that what was there is put back
        del sys.modules["tensorrt"]

    return install


def test_the_fast_network_builds_into_an_engine(rtx):
    model = weights.graph(weights.locate("fast"))
    engine = build_engine(rtx, model)
    assert len(engine) > len(model) / 2  # it holds the weights


def test_a_model_that_cannot_be_read_is_an_error(rtx):
    with pytest.raises(BackendError, match="cannot read the ONNX model"):
        build_engine(rtx, b"not a model")


@pytest.mark.parametrize("version", ["8.6.2", "10.2.0.post1"])
def test_an_old_tensorrt_is_refused(install, version):
    install(f"__version__ = {version!r}")
    with pytest.raises(BackendError, match=f"{version} is too old: install 10.3"):
        import_tensorrt()


@pytest.mark.parametrize("version", ["10.3.0", "10.16.1.11", "11.0.0.114"])
def test_a_newer_tensorrt_is_taken_ahead_of_rtx(install, version):
    install(f"__version__ = {version!r}")
    assert import_tensorrt().__version__ == version


def test_a_tensorrt_that_cannot_be_imported_says_what_to_install(install):
    install("raise ImportError('libnvinfer.so.10: cannot open shared object file')")
    with pytest.raises(BackendError, match=r"libnvinfer.*pip install tensorrt"):
        import_tensorrt()


def test_without_a_gpu_it_says_what_to_install(install, monkeypatch):
    install("__version__ = '10.3.0'")
    monkeypatch.setattr(candidates, "has_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(BackendError, match="install a CUDA build of PyTorch"):
        Enhancer(backend="tensorrt")


@pytest.mark.cuda
@needs_tensorrt
def test_an_engine_agrees_with_the_cpu_is_cached_and_is_rebuilt_if_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path = weights.locate("fast")
    cpu = CpuRunner(path, 0)
    probe = probe_image(weights.describe(path).config)
    images = [probe, probe / 2]

    def builds():
        said = []
        runner = TensorRTRunner(path, 0, said.append)
        outputs = [runner(image) for image in images]  # the second must not overwrite the first
        for image, output in zip(images, outputs, strict=True):
            assert levels_apart(output, cpu(image)) <= TOLERANCE
        return any("building" in text for text in said)

    assert builds()
    assert not builds()
    (entry,) = cache_dir().glob("*.engine")
    entry.unlink()
    junk = b"whole, but no engine" * 100
    entry.with_stem(f"{entry.stem.split('-')[0]}-{digest(junk)}").write_bytes(junk)
    assert builds()
