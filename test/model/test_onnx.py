"""The export, its cache and the ONNX Runtime back end."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from unittest.mock import Mock

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from watermamba import Enhancer, weights
from watermamba.backends import cache
from watermamba.backends.agreement import levels_apart, probe_image
from watermamba.backends.candidates import is_small
from watermamba.backends.onnx_runner import OnnxRunner
from watermamba.backends.torch_runner import CpuRunner
from watermamba.config import PRESETS, Config
from watermamba.errors import BackendError, WeightsError
from watermamba.files import cache_dir
from watermamba.net import export
from watermamba.net.network import WaterMamba
from watermamba.scan import best_scan, chunked

TINY = Config(head="grid", size=8, patch=4, widths=(4,), state=2, ccoss=False, msffn=False)


def save_random(config, path, seed=0):
    """Every parameter is disturbed: a new network's head is zero, and would hide any fault."""
    torch.manual_seed(seed)
    net = WaterMamba(config)
    for parameter in net.parameters():
        parameter.data += 0.03 * torch.randn_like(parameter)
    weights.save(net, path, {})
    return path


def start(path):
    """Checks a new runner against PyTorch, and tells whether it had to export."""
    said = []
    runner = OnnxRunner(path, 1, said.append)
    image = probe_image(weights.describe(path).config)
    assert levels_apart(runner(image), CpuRunner(path, 0)(image)) < 0.05
    assert said in ([], ["exporting the network to ONNX"])
    return bool(said)


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """Weights that export in a moment, and an empty cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return save_random(TINY, tmp_path / "tiny.safetensors")


@pytest.fixture(scope="module", params=[name for name in PRESETS if is_small(PRESETS[name])])
def shipped(request):
    return weights.locate(request.param)


@pytest.fixture(scope="module")
def shipped_runners(shipped):
    return OnnxRunner(shipped.with_suffix(".onnx"), 1, print), CpuRunner(shipped, 0)


def test_a_small_preset_ships_with_the_graph_of_its_weights(shipped):
    assert weights.graph(shipped), "the graph is missing or stale: run `make graphs`"
    graph, source = weights.describe(shipped.with_suffix(".onnx")), weights.describe(shipped)
    assert (graph.config, graph.terms) == (source.config, source.terms)


@given(seed=st.integers(0, 999), low=st.floats(0, 1), high=st.floats(0, 1))
def test_a_shipped_graph_agrees_with_pytorch_on_any_image(shipped, shipped_runners, seed, low, high):
    shape = probe_image(weights.describe(shipped).config).shape
    image = (low + (high - low) * np.random.default_rng(seed).random(shape)).astype(np.float32)
    assert levels_apart(*(runner(image) for runner in shipped_runners)) < 0.05


def test_a_graph_beside_the_weights_is_used_only_if_it_was_made_from_them(tiny):
    tiny.with_suffix(".onnx").write_bytes(export.export(weights.load(tiny), 1, weights.origin(tiny)).model)
    assert not start(tiny)
    assert start(save_random(TINY, tiny, seed=1))


def test_a_graph_with_only_a_config_as_release_0_1_wrote_is_a_model(tiny, tmp_path):
    graph = onnx.load_from_string(export.export(weights.load(tiny)).model)
    onnx.helper.set_model_props(graph, {"config": json.dumps(asdict(TINY))})
    onnx.save(graph, tmp_path / "old.ONNX", format="protobuf")
    frame = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    expected = Enhancer(tiny, "onnxruntime")(frame)
    assert np.array_equal(Enhancer(tmp_path / "old.ONNX")(frame), expected)
    with pytest.raises(BackendError, match=r"needs the \.safetensors"):
        Enhancer(tmp_path / "old.ONNX", "torch")


@given(share=st.floats(0, 0.9), junk=st.binary(max_size=20))
def test_a_cut_or_foreign_graph_is_named(tmp_path_factory, share, junk):
    whole, path = weights.graph(weights.locate("fast")), tmp_path_factory.getbasetemp() / "cut.onnx"
    path.write_bytes(whole[: int(share * len(whole))] + junk)
    with pytest.raises(WeightsError, match=r"cut\.onnx: not a whole file"):
        weights.describe(path)


def test_the_paper_network_agrees_with_pytorch(tmp_path, monkeypatch):
    """At a size that is quick, with the top level's scan taken the way that it is at full size."""
    monkeypatch.setattr(chunked, "MAX_STATES", 1_000_000)
    start(save_random(replace(PRESETS["paper"], size=24), tmp_path / "paper.safetensors"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_long_scan_never_holds_all_its_states(tmp_path):
    """ONNX Runtime's optimisers can reorder the graph so that it does, twice over."""
    config = Config(size=128, widths=(24,), ccoss=False, msffn=False)
    path = save_random(config, tmp_path / "long.safetensors")
    start(path)
    script = f"""
import pathlib, re
from watermamba.backends.agreement import probe_image
from watermamba.backends.onnx_runner import OnnxRunner
from watermamba.config import Config
runner = OnnxRunner(pathlib.Path({str(path)!r}), 1, print)
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) * 1024
before = peak()
runner(probe_image(Config(size=128)))
print(peak() - before)
"""
    growth = int(subprocess.check_output([sys.executable, "-c", script]))
    assert growth < 128 * 128 * 4 * 48 * 16 * 4  # pixels, directions, features, state, bytes


def test_a_model_is_standard_static_and_carries_its_config(tiny):
    model = onnx.load_from_string(export.export(weights.load(tiny)).model)
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    (image,) = model.graph.input
    assert [size.dim_value for size in image.type.tensor_type.shape.dim] == [1, 3, 8, 8]
    assert Config(**json.loads({p.key: p.value for p in model.metadata_props}["config"])) == TINY


def test_exporting_leaves_the_network_as_it_was(tiny):
    net = weights.load(tiny).train()
    export.export(net)
    assert net.training
    assert net.head.weight.requires_grad
    assert net.bottleneck.soss.ssm.scan is best_scan


@pytest.mark.parametrize("fault", [0.01, float("nan")])
def test_a_model_that_disagrees_is_refused(tiny, monkeypatch, fault):
    other = weights.load(tiny)
    other.head.bias.data += fault
    model = export.export(weights.load(tiny)).model
    monkeypatch.setattr(export, "_trace", lambda _: model)
    with pytest.raises(BackendError, match="differs from PyTorch"):
        export.export(other)


def test_a_second_start_imports_no_torch_and_leaves_no_usage_report(tiny):
    assert start(tiny)
    script = f"""
import numpy, pathlib, sys
from watermamba.backends.onnx_runner import OnnxRunner
OnnxRunner(pathlib.Path({str(tiny)!r}), 0, print)(numpy.zeros((1, 3, 8, 8), "float32"))
print(sorted({{"torch", "onnx"}} & set(sys.modules)))
"""
    # Without the variable that this process has already set to turn the reports off.
    environment = {name: os.environ[name] for name in ("XDG_CACHE_HOME", "PYTHONPATH") if name in os.environ}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert run.stdout == "[]\n", run.stderr
    assert [path.name for path in cache_dir().parent.iterdir()] == ["watermamba"]


def test_new_weights_under_the_same_name_are_exported_again(tiny):
    assert start(tiny)
    assert not start(tiny)
    assert start(save_random(TINY, tiny, seed=1))


def test_new_code_exports_again(tiny, tmp_path, monkeypatch):
    package = shutil.copytree(cache.PACKAGE, tmp_path / "code", ignore=shutil.ignore_patterns("pretrained"))
    monkeypatch.setattr(cache, "PACKAGE", package)
    start(tiny)
    with (package / "net" / "blocks.py").open("a") as source:
        source.write("# changed\n")
    assert start(tiny)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data.replace(b"Add", b"Sub")],
    ids=["empty", "cut", "valid but wrong"],
)
def test_damaged_entries_are_rebuilt(tiny, damage):
    start(tiny)
    for entry in cache_dir().iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert start(tiny)
    assert not start(tiny)


def test_an_entry_that_its_library_refuses_is_replaced(tiny):
    def load(contents):
        if contents == b"old":
            raise BackendError("refused")
        return contents

    cache.cached("key", ".engine", lambda: b"old", bytes)
    assert cache.cached("key", ".engine", lambda: b"new", load) == b"new"
    assert [entry.read_bytes() for entry in cache_dir().iterdir()] == [b"new"]


def test_a_cache_that_cannot_be_written_only_warns(tiny, caplog):
    cache_dir().parent.write_text("a file, where a folder should be")
    assert start(tiny)
    assert "cannot be written" in caplog.text


@pytest.mark.parametrize("error", [PermissionError, RuntimeError])
def test_a_cache_that_cannot_be_reached_only_warns(tiny, monkeypatch, caplog, error):
    monkeypatch.setattr(cache, "cache_dir", Mock(side_effect=error))
    assert start(tiny)
    assert "cannot be written" in caplog.text


def test_weights_that_change_while_they_are_read_are_not_cached(tiny):
    with pytest.raises(WeightsError, match="changed"):
        OnnxRunner(tiny, 1, lambda _: save_random(TINY, tiny, seed=1))
    assert not cache_dir().exists()


@pytest.mark.parametrize("package", ["onnx", "onnxruntime"])
def test_a_missing_package_says_what_to_install(tiny, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(BackendError, match=f"pip install {package}$"):
        start(tiny)


@pytest.mark.parametrize(("channels", "levels"), [(3, 2.55), (12, 4 * 2.55)])
def test_levels_are_those_of_the_worst_pixel(channels, levels):
    output = np.zeros((1, channels, 4, 4), np.float32)
    output[0, :, 1, 2] = -0.01
    assert levels_apart(output, np.zeros_like(output)) == pytest.approx(levels)
