"""Decides where a command may write, and makes what is written appear whole or not at all."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from watermamba.errors import WaterMambaError

HIDDEN = ".partial-"
"""How the name of anything unfinished starts."""


class OutputError(WaterMambaError):
    """An output may not be written, or cannot be."""


def cache_dir() -> Path:
    """The folder for ONNX models and TensorRT engines. It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "watermamba"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Gives a hidden sibling of `path` to write to. It replaces `path` if the block succeeds.

    This is for files that are ours to replace, such as a cache entry. A path from a user needs `Output`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{HIDDEN}{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def resolved(path: Path) -> Path:
    """The path without links or `..`, even where those pass through a folder that does not exist yet."""
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError on a loop of links.


def is_within(path: Path, folder: Path) -> bool:
    return resolved(path).is_relative_to(resolved(folder))


@contextmanager
def reserved(path: Path) -> Iterator[Path]:
    """Keeps other runs from writing to `path`, and gives an empty hidden folder on the same disk.

    The system drops the lock of a run that is killed, and the next run then clears what it left.
    """
    from filelock import FileLock, Timeout  # Only the commands need it.

    place = resolved(path)
    home = place if place.is_dir() else place.parent  # A folder may be a disk of its own.
    scratch = home / f"{HIDDEN}{hashlib.sha256(os.fsencode(place.name)).hexdigest()[:12]}"
    lock_file = scratch.with_suffix(".lock")
    home.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise OutputError(f"another run is writing {path}: wait for it, or choose another output") from None
    with lock:
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):
                lock_file.unlink()


class Output:
    """A file that a command was asked to write or, with `names`, a folder that gets files of those names.

    Raises OutputError if that would replace one of `inputs`, or any other file without `force`.
    """

    def __init__(
        self,
        path: Path,
        inputs: Iterable[Path] = (),
        force: bool = False,
        names: Iterable[str | Path] | None = None,
    ) -> None:
        self.path, self._place, self._is_folder = path, resolved(path), names is not None
        if self._is_folder and self._place.exists() and not self._place.is_dir():
            raise OutputError(f"{path} is a file, but the output must be a folder")
        protected = set(map(_identity, inputs))
        targets = [path] if names is None else [path / name for name in names]
        existing = {target: identity for target in targets if (identity := _identity(target))}
        for target, identity in existing.items():
            if identity in protected:
                raise OutputError(
                    f"{target} is the input, or part of it, and is never overwritten: choose another output"
                )
            if not resolved(target).is_file():
                raise OutputError(f"{target} exists and is not a file")
        if existing and not force:
            first = next(iter(existing))
            raise OutputError(f"{first} exists: choose another output, or add --force to replace it")
        self._replaceable = set(existing.values())

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives a hidden file or folder to write to, which becomes the output if the block succeeds."""
        try:
            with reserved(self._place) as scratch:
                partial = scratch / (self._place.name if self._is_folder else self.path.name)
                if self._is_folder:
                    partial.mkdir(exist_ok=True)
                yield partial
                self._publish(partial)
        except OSError as error:
            raise OutputError(f"cannot write {self.path}: {error.strerror or error}") from error

    def _publish(self, partial: Path) -> None:
        moves = {partial: self._place}
        if self._is_folder and self._place.exists():
            files = [file for file in partial.rglob("*") if file.is_file()]
            moves = {file: resolved(self._place / file.relative_to(partial)) for file in files}
        # The lock does not stop other programs, nor a run whose output only overlaps this one.
        for target in moves.values():
            if (identity := _identity(target)) and identity not in self._replaceable:
                raise OutputError(f"{target} was written by something else meanwhile, so it was kept")
        for source, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file: links, and other letter cases where those do not matter."""
    try:
        status = resolved(path).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino
