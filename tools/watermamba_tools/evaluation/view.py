"""One version of one frame, in the forms that the measures share."""

from dataclasses import dataclass
from functools import cached_property

import cv2

from watermamba.frames import Frame
from watermamba_tools.evaluation import blocks, features
from watermamba_tools.evaluation.area import PictureArea
from watermamba_tools.evaluation.features import Features
from watermamba_tools.evaluation.versions import Version


@dataclass(eq=False)
class ScoredView:
    """Its images are uint8 BGR."""

    full_size: Frame
    image: Frame
    """Shrunk to the size at which everything but closeness to a reference is scored."""
    area: PictureArea
    corner_threshold: int | None
    """None for a photo, whose features nothing needs."""
    reference: Frame | None = None
    original: "ScoredView | None" = None
    """The raw version of the same frame, unless this is it."""

    previous: "ScoredView | None" = None
    """In a sequence, the same version of the frame before."""
    earlier: Features | None = None
    """The same version's features of about a third of a second before."""
    left: Features | None = None
    """For a stereo pair's right frame, the same version's features in the left one."""

    def __post_init__(self) -> None:
        self.grey = cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)
        if self.corner_threshold is not None:
            self.features = features.detect(self.grey, self.area.interior, self.corner_threshold)

    @property
    def raw(self) -> "ScoredView":
        return self.original or self

    @cached_property
    def square(self) -> Frame:
        return self.area.square(self.image)

    @cached_property
    def blocks(self) -> blocks.Blocks:
        return blocks.summarise(self.image, self.area.interior)

    @cached_property
    def tracked(self) -> int | None:
        return features.verified_matches(self.earlier, self.features) if self.earlier else None


ScoredViews = dict[Version, ScoredView]
"""The versions of one frame. CLAHE's is made only where it is needed."""
