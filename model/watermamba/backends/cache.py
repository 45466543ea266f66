"""Keeps ONNX models and TensorRT engines on disk, so that only the first start pays for them.

An entry is named `<key>-<hash of its contents><suffix>`. The key covers all that the entry was made
from, so a stale one is never found, and the hash shows a damaged one before any library reads it.
"""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from watermamba import weights
from watermamba.errors import BackendError, WeightsError
from watermamba.files import atomic, cache_dir

T = TypeVar("T")

PACKAGE = Path(__file__).parents[1]
GRAPH_SOURCES = (
    "config.py",
    "net/blocks.py",
    "net/network.py",
    "net/export.py",
    "scan/chunked.py",
    "scan/directions.py",
)
"""The code that decides what an exported model computes. A change to any of it is a new version."""
NO_CACHE = (OSError, RuntimeError)
"""A folder that is closed to this user, or a user with no home, as in many containers."""


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:24]


def cached(key: str, suffix: str, build: Callable[[], bytes], load: Callable[[bytes], T]) -> T:
    """`load` of the entry, which is built if it is missing, damaged or refused with a BackendError."""
    entries = []
    with suppress(*NO_CACHE):
        entries = sorted(cache_dir().glob(f"{key}-*{suffix}"))
    for path in entries:
        with suppress(OSError, BackendError):
            contents = path.read_bytes()
            if path.stem == f"{key}-{digest(contents)}":
                return load(contents)
        with suppress(OSError):
            path.unlink()
    contents = build()
    loaded = load(contents)
    try:
        with atomic(cache_dir() / f"{key}-{digest(contents)}{suffix}") as partial:
            partial.write_bytes(contents)
    except NO_CACHE as error:
        logging.getLogger(__name__).warning("The cache cannot be written, so each start is slow: %s", error)
    return loaded


def onnx_key(path: Path) -> str:
    """What identifies the ONNX model of a weights file."""
    return digest(path.read_bytes(), *((PACKAGE / name).read_bytes() for name in GRAPH_SOURCES))


def cached_onnx(path: Path, threads: int, on_status: Callable[[str], None], load: Callable[[bytes], T]) -> T:
    """`load` of the ONNX model of a weights file. Imports torch only if it has to be exported."""
    key = onnx_key(path)

    def build() -> bytes:
        on_status("exporting the network to ONNX")
        from watermamba.net.export import export

        net = weights.load(path)
        if onnx_key(path) != key:  # training replaces its file as it goes
            raise WeightsError(f"{path}: the file changed while it was being read; try again")
        return export(net, threads).model

    return cached(key, ".onnx", build, load)
