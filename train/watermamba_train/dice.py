"""Random numbers for a batch, all from one generator, so that a batch depends only on its seed."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Dice:
    """Random numbers for each sample of a batch, as (B, columns, 1, 1) on the generator's device."""

    batch: int
    generator: torch.Generator

    def uniform(self, columns: int = 1) -> Tensor:
        """From 0 to 1."""
        return torch.rand(self.batch, columns, 1, 1, generator=self.generator, device=self.generator.device)

    def signed(self, columns: int = 1) -> Tensor:
        """From -1 to 1."""
        return 2 * self.uniform(columns) - 1

    def chance(self, share: float) -> Tensor:
        return self.uniform() < share

    def between(self, low: float, high: float, columns: int = 1) -> Tensor:
        return low + (high - low) * self.uniform(columns)

    def scale(self, low: float, high: float) -> Tensor:
        """From `low` to `high`, with each doubling equally likely."""
        return low * (high / low) ** self.uniform()

    def normal(self, *shape: int) -> Tensor:
        """(B, *shape) of deviation 1."""
        return torch.randn(self.batch, *shape, generator=self.generator, device=self.generator.device)

    def field(self, cells: int, size: int, columns: int = 1) -> Tensor:
        """(B, columns, size, size) of deviation near 1, which changes smoothly over so many cells a side."""
        return F.interpolate(self.normal(columns, cells, cells), size, mode="bicubic")

    def pick(self, rows: Tensor) -> Tensor:
        """One row of a table for each sample, as (B, columns, 1, 1)."""
        return rows[(self.uniform().flatten() * len(rows)).long().clamp(max=len(rows) - 1)][..., None, None]


def coordinates(size: int, device: torch.device) -> Tensor:
    """(2, size, size): x and y of each pixel's centre, from -1 to 1."""
    line = (2 * torch.arange(size, device=device) + 1) / size - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"))
