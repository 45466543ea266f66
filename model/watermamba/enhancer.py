"""The way through: frame, mask, thumbnail, network, correction, steadied, limited, less noise, pixels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from watermamba import backends, weights
from watermamba.config import DEFAULT_DENOISE, DEFAULT_SMOOTHING
from watermamba.errors import InferenceError
from watermamba.frames import Frame, as_pixels, to_8bit
from watermamba.heads import HEADS
from watermamba.picture import denoising, limit, steadying, stereo
from watermamba.picture.correction import Correction
from watermamba.picture.mask import masked_pixels
from watermamba.picture.view import View
from watermamba.threads import CORES, beside

Masks = NDArray | tuple[NDArray | None, NDArray | None] | None
"""(H, W), non-zero where the picture is; or one for each eye of a stereo pair."""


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
        self._head = HEADS[self.config.head]
        if threads:
            cv2.setNumThreads(threads)
        self._runner = backends.start(backend, path, threads, on_status or (lambda _: None))
        self._threads = threads or CORES
        self._painter = backends.painter(self._runner, self._threads)
        self._warm_up()

    @property
    def backend(self) -> str:
        """How the network is being run, in words."""
        return self._runner.name

    def __call__(
        self,
        frame: Frame,
        strength: float = 1.0,
        *,
        denoise: float = DEFAULT_DENOISE,
        mask: NDArray | None = None,
    ) -> Frame:
        """A new array of the same shape and type. `strength` is from 0, which copies the frame, to 1.

        `denoise` is from 0, for no noise reduction, to 1. Where `mask` is 0 the frame is copied, and has no
        effect on the rest.
        """
        return self.stream(strength, smoothing=0, denoise=denoise, mask=mask)(frame, 0)

    def stream(
        self,
        strength: float = 1.0,
        smoothing: float = DEFAULT_SMOOTHING,
        *,
        denoise: float = DEFAULT_DENOISE,
        mask: Masks = None,
        as_8bit: bool = False,
    ) -> "Stream":
        """A stream for one camera, or one stereo pair. With no `smoothing` seconds, frames stand alone.

        With `as_8bit` a 16-bit frame comes out as uint8, which is quicker than converting it afterwards.
        """
        return Stream(self, strength, smoothing, denoise, mask, as_8bit)

    def _warm_up(self) -> None:
        """Runs every kernel that an 8-bit camera needs, so that none is compiled in the middle of a dive."""
        frame = np.random.default_rng(0).integers(90, 110, (64, 64, 3), np.uint8)
        frame[:8], frame[30, 30] = 0, 255  # A border and a lamp.
        view = View(as_pixels(frame), None)
        correction, settings = limit.apply(self._correction(view), view.signal)[0], denoising.Filter(0.1, 0.1)
        view.cover.restore(view.pixels, frame.copy())
        for pixels in (view.pixels, as_pixels(frame[..., 0])):
            canvas = self._painter.prepare(pixels)
            history = denoising.reduce(canvas, None, settings, denoising.reduce(canvas, None, settings, None))
            for plane in (None, history.plane):
                canvas.paint(correction, plane, 1, pixels.dtype)

    def _correction(self, view: View) -> Correction:
        image = self._head.thumbnail(view, self.config.size)
        with beside(lambda: view.sight, self._threads):
            output = self._runner(image[None])[0]
        if not np.isfinite(output).all():
            raise InferenceError(f"the network gave values that are not finite, on {self.backend}")
        return self._head.decode(image, output)


@dataclass(frozen=True)
class _Past:
    stamp: float
    course: steadying.Course
    granted: float
    histories: dict[int, denoising.History]
    """By eye, for those whose noise was reduced."""


class Stream:
    """One camera's frames, in order. Its four settings are attributes, and may change between frames."""

    def __init__(
        self,
        enhancer: Enhancer,
        strength: float,
        smoothing: float,
        denoise: float = DEFAULT_DENOISE,
        mask: Masks = None,
        as_8bit: bool = False,
    ) -> None:
        self._enhancer, self._as_8bit = enhancer, as_8bit
        self.strength = strength
        self.smoothing = smoothing
        self.denoise = denoise
        self.mask = mask
        self.reset()

    def reset(self) -> None:
        """Forgets the frames so far. A cut, or a stamp that does not advance, does the same."""
        self._past: _Past | None = None

    def __call__(self, frame: Frame, stamp: float) -> Frame:
        """The enhanced frame, taken at `stamp` seconds."""
        return self._enhance([frame], stamp)[0]

    def stereo(self, left: Frame, right: Frame, stamp: float) -> tuple[Frame, Frame]:
        """Both frames through one correction, the same along each row, so that a point has one colour."""
        left, right = self._enhance([left, right], stamp)
        return left, right

    def _enhance(self, frames: list[Frame], stamp: float) -> list[Frame]:
        strength, smoothing, denoise = self.strength, self.smoothing, self.denoise
        for name, value in (("strength", strength), ("denoise", denoise)):
            if not 0 <= value <= 1:
                raise ValueError(f"{name} must be from 0 to 1, not {value}")
        if not smoothing >= 0:
            raise ValueError(f"smoothing must be 0 or more seconds, not {smoothing}")
        eyes = [as_pixels(frame) for frame in frames]
        if strength == 0:
            return [(to_8bit(frame) if self._as_8bit else frame).copy() for frame in frames]
        masks = self.mask if isinstance(self.mask, tuple) else (self.mask, self.mask)
        canvases = [self._enhancer._painter.prepare(pixels) for pixels in eyes]
        views = [View(pixels, masked_pixels(mask, pixels)) for pixels, mask in zip(eyes, masks, strict=False)]
        # Of a mono and a colour camera, the colour one knows more about the water.
        lead = max(views, key=lambda view: view.pixels.shape[2])
        past = self._past if self._past and smoothing > 0 and stamp > self._past.stamp else None
        elapsed = (stamp - past.stamp) / smoothing if past else math.inf

        correction = self._enhancer._correction(lead)
        course = past.course if past else None
        correction, course = steadying.steady(correction, lead.sight, course, elapsed)
        correction, granted = limit.apply(correction, lead.signal, past.granted if past else 0, course.keep)
        if len(frames) > 1:
            correction = stereo.along_rows(correction, lead.signal)

        histories = {}
        noise = min((view.noise for view in views), key=lambda noise: noise.grain)
        if settings := denoising.choose(noise, correction, denoise, in_stream=smoothing > 0):
            for eye, (view, canvas) in enumerate(zip(views, canvases, strict=True)):
                history = past.histories.get(eye) if past else None
                histories[eye] = denoising.reduce(canvas, view.cover.masked, settings, history)
        self._past = _Past(stamp, course, granted, histories)

        results = []
        for eye, (frame, view, canvas) in enumerate(zip(frames, views, canvases, strict=True)):
            plane = histories[eye].plane if eye in histories else None
            dtype = np.dtype(np.uint8) if self._as_8bit else frame.dtype
            result = canvas.paint(correction, plane, strength, dtype)
            view.cover.restore(view.pixels, result)
            results.append(result.reshape(frame.shape))
        return results
