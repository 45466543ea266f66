"""Recipes: every setting of a run, read from YAML and checked."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from watermamba.config import PRESETS, Config
from watermamba.heads import HEADS
from watermamba_train.errors import TrainingError

VERSION = 1
MIN_SIZE = 16  # SSIM's window must fit.
MAX_SIZE = 4096
DESCRIBED = {"head", "size", "patch", "widths", "state", "expansion"}
"""The keys that describe a network without a preset."""


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):  # pydantic would take true for 1.
        raise ValueError(f"a number is needed, not {str(value).lower()}")
    return value


Number = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_switch)]
Share = Annotated[Number, Field(le=1)]
Part = Annotated[Number, Field(le=0.9)]
Decay = Annotated[Number, Field(le=0.99999)]
Thickness = Annotated[Number, Field(ge=0.01, le=10)]
Seed = Annotated[int, Field(ge=0, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]
Size = Annotated[int, Field(ge=MIN_SIZE, le=MAX_SIZE, strict=True)]


@dataclass(frozen=True)
class Loss:
    """The weight of each term."""

    l1: Number = 0.0
    log_mse: Number = 0.05
    ssim: Number = 0.3
    clamp: bool = False  # Has no effect, since outputs roll off into 0..1. Recipes of format 1 name it.
    red: Number = 0.0  # Of red that the reference lacks.
    size: Size = 128  # Grid head only: a residual head has its own size.


@dataclass(frozen=True)
class Augment:
    """The strength of each augmentation. Zero turns it off."""

    crop: Part = 0.0  # The most that a crop takes off a side.
    crop_share: Share = 1.0
    flip_x: Share = 0.0
    flip_y: Share = 0.0
    transpose: Share = 0.0
    gain: Annotated[Number, Field(le=2)] = 0.0  # Each input channel is scaled by up to exp(+-gain).
    veil: Share = 0.0  # The most of a flat colour that is mixed into each input channel.
    colour_share: Share = 1.0  # The share of samples that get gain and veil.
    lost_channel: Share = 0.0  # The share of inputs whose red or blue is all but lost.
    shade: Share = 0.0  # The share of pairs that are dark outside an ellipse.
    identity: Share = 0.0  # The share of samples whose input is the reference itself.


@dataclass(frozen=True)
class Water:
    """Simulated water, through which the references are filmed. `water.py` has the model."""

    share: Share = 0.0  # Of each batch. At 1, the data set needs no inputs.
    generated: Share = 0.15  # The share of scenes that are generated, not photographed.
    clearest: Thickness = 0.4  # The range of the water's optical thickness.
    thickest: Thickness = 3.5
    contrast: Share = 0.12  # The size of the detail that local contrast gives a target.
    restyle: Share = 0.0  # The share of that contrast which the other samples' references get too.
    subjects: Share = 0.15  # The share of real pairs that gain a grey subject near the camera.


@dataclass(frozen=True)
class Distil:
    """Learning from trained networks as well as from pairs."""

    teachers: tuple[str, ...] = ()  # Presets' names or weights files. None turns it off.
    share: Share = 0.5  # The share of each batch that they label.


@dataclass(frozen=True)
class Recipe:
    """docs/training.md describes each key."""

    __pydantic_config__ = ConfigDict(extra="forbid")  # The sections take it from here.

    network: Config = PRESETS["fast"]
    terms: str = ""  # Who may use the weights, which record it.
    steps: Count | None = None
    epochs: Count | None = None
    batch: Count = 16
    lr: Number = 2e-3
    warmup: Part = 0.05
    beta2: Decay = 0.999
    weight_decay: Number = 0.01
    clip: Number = 1.0
    average: Decay = 0.995
    mixed_precision: bool = True
    compile: bool = False
    seed: Seed = 0
    image_size: Size | None = None
    validation_share: Part = 0.1
    split_seed: Seed = 0
    validations: Count = 20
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
    if isinstance(section := values.get("network", {}), dict):
        if section.keys() >= DESCRIBED:  # A run's own recipe is whole, and owes nothing to today's presets.
            section = dataclasses.asdict(Config()) | section
        preset = section.pop("preset", "fast")
        if str(preset) not in PRESETS:
            raise TrainingError(f"network.preset must be one of {', '.join(PRESETS)}, not {preset!r}.")
        values["network"] = dataclasses.asdict(network or PRESETS[preset]) | section

    try:
        recipe = TypeAdapter(Recipe).validate_python(values)
    except ValidationError as error:
        raise TrainingError("\n".join(map(_explain, error.errors()))) from error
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


def _explain(problem: Mapping[str, Any]) -> str:
    """One of pydantic's findings, as a sentence that names the key."""
    key, given = ".".join(map(str, problem["loc"])), problem["input"]
    match problem["type"]:
        case "unexpected_keyword_argument" | "invalid_key":
            section = reduce(getattr, problem["loc"][:-1], Recipe())
            known = ", ".join(item.name for item in dataclasses.fields(section))
            return f"Unknown key {key}. The keys there are: {known}."
        case "dataclass_type":
            return f"{key} must hold `key: value` lines, not {given!r}."
        case "tuple_type":
            return f"{key} must be a list, not {given!r}."
        case "value_error":
            return f"{key}: {problem['ctx']['error']}."
    return f"{key} {problem['msg'].removeprefix('Input ').partition(', unable')[0]}, not {given!r}."
