"""The network's shape, its presets, and the defaults that must load without OpenCV."""

from dataclasses import dataclass
from typing import Literal

DEFAULT_SMOOTHING = 0.15
"""The time constant, in seconds, of each of a stream's two filters."""
DEFAULT_DENOISE = 1.0


@dataclass(frozen=True)
class Config:
    """Everything needed to build a network. The defaults are the paper's."""

    head: Literal["residual", "grid", "local"] = "residual"
    """What comes out: the restored image, a grid of colour transforms, or that grid and local contrast."""
    size: int = 256
    """The side of the square input. CCOSS ties the weights to it."""
    patch: int = 1
    """The side of the square of pixels that the stem turns into one position."""
    widths: tuple[int, ...] = (24, 48, 96, 192)
    """Channels at each level of the U-Net. Each level halves the side."""
    state: int = 16
    expansion: int = 2
    soss: bool = True
    ccoss: bool = True
    msffn: bool = True
    plain: bool = False
    """Use plain residual blocks in place of SCOSS blocks."""
    refinement: bool = True
    """Follow the U-Net with one more block."""
    bounded: bool = False
    """Limit how fast the scans forget, which lets a short one run as two matrix products."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "widths", tuple(self.widths))  # JSON and YAML give a list
        if self.head not in ("residual", "grid", "local"):
            raise ValueError(f"head must be 'residual', 'grid' or 'local', not {self.head!r}")
        numbers = (self.size, self.patch, self.state, self.expansion, *self.widths)
        if not all(isinstance(number, int) and number > 0 for number in numbers):
            raise ValueError("size, patch, state, expansion and widths must be positive whole numbers")
        if not self.widths or any(width % 4 for width in self.widths):
            raise ValueError(f"widths must be one or more multiples of 4, not {list(self.widths)}")
        if self.head == "residual" and self.patch != 1:
            raise ValueError("the residual head restores every pixel, so patch must be 1")
        multiple = self.patch * 2 ** (len(self.widths) - 1)
        if self.size % multiple:
            raise ValueError(f"size must be a multiple of {multiple} for this network, not {self.size}")

    @property
    def side(self) -> int:
        """The side of the top level's feature map, and of the grid head's grid."""
        return self.size // self.patch


_SMALL = Config(
    head="local", size=64, patch=8, widths=(48, 64), state=1, expansion=1, refinement=False, bounded=True
)
PRESETS = {"paper": Config(), "fast": _SMALL, "open": _SMALL}
"""`fast` and `open` differ only in what their weights were trained on."""
