"""A 1080p message to its enhanced message, beside the same for bgr8 plus one OpenCV conversion."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from types import SimpleNamespace

import cv2
import numpy as np

from watermamba import Enhancer
from watermamba.frames import Frame, to_8bit
from watermamba_ros.feed import images
from watermamba_tools.bench.footage import clear_clip
from watermamba_tools.bench.timing import BenchOptions, Row, race

WIDTH, HEIGHT = 1920, 1080


def rows(settings: BenchOptions) -> Iterator[Row]:
    stream = Enhancer(settings.model, settings.backend, threads=settings.threads).stream(as_8bit=True)
    stamps = count(1, 1 / 30)

    def enhance(encoding: str, samples: Frame) -> None:
        step, data = samples[0].nbytes, samples.view(np.uint8).reshape(-1)
        message = SimpleNamespace(
            encoding=encoding, width=WIDTH, height=HEIGHT, step=step, is_bigendian=0, data=data
        )
        images.image_fields(stream(images.to_frame(message), next(stamps)))

    [bgr] = clear_clip(WIDTH, HEIGHT, 1)  # The same picture in every encoding, so each gets the same work.
    mosaic, deep = bgr[..., 1].copy(), bgr.astype(np.uint16) * 257
    mosaic[::2, ::2], mosaic[1::2, 1::2] = bgr[::2, ::2, 2], bgr[1::2, 1::2, 0]
    planar = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    chroma = planar[HEIGHT:].reshape(2, -1).T.reshape(-1, WIDTH)
    cases = [
        ("rgb8", bgr[..., ::-1].copy(), cv2.COLOR_RGB2BGR),
        ("bayer_rggb8", mosaic, cv2.COLOR_BayerBG2BGR),
        ("yuv422", np.dstack([chroma.repeat(2, 0), planar[:HEIGHT]]), cv2.COLOR_YUV2BGR_UYVY),
        ("nv12", np.vstack([planar[:HEIGHT], chroma]), cv2.COLOR_YUV2BGR_NV12),
        ("bgr16", deep, None),
        ("bayer_rggb16", mosaic.astype(np.uint16) * 257, cv2.COLOR_BayerBG2BGR),
    ]
    for encoding, samples, code in cases:
        convert = partial(to_8bit, samples) if code is None else partial(cv2.cvtColor, samples, code)
        ours, plain, conversion = race(
            partial(enhance, encoding, samples), partial(enhance, "bgr8", bgr), convert
        )
        yield Row(f"{encoding}, {WIDTH} x {HEIGHT}", ours, "bgr8 plus one conversion", plain + conversion)
