"""The choices that shape the scores, as opposed to the enhancement."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    clahe_limit: float = 4.0
    corner_threshold: int = 20
    """By how many levels a corner must stand out. This is ORB's own default."""
    sample_every: int = 1
    """The sampled measures are taken on one frame in this many."""
