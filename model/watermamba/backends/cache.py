"""Keeps ONNX models, TensorRT engines and compiled GPU code, so that only the first start pays for them.

An entry is named `<key>-<hash of its contents><suffix>`. The key covers all that the entry was made
from, so a stale one is never found, and the hash shows a damaged one before any library reads it.
"""

import atexit
import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from watermamba import weights
from watermamba.errors import BackendError, WeightsError
from watermamba.files import atomic, cache_dir

T = TypeVar("T")

PACKAGE = Path(__file__).parents[1]
GRAPH_SOURCES = ("config.py", "net/*.py", "scan/chunked.py", "scan/short.py", "scan/directions.py")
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
        _warn_of_no_cache(error)
    return loaded


def onnx_key(path: Path) -> str:
    """What identifies the ONNX model of a weights file."""
    sources = (source for pattern in GRAPH_SOURCES for source in sorted(PACKAGE.glob(pattern)))
    return digest(path.read_bytes(), *(source.read_bytes() for source in sources))


def load_onnx(path: Path, threads: int, on_status: Callable[[str], None], load: Callable[[bytes], T]) -> T:
    """`load` of a model's ONNX graph. Imports torch only if the graph is neither ready nor cached."""
    if ready := weights.graph(path):
        return load(ready)
    key = onnx_key(path)

    def build() -> bytes:
        net = weights.load(path)
        on_status("exporting the network to ONNX")
        if onnx_key(path) != key:  # training replaces its file as it goes
            raise WeightsError(f"{path}: the file changed while it was being read; try again")
        from watermamba.net.export import export

        return export(net, threads).model

    return cached(key, ".onnx", build, load)


@contextmanager
def compiler_cache() -> Iterator[None]:
    """Has torch.compile and Triton keep their code in our cache, unless the user has named other folders.

    PyTorch's own choice is under /tmp, which a reboot empties. Neither library checks the files that it
    finds, so if the block fails they are removed, and the next attempt compiles them again.
    """
    folder = _compiler_folder()
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(folder / "torch"))
    os.environ.setdefault("TRITON_CACHE_DIR", str(folder / "triton"))
    try:
        yield
    except Exception:
        shutil.rmtree(folder, ignore_errors=True)
        raise


@cache
def _compiler_folder() -> Path:
    try:
        folder = cache_dir() / "compiled"
        with atomic(folder / "writable") as partial:
            partial.write_text("yes")
        # A power cut leaves empty files. Some kernels are first read for a frame, outside any block above.
        for file in list(folder.glob("triton/*/*.*")):
            if file.is_file() and not file.stat().st_size:
                shutil.rmtree(file.parent, ignore_errors=True)
    except NO_CACHE as error:
        _warn_of_no_cache(error)
        folder = Path(tempfile.mkdtemp(prefix="watermamba-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _warn_of_no_cache(error: Exception) -> None:
    logging.getLogger(__name__).warning("The cache cannot be written, so each start is slow: %s", error)
