"""Reads what an ONNX model says of itself, with neither the onnx package nor a runtime."""

import base64
import io

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from numpy.typing import NDArray

METADATA_FIELD, KEY_FIELD, VALUE_FIELD = 14, 1, 2
"""The numbers that onnx.proto gives to a model's `metadata_props`, and to the two parts of each."""


def read(model: bytes) -> dict[str, str]:
    """The metadata in the contents of a .onnx file. It is empty if they are anything else."""
    try:
        entries = [dict(_fields(data)) for number, data in _fields(model) if number == METADATA_FIELD]
        return {entry[KEY_FIELD].decode(): entry.get(VALUE_FIELD, b"").decode() for entry in entries}
    except (DecodeError, KeyError, UnicodeDecodeError):
        return {}


def _fields(message: bytes) -> list[tuple[int, bytes]]:
    fields = UnknownFieldSet(Empty.FromString(message))
    return [(field.field_number, field.data) for field in fields if isinstance(field.data, bytes)]


def array_to_text(array: NDArray[np.float32]) -> str:
    """A NumPy .npy file in Base64, since metadata holds only text."""
    file = io.BytesIO()
    np.save(file, array)
    return base64.b64encode(file.getvalue()).decode()


def array_from_text(text: str) -> NDArray[np.float32]:
    return np.load(io.BytesIO(base64.b64decode(text)))
