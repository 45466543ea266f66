import numpy as np
import pytest
from camera_messages import stamped

from watermamba_ros import unused_settings
from watermamba_ros.feed.capture import Capture
from watermamba_ros.settings import Settings

HALF = {"strength": 0.5}


@pytest.mark.parametrize(
    ("values", "overrides", "named"),
    [
        ({}, {"l": HALF, "r": HALF, "down": HALF}, []),
        (HALF, {"l": HALF}, []),
        (HALF, {"l": HALF, "r": HALF, "down": HALF}, ["strength"]),
        ({}, {"l": HALF, "r": {"strength": 0.2, "bit_depth": 12}}, ["strength for r"]),
        ({"stereo_tolerance": 0.1, "video_bitrate": 10**6}, {}, ["stereo_tolerance", "video_bitrate"]),
        ({"stereo_tolerance": 0.1, "stereo": "l,r"}, {}, []),
    ],
)
def test_values_that_others_leave_with_nothing_to_do(values, overrides, named):
    warnings = unused_settings.among_values(
        Settings().updated(values), overrides, [("l", "r"), ("down",)], False
    )
    assert [warning.partition(" has no effect")[0] for warning in warnings] == named


@pytest.mark.parametrize(
    ("label", "kind", "values", "warning"),
    [
        ("png", np.uint16, {"bit_depth": 12}, ""),
        ("png", np.uint8, {"bit_depth": 16}, ""),
        ("png", np.uint16, {"bit_depth": 16}, "bit_depth is 16, but /a has used 12 bits at most"),
        (
            "h265",
            np.uint16,
            {"bit_depth": 10},
            "bit_depth has no effect on /a, which does not send 16-bit images",
        ),
        ("h264", np.uint8, {"encoding": "rgb8"}, "encoding has no effect on /a"),
        ("h264", np.uint8, {"encoding": "bayer_rggb8"}, ""),
    ],
)
def test_values_that_do_not_suit_the_camera(label, kind, values, warning):
    capture = Capture("/a", stamped({"format": label}), 0, 0, None, 0, frame=np.zeros((2, 2), kind))
    assert "".join(unused_settings.for_frame(capture, Settings(**values), 12)).partition(":")[0] == warning
