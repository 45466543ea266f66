"""The node's parameters: their defaults, descriptions and limits, and which values are refused."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from watermamba.backends import BACKENDS
from watermamba.config import DEFAULT_DENOISE, DEFAULT_SMOOTHING
from watermamba_ros.feed.images import ENCODINGS
from watermamba_ros.feed.topics import DEFAULT_CAMERAS, camera_groups, topic_list
from watermamba_ros.process import SettingError

Overrides = Mapping[str, Mapping[str, Any]]
"""Settings for single cameras, by the camera's topic."""


@dataclass(frozen=True)
class Rule:
    default: Any
    description: str
    live: bool = False  # Whether it may change once the node is configured.
    per_camera: bool = False  # Whether one camera may have a value of its own.
    per_pair: bool = False  # Whether the two cameras of a stereo pair must then share it.
    limits: tuple[float, float] | None = None
    or_zero: bool = False  # Whether 0 is allowed besides.
    choices: tuple[str, ...] = ()

    def accept(self, name: str, value: Any) -> Any:
        """The value in the setting's own type, or SettingError with the reason."""
        kind = type(self.default)
        if kind is tuple:
            return topic_list(name, value)
        if kind is float and type(value) is int:
            value = float(value)
        if kind is int and type(value) is float and value.is_integer():  # Such as 4e6.
            value = int(value)
        if type(value) is not kind:
            expected = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[kind]
            raise SettingError(f"{name} must be {expected}, not {value!r}")
        if self.limits and not (self.limits[0] <= value <= self.limits[1] or (self.or_zero and value == 0)):
            low, high = self.limits
            raise SettingError(f"{name} must be from {low} to {high}{', or 0' * self.or_zero}, not {value}")
        if self.choices and value.lower() not in self.choices:
            raise SettingError(
                f"{name} must be one of {', '.join(filter(None, self.choices))}, not {value!r}"
            )
        return value.lower() if self.choices else value


def _setting(default: Any, description: str, **rule: Any) -> Any:
    return field(default=default, metadata={"rule": Rule(default, description, **rule)})


@dataclass(frozen=True)
class Settings:
    """One consistent set of values. It is replaced, never changed, so any thread may read it."""

    cameras: tuple[str, ...] = _setting(DEFAULT_CAMERAS, "Image or video topics to enhance.")
    stereo: tuple[str, ...] = _setting((), "Stereo pairs, as topics in the order left, right, left, right.")
    stereo_tolerance: float = _setting(
        0.005, "Seconds by which the stamps of a stereo pair may differ.", live=True, limits=(0.0, 1.0)
    )
    model: str = _setting("fast", "A preset's name or a weights file.")
    backend: str = _setting("auto", "What runs the network.", choices=BACKENDS)
    threads: int = _setting(0, "CPU threads for image work; 0 uses every core.", limits=(0, 1024))
    autostart: bool = _setting(True, "Configure and activate without a lifecycle manager.")
    warmup_wait: float = _setting(
        5.0,
        "Seconds that autostart waits for the model before it activates and passes raw frames through.",
        limits=(0.0, 3600.0),
    )
    stall_timeout: float = _setting(
        30.0, "Seconds that one frame may take before the node exits.", live=True, limits=(1.0, 3600.0)
    )
    enabled: bool = _setting(True, "Whether to enhance; false passes frames through.", live=True)
    strength: float = _setting(
        1.0,
        "From 0, the input exactly, to 1, the full enhancement.",
        live=True,
        per_camera=True,
        per_pair=True,
        limits=(0.0, 1.0),
    )
    smoothing: float = _setting(
        float(DEFAULT_SMOOTHING),
        "Seconds over which the colour correction is smoothed; 0 for none.",
        live=True,
        limits=(0.0, 60.0),
    )
    denoise: float = _setting(
        float(DEFAULT_DENOISE),
        "From 0, no noise reduction, to 1, as much as the picture needs.",
        live=True,
        limits=(0.0, 1.0),
    )
    mask: str = _setting(
        "", "A picture file that is white where the picture is. The rest passes through.", per_camera=True
    )
    encoding: str = _setting(
        "",
        "Replaces the encoding that the messages name, if not empty.",
        live=True,
        per_camera=True,
        choices=("", *ENCODINGS),
    )
    bit_depth: int = _setting(
        0,
        "Bits that the camera uses of a 16-bit sample, from 8 to 16; 0 learns them from the frames.",
        live=True,
        per_camera=True,
        limits=(8, 16),
        or_zero=True,
    )
    jpeg_quality: int = _setting(80, "Quality of the compressed output.", live=True, limits=(1, 100))
    jpeg_max_rate: float = _setting(
        15.0, "Most frames a second on the compressed output; 0 for no cap.", live=True, limits=(0.0, 1000.0)
    )
    tether_width: int = _setting(
        0,
        "Most pixels across on the JPEG and H.264 outputs; 0 for no limit.",
        live=True,
        limits=(16, 16384),
        or_zero=True,
    )
    video_bitrate: int = _setting(
        4_000_000,
        "Bits a second on the H.264 outputs, for each camera.",
        live=True,
        limits=(50_000, 200_000_000),
    )

    def updated(self, values: Mapping[str, Any]) -> "Settings":
        """A copy with these values, or SettingError for the first bad one."""
        return replace(self, **{name: RULES[name].accept(name, value) for name, value in values.items()})

    def groups(self) -> list[tuple[str, ...]]:
        return camera_groups(self.cameras, self.stereo)


RULES: dict[str, Rule] = {setting.name: setting.metadata["rule"] for setting in fields(Settings)}
PER_CAMERA = tuple(name for name, rule in RULES.items() if rule.per_camera)
