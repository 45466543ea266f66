import cv2
import numpy as np
import pytest
import tifffile
from made_bags import dive, images, make_bag, raw
from made_media import difference, make_video, scene

from watermamba_ros.feed.images import to_frame
from watermamba_tools.media import open_recording

FRONT = "--topic=/front/image_raw"


@pytest.mark.parametrize(
    ("source", "output", "options"),
    [
        *(("in.png", "out.png", [each]) for each in ("--smoothing=1", "--quality=95", "--bit-depth=12")),
        *(
            ("in.mp4", "out.mp4", [each])
            for each in ("--quality=9", "--bit-depth=12", "--stereo-tolerance=1")
        ),
        *(("in", "out", [each]) for each in ("--stereo-tolerance=1", "--bit-depth=12")),
        ("in", "out", [FRONT, "--quality=50"]),
        ("in", "out", [FRONT, "--encoding=down/image_raw/compressed=rgb8"]),
    ],
)
def test_an_option_without_effect_is_an_error(enhance, tmp_path, source, output, options):
    makers = {
        "in.png": lambda path: cv2.imwrite(str(path), scene()),
        "in.mp4": make_video,
        "in": lambda path: make_bag(path, dive(1)),
    }
    makers[source](tmp_path / source)
    status, text = enhance(tmp_path / source, tmp_path / output, *options)
    assert (status, "would have no effect: " in text, (tmp_path / output).exists()) == (1, True, False)
    assert enhance(tmp_path / source, tmp_path / output, *options[:-1]).status == 0


def test_a_mask_and_denoise_reach_photos_videos_and_bags(enhance, enhancer, tmp_path):
    murk = np.uint8(scene() // 8 + (110, 90, 30) + np.random.default_rng(0).normal(0, 3, (48, 64, 3)))
    mask = np.uint8([[0, 255, 255, 255]] * 3)
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    options = ["--mask", tmp_path / "mask.png", "--denoise=0"]
    expected = enhancer(murk, denoise=0, mask=mask)
    assert difference(expected, enhancer(murk, mask=mask)) > 0

    cv2.imwrite(str(tmp_path / "in.png"), murk)
    enhance(tmp_path / "in.png", tmp_path / "out.png", *options)
    assert np.array_equal(cv2.imread(str(tmp_path / "out.png")), expected)
    assert (
        "never overwritten" in enhance(tmp_path / "in.png", tmp_path / "mask.png", "--force", *options).text
    )

    enhance(make_bag(tmp_path / "in", [("/a", 0, raw(murk))]), tmp_path / "out", *options)
    assert np.array_equal(to_frame(images(tmp_path / "out", "/a_enhanced")[0][1]), expected)

    enhance(make_video(tmp_path / "in.mp4", [0]), tmp_path / "out.mp4", *options)
    (shot,) = open_recording(tmp_path / "out.mp4").shots()
    assert (
        difference(shot.frame[:, :14], scene()[:, :14]) < 4 < difference(shot.frame[:, 16:], scene()[:, 16:])
    )


def test_a_mask_adds_to_a_photos_own_nodata(enhance, enhancer, tmp_path):
    frame, mask = scene(), np.ones((48, 64), np.uint8)
    frame[:12], mask[:, :16] = 7, 0
    tifffile.imwrite(tmp_path / "in.tif", frame[..., ::-1], extratags=[(42113, "s", 0, "7")])
    cv2.imwrite(str(tmp_path / "mask.png"), mask[::2, ::2] * 255)
    enhance(tmp_path / "in.tif", tmp_path / "out.tif", "--mask", tmp_path / "mask.png")
    mask[:12] = 0
    assert np.abs(cv2.imread(str(tmp_path / "out.tif")) - np.int16(enhancer(frame, mask=mask))).max() <= 1
