import re

import pytest

from watermamba_ros.feed.topics import clash, enhanced_topic, output_topics


@pytest.mark.parametrize(
    ("camera", "enhanced"),
    [
        ("/front/image_raw", "/front/image_enhanced"),
        ("/front/image_raw/compressed", "/front/image_enhanced/compressed"),
        ("/front/image_raw/ffmpeg", "/front/image_enhanced/ffmpeg"),
        ("/front/image_raw/foxglove", "/front/image_enhanced/foxglove"),
        ("camera/image", "camera/image_enhanced"),
        ("/a_raw/image_rect_color", "/a_raw/image_rect_color_enhanced"),
        ("/image_raw_raw", "/image_raw_enhanced"),
    ],
)
def test_names(camera, enhanced):
    assert enhanced_topic(camera) == enhanced
    raw = re.sub("/(compressed|ffmpeg|foxglove)$", "", enhanced)
    assert output_topics(camera) == (raw, f"{raw}/compressed")


def test_clashes():
    assert clash(["/a", "/b"], ["/x", "/y"]) is None
    assert clash(["/a", "/b"], ["/x", "/x"]) == "/x"
    assert clash(["/a"], ["/a"]) == "/a"
