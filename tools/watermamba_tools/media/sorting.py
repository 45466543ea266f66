"""The order in which numbered photos were taken."""

import re
from collections.abc import Iterable
from pathlib import Path


def in_number_order(files: Iterable[Path]) -> list[Path]:
    """Sorted by folder and then by name, with `9.jpg` before `10.jpg`."""

    def key(file: Path) -> tuple[Path, list[str | int]]:
        parts = re.split("([0-9]+)", file.name)
        return file.parent, [int(part) if place % 2 else part for place, part in enumerate(parts)]

    return sorted(files, key=key)
