"""The data set: decoded once, kept as uint8, and served in batches."""

import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from watermamba_train.errors import TrainingError
from watermamba_train.layouts import Pair, find_pairs
from watermamba_train.recipe import Recipe
from watermamba_train.split import make_split, read_names

MAX_BYTES_IN_MEMORY = 1 << 30  # A larger set is mapped from a temporary file.
SHARE_OF_GPU = 0.25  # The most of a GPU's free memory that the set may take.
ASPECT_TOLERANCE = 0.02


class Dataset:
    """Every pair as (6, S, S) uint8, the input's RGB and then the reference's, and their split."""

    def __init__(
        self,
        root: Path,
        recipe: Recipe,
        device: torch.device,
        scratch: Path,
        *,
        train_list: Path | None = None,
        validation_list: Path | None = None,
        on_problems: Callable[[list[str]], None],
    ) -> None:
        pairs, problems = find_pairs(root, unpaired=recipe.water.share == 1)
        known = pairs.keys() | problems.keys()
        held = read_names(validation_list, known) if validation_list else None
        wanted = read_names(train_list, known) if train_list else known
        if train_list and held:
            if both := sorted(wanted & held):
                raise TrainingError(f"These pairs are in both name lists: {', '.join(both)}")
            wanted |= held

        self._rows = {name: row for row, name in enumerate(sorted(wanted & pairs.keys()))}
        pixels = _allocate((len(self._rows), 6, recipe.stored_size, recipe.stored_size), scratch)
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            faults = pool.map(_read_pair, [pairs[name] for name in self._rows], pixels)
            problems |= {name: fault for name, fault in zip(self._rows, faults, strict=True) if fault}
        if listed := [problems[name] for name in sorted(wanted & problems.keys())]:
            on_problems(listed)

        self.split = make_split(wanted - problems.keys(), recipe.validation_share, recipe.split_seed, held)
        self._seed = recipe.seed
        self._device = device
        self._pixels = torch.from_numpy(pixels)
        if device.type == "cuda" and pixels.nbytes < SHARE_OF_GPU * torch.cuda.mem_get_info(device)[0]:
            self._pixels = self._pixels.to(device)

    def take(self, names: Sequence[str]) -> Tensor:
        """These pairs on the device, as (B, 6, S, S) uint8. Never waits for a GPU."""
        rows = torch.tensor([self._rows[name] for name in names])
        if self._pixels.is_cuda:
            return self._pixels.index_select(0, self._upload(rows))
        return self._upload(self._pixels.index_select(0, rows))

    def training_names(self, start: int, count: int) -> list[str]:
        """A stretch of the endless sequence of shuffled epochs. It depends on nothing but the seed."""
        names = self.split.train
        places = (divmod(place, len(names)) for place in range(start, start + count))
        return [names[_shuffled(self._seed, epoch, len(names))[index]] for epoch, index in places]

    def _upload(self, tensor: Tensor) -> Tensor:
        return (
            tensor.pin_memory().to(self._device, non_blocking=True) if self._device.type == "cuda" else tensor
        )


@functools.lru_cache(maxsize=2)
def _shuffled(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def _allocate(shape: tuple[int, ...], scratch: Path) -> np.ndarray:
    size = int(np.prod(shape))
    if size <= MAX_BYTES_IN_MEMORY:
        return np.zeros(shape, np.uint8)
    if size > shutil.disk_usage(scratch).free:
        raise TrainingError(f"The decoded pairs need {size / 1e9:.1f} GB, more than is free in {scratch}.")
    with tempfile.TemporaryFile(dir=scratch) as file:  # The mapping outlives the file's handle.
        return np.memmap(file, np.uint8, "w+", shape=shape)


def _read_pair(pair: Pair, row: np.ndarray) -> str | None:
    """Fill `row` with the pair, or say what is wrong with it."""
    sizes = []
    for path, planes in ((pair.raw, row[:3]), (pair.reference, row[3:])):
        try:
            image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
        except (OSError, cv2.error):
            image = None
        if image is None:
            return f"{path} cannot be read as an image"
        sizes.append(image.shape[1::-1])
        side = row.shape[-1]
        method = cv2.INTER_AREA if max(sizes[-1]) > side else cv2.INTER_LINEAR
        planes[:] = cv2.resize(image, (side, side), interpolation=method).transpose(2, 0, 1)[::-1]
    (width, height), (other_width, other_height) = sizes
    if abs(width * other_height / (height * other_width) - 1) > ASPECT_TOLERANCE:
        return f"{pair.raw} is {width} x {height}, but its reference is {other_width} x {other_height}"
    return None
