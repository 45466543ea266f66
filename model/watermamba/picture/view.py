"""All that is measured of one frame, apart from what the network makes of it."""

from functools import cached_property

from watermamba.frames import Frame
from watermamba.picture import limit, mask, steadying
from watermamba.picture.noise import Noise, measure
from watermamba.picture.sample import in_cells, take


class View:
    """Of a (H, W, C) frame. What the network does not need is measured only when it is asked for."""

    def __init__(self, pixels: Frame, masked: mask.Bytes | None) -> None:
        self.pixels = pixels
        self.sample = take(pixels)
        self.cover = mask.uncover(self.sample, masked)
        self.cells = in_cells(self.sample)

    @cached_property
    def noise(self) -> Noise:
        return measure(self.pixels, self.cover)

    @cached_property
    def signal(self) -> limit.Signal:
        return limit.measure(self.cells, self.noise, *self.pixels.shape[:2])

    @cached_property
    def sight(self) -> steadying.Sight:
        return steadying.look(self.cells, self.signal.means, self.noise)
