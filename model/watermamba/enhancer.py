"""The way through: frame, thumbnail, network, colour grid, smoothing, every pixel."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from watermamba import backends, weights
from watermamba.config import DEFAULT_SMOOTHING
from watermamba.errors import InferenceError
from watermamba.frames import Floats, Frame, as_pixels, thumbnail
from watermamba.picture import grid
from watermamba.picture.grid import Correction
from watermamba.picture.open_water import scene_share
from watermamba.picture.smoothing import Smoother
from watermamba.threads import CORES


class Enhancer:
    """Enhances underwater frames: uint8 or uint16, and grey, BGR or BGRA. Threads may share one.

    `model` is a preset's name or a weights file. `backend` is one of `backends.BACKENDS`. `threads`
    limits the CPU threads, OpenCV's and PyTorch's for the whole process included; 0 is one a core.
    Construction ends with a warm-up, and tells `on_status` of each step that can take long.
    """

    def __init__(
        self,
        model: str | Path = "fast",
        backend: str = "auto",
        *,
        threads: int = 0,
        on_status: Callable[[str], None] | None = None,
    ) -> None:
        if threads < 0:
            raise ValueError(f"threads must be 0 or more, not {threads}")
        path = weights.locate(model)
        self.config = weights.describe(path).config
        if threads:
            cv2.setNumThreads(threads)
        self._runner = backends.start(backend, path, threads, on_status or (lambda _: None))
        self._painter = backends.painter(self._runner, threads or CORES)
        self(np.full((8, 8, 3), 128, np.uint8))

    @property
    def backend(self) -> str:
        """How the network is being run, in words."""
        return self._runner.name

    def __call__(self, frame: Frame, strength: float = 1.0) -> Frame:
        """A new array of the same shape and type. `strength` is from 0, which copies the frame, to 1."""
        return self.stream(strength, smoothing=0)(frame, 0)

    def stream(self, strength: float = 1.0, smoothing: float = DEFAULT_SMOOTHING) -> "Stream":
        """A stream for one camera, or one stereo pair. `smoothing` is in seconds, and 0 turns it off."""
        return Stream(self, strength, smoothing)

    def _correction(self, image: Floats) -> Correction:
        output = self._runner(image[None])[0]
        if not np.isfinite(output).all():
            raise InferenceError(f"the network gave values that are not finite, on {self.backend}")
        return grid.from_output(image, output).scaled(scene_share(image))


class Stream:
    """One camera's frames, in order. `strength` and `smoothing` may be changed between frames."""

    def __init__(self, enhancer: Enhancer, strength: float, smoothing: float) -> None:
        self._enhancer = enhancer
        self.strength = strength
        self.smoothing = smoothing
        self.reset()

    def reset(self) -> None:
        """Forgets the frames so far. A cut, or a stamp that does not advance, does the same."""
        self._smoother = Smoother()

    def __call__(self, frame: Frame, stamp: float) -> Frame:
        """The enhanced frame, taken at `stamp` seconds."""
        return self._enhance([frame], stamp)[0]

    def stereo(self, left: Frame, right: Frame, stamp: float) -> tuple[Frame, Frame]:
        """Both frames through one transform for the whole picture, so that a point has one colour."""
        left, right = self._enhance([left, right], stamp)
        return left, right

    def _enhance(self, frames: list[Frame], stamp: float) -> list[Frame]:
        enhancer, strength, smoothing = self._enhancer, self.strength, self.smoothing
        if not 0 <= strength <= 1:
            raise ValueError(f"strength must be from 0 to 1, not {strength}")
        if not smoothing >= 0:
            raise ValueError(f"smoothing must be 0 or more seconds, not {smoothing}")
        views = [as_pixels(frame) for frame in frames]
        if strength == 0:
            return [frame.copy() for frame in frames]
        painters = [enhancer._painter.prepare(pixels) for pixels in views]
        # Of a mono and a colour camera, the colour one knows more about the water.
        image = thumbnail(max(views, key=lambda pixels: pixels.shape[2]), enhancer.config)
        correction = enhancer._correction(image)
        if len(frames) > 1:
            correction = grid.uniform(image, correction)
        correction = replace(correction, grid=self._smoother(correction.grid, image, stamp, smoothing))
        correction = correction.scaled(strength)
        return [paint(correction).reshape(frame.shape) for paint, frame in zip(painters, frames, strict=True)]
