"""A run's folder: its recipe, split, checkpoint and weights. Each file is replaced whole or not at all."""

import dataclasses
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from watermamba.files import HIDDEN, atomic, reserved
from watermamba_train import recipe as recipes
from watermamba_train.errors import TrainingError
from watermamba_train.learner import Learner
from watermamba_train.schedule import Position
from watermamba_train.split import Split

CHECKPOINT_VERSION = "1"
DESCRIPTIONS = ("recipe.yaml", "train.txt", "validation.txt")


@contextmanager
def hold_folder(path: Path, leads: bool) -> Iterator[None]:
    """Makes the folder and, in the process that writes, keeps other runs out of it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TrainingError(f"Cannot make the folder {path}: {error.strerror}") from error
    if not leads:
        yield
        return
    with reserved(path):
        for left_by_a_kill in path.glob(f"{HIDDEN}*.safetensors"):
            left_by_a_kill.unlink()
        yield


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.best = path / "best.safetensors"
        self.last = path / "last.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"
        if self.checkpoint.exists():  # A run keeps one from before its first weights until after its last.
            return
        if self.best.exists() or self.last.exists():
            raise TrainingError(
                f"{path} holds a finished run. Choose another --out; --init starts from this one's weights."
            )
        if taken := [name for name in DESCRIPTIONS if (path / name).exists()]:
            raise TrainingError(
                f"{path} already holds {', '.join(taken)}, which a run would replace. Choose another --out."
            )

    def describe(self, recipe: recipes.Recipe, split: Split) -> None:
        """Write what --config, --train-list and --validation-list need to repeat the run."""
        values = {"version": recipes.VERSION, **dataclasses.asdict(recipe)}
        texts = (
            yaml.safe_dump(values, sort_keys=False),
            "".join(f"{name}\n" for name in split.train),
            "".join(f"{name}\n" for name in split.validation),
        )
        for name, text in zip(DESCRIPTIONS, texts, strict=True):
            with atomic(self.path / name) as temporary:
                temporary.write_text(text, encoding="utf-8", errors="surrogateescape")

    def save(self, learner: Learner, position: Position, settings: dict[str, Any]) -> None:
        tensors = {name: tensor.cpu().contiguous() for name, tensor in learner.state().items()}
        metadata = {
            "checkpoint_version": CHECKPOINT_VERSION,
            "position": json.dumps(dataclasses.asdict(position)),
            "settings": json.dumps(settings),
        }
        with atomic(self.checkpoint) as temporary:
            save_file(tensors, temporary, metadata)

    def resume(self, learner: Learner, settings: dict[str, Any]) -> Position:
        """Restore the checkpoint, if there is one. It must have been made with the same `settings`."""
        if not self.checkpoint.exists():
            return Position()
        try:
            with safe_open(self.checkpoint, "pt") as file:
                metadata = file.metadata()
                if (version := metadata["checkpoint_version"]) != CHECKPOINT_VERSION:
                    raise TrainingError(f"{self.checkpoint} has version {version}: it needs a newer release.")
                saved, given = json.loads(metadata["settings"]), json.loads(json.dumps(settings))
                if changed := _differences(saved, given):
                    raise TrainingError(
                        f"{self.path} holds an unfinished run that differs in: {', '.join(changed)}. "
                        "Repeat its command to resume it, or choose another --out."
                    )
                learner.restore({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
                return Position(**json.loads(metadata["position"]))
        except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
            raise TrainingError(f"{self.checkpoint} is damaged or is not a checkpoint: {error}") from error


def _differences(saved: dict[str, Any], given: dict[str, Any]) -> list[str]:
    """The saved keys whose values have changed. A key that a later release adds is no change."""
    changed = []
    for key, value in saved.items():
        if isinstance(value, dict) and isinstance(given.get(key), dict):
            changed += [f"{key}.{inner}" for inner in _differences(value, given[key])]
        elif value != given.get(key):
            changed.append(key)
    return changed
