"""Numba's cache of compiled kernels, made safe against power cuts and full disks."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class KernelCache(FunctionCache):
    """A kernel that cannot be read is compiled again, and one that cannot be written is not kept."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(
            self._cache_file, _sources(Path(function.__code__.co_filename).parent)
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # it reads the index first, which a full disk may have left damaged
            super().save_overload(signature, compiled)


@cache
def _sources(folder: Path) -> str:
    """A hash of a kernel's folder, whose constants and other kernels are compiled into it.

    Numba itself looks only at the kernel's own file.
    """
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py")))).hexdigest()


class _CheckedFiles:
    """Adds a checksum to Numba's files, since damaged machine code would crash the process.

    It also covers what the code was compiled from. Numba writes its index first, so after a failed
    write the index can point to an older kernel's file.
    """

    def __init__(self, files: Any, sources: str) -> None:
        self._files = files
        self._source = (numba.__version__, sources)
        self.flush = files.flush

    def _checksum(self, key: object, contents: bytes) -> bytes:
        return hashlib.sha256(repr((self._source, key)).encode() + contents).digest()

    def save(self, key: object, kernel: object) -> None:
        contents = dumps(kernel)
        self._files.save(key, (self._checksum(key, contents), contents))

    def load(self, key: object) -> Any:
        checksum, contents = self._files.load(key) or (None, b"")
        return pickle.loads(contents) if checksum == self._checksum(key, contents) else None
