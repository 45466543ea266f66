"""The network as an ONNX model: standard operators, static shapes, float32."""

import copy
import io
import json
import warnings
from dataclasses import asdict, dataclass

import torch

from watermamba import scan
from watermamba.backends.agreement import TOLERANCE, levels_apart, probe_image
from watermamba.backends.candidates import is_small
from watermamba.backends.onnx_session import INPUT, OUTPUT, Session
from watermamba.errors import BackendError
from watermamba.net.network import WaterMamba
from watermamba.onnx_metadata import array_to_text
from watermamba.scan import chunked, short

OPSET = 17
"""The first with LayerNormalization. TensorRT 10.3 reads up to 20."""


@dataclass(frozen=True)
class Exported:
    model: bytes
    """The contents of a .onnx file."""
    levels: float
    """How far ONNX Runtime's result was from PyTorch's, in levels of 255."""


def export(net: WaterMamba, threads: int = 0, origin: dict[str, str] | None = None) -> Exported:
    """Converts a network, and raises BackendError unless ONNX Runtime then agrees with PyTorch.

    The metadata holds `origin`, the config, and an example of PyTorch's result, against which a computer
    without PyTorch can check its own.
    """
    try:
        import onnx
    except ImportError as error:
        raise BackendError(f"exporting needs the onnx package ({error}): pip install onnx") from error

    net = copy.deepcopy(net).cpu().eval().requires_grad_(False)
    net.use_scan(short.scan if net.config.bounded else chunked.scan)
    graph = onnx.load_from_string(_trace(net))
    if not is_small(net.config):  # at full size, compiling this scan takes less time than it saves
        net.use_scan(scan.load("numba"))
    image = probe_image(net.config)
    expected = net(torch.from_numpy(image)).numpy()
    metadata = {
        "config": json.dumps(asdict(net.config)),
        "example_image": array_to_text(image),
        "example_output": array_to_text(expected),
    }
    onnx.helper.set_model_props(graph, metadata | (origin or {}))
    model = graph.SerializeToString()
    levels = levels_apart(Session(model, net.config, threads)(image), expected)
    if not levels <= TOLERANCE:
        raise BackendError(f"the ONNX model differs from PyTorch by {levels:.3g} levels of 255")
    return Exported(model, levels)


def _trace(net: WaterMamba) -> bytes:
    # Not the image that the result is checked on, so that a value frozen by the trace would show.
    example = torch.full(probe_image(net.config).shape, 0.5)
    file = io.BytesIO()
    with warnings.catch_warnings():
        # They say that sizes become constants, which is meant, and that a newer exporter exists.
        # This one is many times as quick, and is the same in every supported PyTorch.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            net,
            (example,),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=[OUTPUT],
            opset_version=OPSET,
            dynamo=False,
        )
    return file.getvalue()
