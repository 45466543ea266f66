"""What the node has to tell its operator, and when that is worth a line in the log."""

import re
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

FORGET_AFTER = 60.0  # Seconds that a notice must be absent before it is logged again.


class Severity(IntEnum):
    """The levels of REP 107."""

    OK = 0
    WARN = 1
    ERROR = 2


class Notice(NamedTuple):
    severity: Severity
    problem: str
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.problem}. {self.advice}" if self.advice else self.problem

    @property
    def key(self) -> str:
        """Equal for two notices that differ only in their figures or their advice."""
        return re.sub(r"\b\d+\b", "", self.problem)


class RepeatFilter:
    """Keeps a notice that lasts, or keeps coming back, from filling the log."""

    def __init__(self) -> None:
        self._seen: dict[str, float] = {}

    def new_among(self, notices: Iterable[Notice], now: float) -> list[Notice]:
        self._seen = {key: at for key, at in self._seen.items() if now - at < FORGET_AFTER}
        new = []
        for notice in notices:
            if notice.key not in self._seen:
                new.append(notice)
            self._seen[notice.key] = now
        return new
