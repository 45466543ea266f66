"""A whole evaluation, as the terminal, the JSON and the page present it."""

from dataclasses import dataclass

from watermamba_ros.settings import Settings
from watermamba_tools.evaluation.method import Method
from watermamba_tools.evaluation.track import Track


@dataclass(frozen=True)
class Evaluation:
    input: str
    reference: str | None
    model: str
    backend: str
    settings: Settings
    method: Method
    tracks: list[Track]
    problems: list[str]
