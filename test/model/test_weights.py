import json
from dataclasses import asdict

import pytest
import torch
from safetensors.torch import save_file

from watermamba import weights
from watermamba.config import PRESETS, Config
from watermamba.errors import WeightsError
from watermamba.net.network import WaterMamba

TINY = Config(size=8, widths=(4, 8), state=2)


@pytest.mark.parametrize(("half", "tolerance"), [(False, 0), (True, 1e-3)])
def test_a_file_gives_back_its_tensors_config_and_training(tmp_path, half, tolerance):
    net, path = WaterMamba(TINY), tmp_path / "w.safetensors"
    weights.save(net, path, {"steps": 3}, half)
    assert weights.describe(path) == weights.Description(TINY, {"steps": 3})
    torch.testing.assert_close(
        weights.load(path).state_dict(), net.state_dict(), rtol=tolerance, atol=tolerance
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_the_shipped_weights_open_and_say_how_they_were_trained(preset):
    path = weights.locate(preset)
    assert weights.load(path).config == PRESETS[preset]
    assert weights.describe(path).training["recipe"]


def test_the_fast_weights_are_small():
    assert weights.locate("fast").stat().st_size < 2_000_000


def test_a_missing_file_and_a_pickle_are_named(tmp_path):
    with pytest.raises(WeightsError, match=r"absent\.safetensors"):
        weights.locate(str(tmp_path / "absent.safetensors"))
    torch.save({}, tmp_path / "model.pth")
    with pytest.raises(WeightsError, match=r"model\.pth: not a readable safetensors"):
        weights.load(tmp_path / "model.pth")


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (None, "not weights that"),
        ({"watermamba_format": "99"}, "newer release"),
        ({"watermamba_format": "1", "config": json.dumps(asdict(TINY)), "training": "{}"}, "do not fit"),
    ],
)
def test_other_safetensors_files_are_refused_with_the_cause(tmp_path, metadata, cause):
    save_file({"x": torch.zeros(1)}, tmp_path / "w.safetensors", metadata)
    with pytest.raises(WeightsError, match=cause):
        weights.load(tmp_path / "w.safetensors")


def test_weights_give_their_own_terms_or_else_a_warning():
    assert weights.Description(TINY, {"terms": "Anyone may use them."}).terms == "Anyone may use them."
    assert "non-commercial" in weights.Description(TINY, {}).terms
