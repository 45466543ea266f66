"""Weights files: safetensors that carry a format version, their config and how they were trained."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from watermamba.config import PRESETS, Config
from watermamba.errors import WeightsError
from watermamba.files import atomic

if TYPE_CHECKING:
    from watermamba.net.network import WaterMamba

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "pretrained"


@dataclass(frozen=True)
class Description:
    config: Config
    training: dict[str, Any]


def locate(model: str | Path) -> Path:
    """The weights file for a preset's name or a path."""
    path = SHIPPED / f"{model}.safetensors" if model in PRESETS else Path(model).expanduser()
    if not path.is_file():
        raise WeightsError(
            f"{path}: no such weights file. A model is {', '.join(PRESETS)} or a .safetensors file"
        )
    return path


def describe(path: Path) -> Description:
    """What a weights file says of itself. Needs no torch."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        version = int(metadata["watermamba_format"])
        if version > FORMAT_VERSION:
            raise WeightsError(f"{path}: weights format {version} needs a newer release of WaterMamba")
        return Description(Config(**json.loads(metadata["config"])), json.loads(metadata["training"]))
    except (OSError, SafetensorError) as error:
        raise WeightsError(f"{path}: not a readable safetensors file ({error})") from error
    except (KeyError, TypeError, ValueError) as error:
        raise WeightsError(f"{path}: not weights that `watermamba train` wrote ({error!r})") from error


def load(path: Path) -> WaterMamba:
    """The network in a weights file, in float32 and ready for inference."""
    from safetensors.torch import load_file

    from watermamba.net.network import WaterMamba

    net = WaterMamba(describe(path).config)
    try:
        net.load_state_dict(load_file(path))
    except RuntimeError as error:
        raise WeightsError(f"{path}: its tensors do not fit its config ({error})") from error
    return net.eval()


def save(net: WaterMamba, path: Path, training: dict[str, Any], half: bool = False) -> None:
    from safetensors.torch import save as serialise

    tensors = {name: tensor.cpu().contiguous() for name, tensor in net.state_dict().items()}
    if half:
        # Only the matrices: the vectors take no room, and a running variance can exceed float16's range.
        tensors = {name: tensor.half() if tensor.dim() > 1 else tensor for name, tensor in tensors.items()}
    metadata = {
        "watermamba_format": str(FORMAT_VERSION),
        "config": json.dumps(asdict(net.config)),
        "training": json.dumps(training),
    }
    with atomic(path) as partial:
        partial.write_bytes(serialise(tensors, metadata))
