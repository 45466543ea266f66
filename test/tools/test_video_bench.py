import re
from functools import partial

import cv2
import numpy as np

from watermamba_tools.bench import timing, video


def test_h264_is_held_to_its_bit_rate_and_jpeg_gets_three_times_that(monkeypatch):
    monkeypatch.setattr(video, "race", partial(timing.race, seconds=0.01))
    monkeypatch.setattr(video, "BITRATE", 300_000)
    cells = np.random.default_rng(0).integers(0, 256, (24, 70, 3), np.uint8)
    bed = cv2.resize(cells, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    row = video.picture_row("a pan", [bed[:, 2 * n : 2 * n + 160].copy() for n in range(60)], threads=1)
    (psnr, megabits), (jpeg_psnr, jpeg_megabits) = np.array(
        re.findall(r"([\d.]+) dB in ([\d.]+)", row.note), float
    )
    assert 0.2 < megabits <= 0.31 and 0.9 <= jpeg_megabits < 1
    assert psnr > jpeg_psnr > 15
