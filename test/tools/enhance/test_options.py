import cv2
import pytest
from made_bags import dive, make_bag
from made_media import make_video, scene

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
