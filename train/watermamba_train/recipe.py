"""Recipes: every setting of a run, read from YAML and checked."""

import contextlib
import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import yaml

from watermamba.config import PRESETS, Config
from watermamba.errors import WaterMambaError
from watermamba.heads import HEADS
from watermamba_train.errors import TrainingError

VERSION = 1
MIN_SIZE = 16  # SSIM's window must fit.
MAX_SIZE = 4096


def _within(default: float | None, low: float, high: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Loss:
    """The weight of each term."""

    l1: float = _within(0.0, 0)
    log_mse: float = _within(0.05, 0)
    ssim: float = _within(0.3, 0)
    clamp: bool = False  # SSIM sees the output as it would be shown, cut to 0..1.
    red: float = _within(0.0, 0)  # Of red that the reference lacks.
    size: int = _within(128, MIN_SIZE, MAX_SIZE)  # Grid head only: a residual head has its own size.


@dataclass(frozen=True)
class Augment:
    """The strength of each augmentation. Zero turns it off."""

    crop: float = _within(0.0, 0, 0.9)  # The most that a crop takes off a side.
    crop_share: float = _within(1.0, 0, 1)
    flip_x: float = _within(0.0, 0, 1)
    flip_y: float = _within(0.0, 0, 1)
    transpose: float = _within(0.0, 0, 1)
    gain: float = _within(0.0, 0, 2)  # Each input channel is scaled by up to exp(+-gain).
    veil: float = _within(0.0, 0, 1)  # The most of a flat colour that is mixed into each input channel.
    colour_share: float = _within(1.0, 0, 1)  # The share of samples that get gain and veil.
    lost_channel: float = _within(0.0, 0, 1)  # The share of inputs whose red or blue is all but lost.
    shade: float = _within(0.0, 0, 1)  # The share of pairs that are dark outside an ellipse.
    identity: float = _within(0.0, 0, 1)  # The share of samples whose input is the reference itself.


@dataclass(frozen=True)
class Water:
    """Simulated water, through which the references are filmed. `water.py` has the model."""

    share: float = _within(0.0, 0, 1)  # Of each batch. At 1, the data set needs no inputs.
    generated: float = _within(0.15, 0, 1)  # The share of scenes that are generated, not photographed.
    clearest: float = _within(0.4, 0.01, 10)  # The range of the water's optical thickness.
    thickest: float = _within(3.5, 0.01, 10)
    contrast: float = _within(0.12, 0, 1)  # The local deviation that fainter parts of a target are lifted to.
    subjects: float = _within(0.15, 0, 1)  # The share of real pairs that gain a grey subject near the camera.


@dataclass(frozen=True)
class Distil:
    """Learning from trained networks as well as from pairs."""

    teachers: tuple[str, ...] = ()  # Presets' names or weights files. None turns it off.
    share: float = _within(0.5, 0, 1)  # The share of each batch that they label.


@dataclass(frozen=True)
class Recipe:
    """docs/training.md describes each key."""

    network: Config = PRESETS["fast"]
    terms: str = ""
    steps: int | None = _within(None, 1)
    epochs: int | None = _within(None, 1)
    batch: int = _within(16, 1)
    lr: float = _within(2e-3, 0)
    warmup: float = _within(0.05, 0, 0.9)
    beta2: float = _within(0.999, 0, 0.99999)
    weight_decay: float = _within(0.01, 0)
    clip: float = _within(1.0, 0)
    average: float = _within(0.995, 0, 0.99999)
    mixed_precision: bool = True
    compile: bool = False
    seed: int = _within(0, 0)
    image_size: int | None = _within(None, MIN_SIZE, MAX_SIZE)
    validation_share: float = _within(0.1, 0, 0.9)
    split_seed: int = _within(0, 0)
    validations: int = _within(20, 1)
    loss: Loss = Loss()
    augment: Augment = Augment()
    water: Water = Water()
    distil: Distil = Distil()

    @property
    def restores_pixels(self) -> bool:
        return HEADS[self.network.head].restores_pixels

    @property
    def sample_size(self) -> int:
        """The side of a training sample. A grid head needs more pixels than its thumbnail's, to average."""
        return self.network.size if self.restores_pixels else max(self.loss.size, 2 * self.network.size)

    @property
    def validation_size(self) -> int:
        return self.network.size if self.restores_pixels else self.stored_size

    @property
    def loss_size(self) -> int:
        return self.network.size if self.restores_pixels else self.loss.size

    @property
    def stored_size(self) -> int:
        """The side that pairs are resized to when they are read."""
        return self.image_size or (self.network.size if self.restores_pixels else 256)

    @property
    def simulated(self) -> int:
        """How many samples of a batch are filmed through simulated water."""
        return round(self.water.share * self.batch)

    @property
    def taught(self) -> int:
        """How many samples of a batch the teachers label."""
        wanted = round(self.distil.share * self.batch) if self.distil.teachers else 0
        return min(wanted, self.batch - self.simulated)

    def total_steps(self, pairs: int, processes: int) -> int:
        return self.steps or math.ceil((self.epochs or 1) * pairs / (self.batch * processes))


def built_in() -> dict[str, Path]:
    """The recipes that come with the package: beside this file once installed, in config/ in a checkout."""
    here = Path(__file__).resolve().parent
    folder = here / "recipes" if (here / "recipes").is_dir() else here.parents[1] / "config"
    return {path.stem.removeprefix("train_"): path for path in sorted(folder.glob("train_*.yaml"))}


def load(source: str | Path, overrides: Sequence[str] = (), network: Config | None = None) -> Recipe:
    """Read a recipe by name or path, then apply `key=value` overrides. `network` replaces the recipe's."""
    path = built_in().get(str(source), Path(source))
    if not path.is_file():
        raise TrainingError(f"{source} is neither a file nor a recipe ({', '.join(built_in())}).")
    values = _parse(path.read_bytes(), str(path))
    if not isinstance(values, dict):
        raise TrainingError(f"{path} must hold `key: value` lines.")
    if (version := values.pop("version", VERSION)) != VERSION:
        raise TrainingError(f"{path} has version {version!r}; this release reads version {VERSION}.")
    if network:
        values["network"] = {}
    for override in overrides:
        _override(values, override)

    if network and values["network"]:
        raise TrainingError("With --init the network comes from the weights file: leave out --set network.*")
    if not network:
        section = values.get("network")
        preset = section.pop("preset", "fast") if isinstance(section, dict) else "fast"
        if str(preset) not in PRESETS:
            raise TrainingError(f"network.preset must be one of {', '.join(PRESETS)}, not {preset!r}.")
        network = PRESETS[preset]

    recipe: Recipe = _replace(Recipe(network), values, "")
    if (recipe.steps is None) == (recipe.epochs is None):
        raise TrainingError(f"{path} must give either steps or epochs.")
    if not (recipe.loss.l1 or recipe.loss.log_mse or recipe.loss.ssim):
        raise TrainingError("At least one of loss.l1, loss.log_mse and loss.ssim must be above 0.")
    if recipe.sample_size < MIN_SIZE:
        raise TrainingError(f"network.size must be at least {MIN_SIZE}.")
    return recipe


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would keep the last without a word."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key in keys:
            if keys.count(key) > 1:
                raise yaml.YAMLError(f"the key {key} is given twice")
        return super().construct_mapping(node, deep)


def _parse(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise TrainingError(f"{origin} is not valid YAML: {error}") from error


def _override(values: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not equals:
        raise TrainingError(f"--set takes key=value, such as augment.gain=0.2, not {override!r}.")
    *sections, name = key.strip().split(".")
    for section in sections:
        values = values.setdefault(section, {})
        if not isinstance(values, dict):
            raise TrainingError(f"Unknown key {key}: {section} is not a section.")
    if name in ("steps", "epochs"):  # Either one takes the other's place.
        values.pop("steps", None)
        values.pop("epochs", None)
    values[name] = _parse(text, f"--set {override}")


def _replace(base: Any, values: Any, prefix: str) -> Any:
    """A copy of the dataclass `base` with `values` checked and filled in."""
    if not isinstance(values, dict):
        raise TrainingError(f"{prefix.rstrip('.')} must hold `key: value` lines, not {values!r}.")
    fields = {item.name: item for item in dataclasses.fields(base)}
    hints = get_type_hints(type(base))
    changes = {}
    for name, value in values.items():
        key = f"{prefix}{name}"
        if name not in fields:
            raise TrainingError(f"Unknown key {key}. The keys there are: {', '.join(fields)}.")
        if dataclasses.is_dataclass(hints[name]):
            changes[name] = _replace(getattr(base, name), value, f"{key}.")
            continue
        changes[name] = value = _convert(value, hints[name], key)
        low, high = fields[name].metadata.get("range", (None, None))
        if low is not None and value is not None and not low <= value <= high:
            limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise TrainingError(f"{key} must be {limits}, not {value}.")
    try:
        return dataclasses.replace(base, **changes)
    except (ValueError, WaterMambaError) as error:
        raise TrainingError(f"{prefix.rstrip('.')}: {error}") from error


def _convert(value: Any, hint: Any, key: str) -> Any:
    options = get_args(hint)
    if type(None) in options:
        return None if value is None else _convert(value, options[0], key)
    if get_origin(hint) is Literal:
        if value in options:
            return value
        raise TrainingError(f"{key} must be one of {', '.join(options)}, not {value!r}.")
    if get_origin(hint) is tuple and isinstance(value, list):
        return tuple(_convert(item, options[0], key) for item in value)
    if hint is float and type(value) in (int, float, str):  # YAML 1.1 reads 1e-4 as text.
        with contextlib.suppress(ValueError):
            if math.isfinite(float(value)):
                return float(value)
    elif type(value) is hint:
        return value
    kinds = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    raise TrainingError(f"{key} must be {kinds.get(hint, 'a list')}, not {value!r}.")
