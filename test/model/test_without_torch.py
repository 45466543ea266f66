"""The library as a vehicle has it. `make test-arm` runs this file too, so it must import no PyTorch."""

import shutil
import sys

import numpy as np
import pytest

from watermamba import Enhancer, backends, onnx_metadata, weights
from watermamba.backends import candidates
from watermamba.backends.agreement import levels_apart
from watermamba.config import PRESETS
from watermamba.errors import BackendError

SMALL = [name for name, config in PRESETS.items() if candidates.is_small(config)]
SHADES = np.random.default_rng(0).uniform(0.3, 1, (12, 16, 1)).repeat(8, 0).repeat(8, 1)
FRAME = (SHADES * (210, 190, 80)).astype(np.uint8)


@pytest.fixture(autouse=True)
def no_torch(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(candidates, "has_driver", lambda: False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.parametrize("preset", SMALL)
def test_a_small_preset_gives_what_pytorch_gave_when_it_was_exported(preset):
    path = weights.locate(preset)
    metadata = onnx_metadata.read(weights.graph(path))
    image, output = (onnx_metadata.array_from_text(metadata[f"example_{key}"]) for key in ("image", "output"))
    assert levels_apart(backends.start("auto", path, 1)(image), output) < 0.05


@pytest.mark.parametrize("preset", SMALL)
def test_a_small_preset_gives_a_frame_its_red_back_at_either_depth(preset):
    enhancer = Enhancer(preset)
    enhanced = enhancer(FRAME)
    assert enhanced[..., 2].mean() / enhanced[..., 0].mean() > 1.2 * 80 / 210
    assert np.abs(enhancer(FRAME.astype(np.uint16) * 257) / 257 - enhanced).mean() < 1


def test_an_exported_file_is_a_model_by_itself(tmp_path):
    path = shutil.copy(weights.locate("fast").with_suffix(".onnx"), tmp_path / "mine.onnx")
    assert np.array_equal(Enhancer(path)(FRAME), Enhancer("fast")(FRAME))


@pytest.mark.parametrize(("model", "backend"), [("paper", "auto"), ("fast", "torch")])
def test_whatever_needs_pytorch_says_what_to_install(model, backend):
    with pytest.raises(BackendError, match="pip install torch onnx"):
        Enhancer(model, backend)


def test_a_gpu_user_is_told_once(monkeypatch, caplog):
    monkeypatch.setattr(candidates, "has_driver", lambda: True)
    backends._tell_of_idle_gpu.cache_clear()
    Enhancer(backend="onnxruntime")
    assert not caplog.text
    assert "on the CPU" in Enhancer().backend == Enhancer().backend
    assert caplog.text.count("install a CUDA build of PyTorch") == 1
