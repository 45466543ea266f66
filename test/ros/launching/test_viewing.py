import io
import struct
from pathlib import Path

import yaml

from watermamba_ros.launching.viewing import decoder_parameters, panes, rviz_config

SHIPPED = Path(__file__).parents[3] / "config" / "side_by_side.rviz"
# QMainWindow::saveState of Qt 5.15, for docks /a and /a_enhanced side by side above /b and /b_enhanced.
SAVED_BY_QT = (
    "000000ff00000000fd00000001000000020000064000000034fc0100000001fc00000000000006400000008200fffffffc0200000"
    "002fc00000000000000170000001700fffffffc0100000002fb00000004002f006101000000000000031d0000003e00fffffffb00"
    "000016002f0061005f0065006e00680061006e00630065006401000003230000031d0000003e00fffffffc0000001d00000017000"
    "0001700fffffffc0100000002fb00000004002f006201000000000000031d0000003e00fffffffb00000016002f0062005f006500"
    "6e00680061006e00630065006401000003230000031d0000003e00ffffff00000640000002e6"
)


def docks(state):
    """Reads Qt's format: a title for a dock, and its direction and parts for a split."""
    stream = io.BytesIO(bytes.fromhex(state))

    def read(layout):
        return struct.unpack(layout, stream.read(struct.calcsize(layout)))

    def split():
        _, direction, count = read(">BBi")
        parts = [part() for _ in range(count)]
        return parts[0] if count == 1 else ({1: "across", 2: "down"}[direction], parts)

    def part():
        if read(">B") == (0xFC,):
            read(">4i")
            return split()
        title = stream.read(*read(">i")).decode("utf-16-be")
        visible, _, size, _, _ = read(">B4i")
        assert visible and size > 0
        return title

    assert read(">iiBi3i")[:5] == (0xFF, 0, 0xFD, 1, 2)  # One dock area, the top one.
    return split()


def displays(config):
    found = config["Visualization Manager"]["Displays"]
    return [(each["Name"], each["Topic"]["Value"], each["Topic"]["Reliability Policy"]) for each in found]


def layout(config):
    return docks(config["Window Geometry"]["QMainWindow State"])


def test_the_cameras_are_laid_out_as_qt_itself_saves_rows():
    rows = ("down", [("across", ["/a", "/a_enhanced"]), ("across", ["/b", "/b_enhanced"])])
    assert layout(rviz_config(SHIPPED, panes(["/a", "/b"], "/view"))) == docks(SAVED_BY_QT) == rows


def test_the_shipped_config_shows_the_default_camera_beside_its_output():
    config, topics = yaml.safe_load(SHIPPED.read_text()), ["/camera/image_raw", "/camera/image_enhanced"]
    assert displays(config) == [(topic, topic, "Reliable") for topic in topics]
    assert layout(config) == ("across", topics)


def test_on_the_vehicle_only_compressed_cameras_are_decoded_and_only_cameras_are_best_effort():
    rows = panes(["/a/image_raw", "/b/image/compressed"], "/view", best_effort=True)
    assert displays(rviz_config(SHIPPED, rows)) == [
        ("/a/image_raw", "/a/image_raw", "Best Effort"),
        ("/a/image_enhanced", "/a/image_enhanced", "Reliable"),
        ("/b/image", "/view/b/image", "Reliable"),  # The decoder's output.
        ("/b/image_enhanced", "/b/image_enhanced", "Reliable"),
    ]
    [decoded] = [pane for row in rows for pane in row if pane.transport]
    assert decoder_parameters(decoded) == {
        "in_transport": "compressed",
        "out_transport": "raw",
        "qos_overrides./b/image/compressed.subscription.reliability": "best_effort",
    }


def test_only_compressed_topics_cross_the_tether():
    def sources(camera, **options):
        [row] = panes([camera], "/view", **options)
        assert all(pane.topic.startswith("/view/a/") for pane in row)
        return [pane.source for pane in row]

    assert sources("/a/image_raw", tether="compressed") == [
        "/a/image_raw/compressed",
        "/a/image_enhanced/compressed",
    ]
    assert sources("/a/image_raw/compressed", tether="ffmpeg", raw=False) == ["/a/image_enhanced/ffmpeg"]
    assert sources("/a/image_raw/ffmpeg", tether="ffmpeg")[0] == "/a/image_raw/ffmpeg"
