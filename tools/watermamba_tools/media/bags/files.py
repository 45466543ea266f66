"""Which files make up a bag, and how each is opened."""

import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from watermamba_tools.media.bags.mcap_storage import McapStorage
from watermamba_tools.media.bags.ros1_storage import Ros1Storage
from watermamba_tools.media.bags.sqlite_storage import SqliteStorage
from watermamba_tools.media.bags.storage import Storage
from watermamba_tools.media.recording import errors_named

STORAGES: dict[str, type[Storage]] = {".mcap": McapStorage, ".db3": SqliteStorage, ".bag": Ros1Storage}
ZSTD = ".zstd"


def storage_suffix(path: Path) -> str:
    """One of STORAGES, also behind `.zstd` or ROS 1's `.active`; or "" for any other file."""
    suffix = Path(path.name.lower().removesuffix(ZSTD).removesuffix(".active")).suffix
    return suffix if suffix in STORAGES else ""


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ZSTD


def bag_files(folder: Path) -> list[Path]:
    """In the order of their numbers. Of a file and its compressed twin, either may be the cut one."""
    files = {file for file in folder.iterdir() if storage_suffix(file) and not file.name.startswith(".")}
    return sorted(
        (
            file
            for file in files
            if file.is_file() and not (is_packed(file) and file.with_suffix("") in files)
        ),
        key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file.name),
    )


@contextmanager
def opened(path: Path, report: Callable[[str], None]) -> Iterator[Storage]:
    """The file's storage. The file is never changed: unpacking and recovery work on a temporary copy."""
    kind = STORAGES[storage_suffix(path)]
    logs = [log for end in ("-wal", "-journal") if (log := Path(f"{path}{end}")).exists()]
    with ExitStack() as stack:
        plain = path
        if is_packed(path) or logs:
            plain = Path(stack.enter_context(TemporaryDirectory()), path.name)
            with errors_named(
                f"cannot unpack {path} into {plain.parents[1]}", zstandard.ZstdError, sqlite3.Error
            ):
                _recover(path, logs, plain) if logs else _unpack(path, plain)
        with errors_named(path, *kind.errors):
            storage = kind(plain, lambda problem: report(f"{path} {problem}"))
        yield storage


def _unpack(path: Path, plain: Path) -> None:
    with zstandard.open(path, "rb") as source, plain.open("wb") as target:
        shutil.copyfileobj(source, target)


def _recover(path: Path, logs: list[Path], copy: Path) -> None:
    """After a power loss, a database's last messages are in its log, which opening it takes in."""
    for file in (path, *logs):
        shutil.copyfile(file, copy.with_name(file.name))
    with closing(sqlite3.connect(copy)) as database:
        database.executescript("PRAGMA writable_schema = ON; PRAGMA journal_mode = DELETE")


def pack(packed: Path) -> None:
    """Compresses a file under its own name."""
    plain = packed.rename(packed.with_suffix(""))
    try:
        with plain.open("rb") as source, packed.open("wb") as target:
            zstandard.ZstdCompressor().copy_stream(source, target, size=plain.stat().st_size)
    finally:
        plain.unlink()
