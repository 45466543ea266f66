"""Weights files: safetensors that carry a format version, their config and how they were trained.

The .onnx file that `watermamba export` makes of one can stand in for it wherever PyTorch is not needed.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from watermamba import onnx_metadata
from watermamba.config import PRESETS, Config
from watermamba.errors import NEEDS_TORCH, BackendError, WeightsError
from watermamba.files import atomic

if TYPE_CHECKING:
    from watermamba.net.network import WaterMamba

FORMAT_VERSION = 2
"""Format 2 adds the local head. A file of format 1 is read as it is."""
SHIPPED = Path(__file__).parent / "pretrained"
UNNAMED_TERMS = (
    "These weights name no terms, so those of their training data apply: "
    "fast, paper and any weights trained from them are for non-commercial use only."
)


@dataclass(frozen=True)
class Description:
    config: Config
    training: dict[str, Any]

    @property
    def terms(self) -> str:
        """One sentence on who may use the weights."""
        return self.training.get("terms") or UNNAMED_TERMS


def locate(model: str | Path) -> Path:
    """The weights file for a preset's name or a path."""
    path = SHIPPED / f"{model}.safetensors" if model in PRESETS else Path(model).expanduser()
    if not path.is_file():
        raise WeightsError(
            f"{path}: no such weights file. A model is {', '.join(PRESETS)}, a .safetensors file "
            "or an exported .onnx file"
        )
    return path


def is_graph(path: Path) -> bool:
    """Whether a model's file is an exported graph, and not weights."""
    return path.suffix.lower() == ".onnx"


def origin(path: Path) -> dict[str, str]:
    """What an exported graph records of the weights file that it was made from."""
    return {"weights": hashlib.sha256(path.read_bytes()).hexdigest(), "terms": describe(path).terms}


def graph(path: Path) -> bytes | None:
    """A model's ready ONNX graph: the file itself, or the .onnx beside it if that was exported from it."""
    try:
        model = (path if is_graph(path) else path.with_suffix(".onnx")).read_bytes()
    except OSError:
        return None
    if is_graph(path) or onnx_metadata.read(model).get("weights") == origin(path)["weights"]:
        return model
    return None


def describe(path: Path) -> Description:
    """What a weights file or an exported graph says of itself. Needs no torch."""
    if is_graph(path):
        return _describe_graph(path)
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


def _describe_graph(path: Path) -> Description:
    try:
        metadata = onnx_metadata.read(path.read_bytes())
        training = {"terms": metadata["terms"]} if "terms" in metadata else {}
        return Description(Config(**json.loads(metadata["config"])), training)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise WeightsError(f"{path}: not a whole file that `watermamba export` wrote ({error!r})") from error


def load(path: Path) -> WaterMamba:
    """The network in a weights file, in float32 and ready for inference."""
    if is_graph(path):
        raise WeightsError(f"{path}: this needs the .safetensors file that the graph was exported from")
    if not find_spec("torch"):
        raise BackendError(
            f"{NEEDS_TORCH}. Or, to run {path.name} without it, use `watermamba export` on another "
            "computer, and give the .onnx file as the model"
        )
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
