import shutil
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from made_bags import (
    BEST_EFFORT,
    START,
    STEP,
    dive,
    images,
    make_bag,
    originals,
    raw,
    samples,
    split_bag,
    stored,
)
from made_media import difference, everything_in, scene
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from rosbags.rosbag2 import Reader

from watermamba.frames import to_8bit
from watermamba_ros.feed.bit_depth import stretch
from watermamba_ros.feed.images import jpeg_fields, stamp_seconds, to_frame
from watermamba_tools.media import open_recording
from watermamba_tools.media.bags.mcap_storage import McapStorage

FRONT, DOWN = "/front/image_enhanced", "/down/image_enhanced/compressed"
FORMS = [
    *(("mcap", compression) for compression in ("", "storage", "file", "message")),
    *(("sqlite3", compression) for compression in ("", "file", "message")),
    *(("ros1", compression) for compression in ("", "bz2", "lz4")),
]


def frames(path, topic):
    return [to_frame(message) for _, message in images(path, topic)]


def metadata(path):
    return yaml.safe_load((path / "metadata.yaml").read_text())["rosbag2_bagfile_information"]


@pytest.mark.parametrize(("storage", "compression"), FORMS)
def test_every_form_keeps_its_messages_and_gains_the_streams_frames(
    enhance, enhancer, tmp_path, storage, compression
):
    suffix = ".bag" if storage == "ros1" else ""
    source, output = (
        make_bag(tmp_path / f"in{suffix}", dive(), storage, compression),
        tmp_path / f"out{suffix}",
    )
    assert enhance(source, output).status == 0
    assert originals(output) == stored(source)
    stream, before = enhancer.stream(), images(source, "/front/image_raw")
    for (time, camera), (new_time, new) in zip(before, images(output, FRONT), strict=True):
        assert (new_time, new.header, new.encoding) == (time, camera.header, "bgr8")
        assert np.array_equal(to_frame(new), stream(to_frame(camera), stamp_seconds(camera)))
    assert difference(frames(output, DOWN)[0], enhancer(frames(source, "/down/image_raw/compressed")[0])) < 3
    if storage == "ros1":
        assert f"compression={compression or 'none'}".encode() in output.read_bytes()
        if compression == "lz4":  # The only flags that ROS reads: independent blocks and a checksum.
            assert output.read_bytes().partition(b"\x04\x22\x4d\x18")[2][0] == 0x64
    else:
        assert everything_in(output) == everything_in(source)
        assert metadata(output)["compression_mode"].lower() == metadata(source)["compression_mode"]
        assert metadata(output)["message_count"] == 30


@pytest.mark.parametrize("version", [8, 9])
@pytest.mark.parametrize("described", ["metadata", "none", "empty"])
@pytest.mark.parametrize(("storage", "compression"), [("mcap", "file"), ("sqlite3", "message")])
def test_metadata_is_not_needed(enhance, tmp_path, storage, compression, described, version):
    source = make_bag(tmp_path / "in", dive(2), storage, compression, version)
    before = stored(source)
    if described != "metadata":
        (source / "metadata.yaml").unlink() if described == "none" else (source / "metadata.yaml").write_text(
            ""
        )
    assert enhance(source, tmp_path / "out").status == 0
    assert originals(tmp_path / "out") == before
    assert metadata(tmp_path / "out")["version"] == version
    qos = {topic: ext.offered_qos_profiles for topic, _, ext, *_ in stored(tmp_path / "out")}
    assert qos[FRONT] == [BEST_EFFORT[0]._replace(reliability=type(BEST_EFFORT[0].reliability).RELIABLE)]


@pytest.mark.parametrize(("storage", "suffix"), [("mcap", ".mcap"), ("sqlite3", ".db3")])
def test_one_file_gives_a_file_or_a_folder(enhance, tmp_path, storage, suffix):
    file = (make_bag(tmp_path / "in", dive(2), storage) / f"in{suffix}").rename(
        tmp_path / f"dive #1?{suffix}"
    )
    assert enhance(file, tmp_path / f"out{suffix}").status == 0
    assert len(stored(tmp_path / f"out{suffix}")) == 10
    assert enhance(file, tmp_path / "out").status == 0
    assert everything_in(tmp_path / "out") == [file.name, "metadata.yaml"]
    assert "not the same kind" in enhance(file, tmp_path / "out.bag").text


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_split_bag_stays_split_in_order_with_one_stream(enhance, tmp_path, storage):
    source = split_bag(tmp_path / "in", [dive(1, first) for first in range(11)], storage)
    (source / "metadata.yaml").unlink()
    enhance(source, tmp_path / "out")
    enhance(make_bag(tmp_path / "whole", dive(11)), tmp_path / "whole_out")
    assert [file["message_count"] for file in metadata(tmp_path / "out")["files"]] == [5] * 11
    assert np.array_equal(frames(tmp_path / "out", FRONT), frames(tmp_path / "whole_out", FRONT))


def test_a_missing_part_is_named(enhance, tmp_path):
    source = split_bag(tmp_path / "in", [dive(1, first) for first in range(3)])
    (source / "part_1.mcap").unlink()
    assert "part_1.mcap is missing" in enhance(source, tmp_path / "out").text
    assert len(images(tmp_path / "out", FRONT)) == 2


@pytest.mark.parametrize("codec", list(CompressionType))
def test_mcap_keeps_what_rosbags_has_no_place_for(enhance, tmp_path, codec):
    with (tmp_path / "in.mcap").open("wb") as file:
        writer = Writer(file, compression=codec)
        writer.start("ros2")
        schema = writer.register_schema("sensor_msgs/msg/Image", "", b"")  # As Humble writes it.
        camera = writer.register_channel("/image_raw", "cdr", schema, {"serial": "12"})
        writer.add_message(
            camera, 9, stored(make_bag(tmp_path / "bag", dive(1)))[0][-1], publish_time=5, sequence=3
        )
        writer.add_message(writer.register_channel("/log", "json", 0), 10, b"{}", publish_time=6)
        writer.add_attachment(1, 2, "calibration.yaml", "text/yaml", b"fx: 1")
        writer.add_metadata("dive", {"site": "reef"})
        writer.finish()
    assert enhance(tmp_path / "in.mcap", tmp_path / "out.mcap").status == 0
    with (tmp_path / "out.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert [(c.topic, c.metadata, m.publish_time, m.sequence) for _, c, m in reader.iter_messages()] == [
            ("/image_raw", {"serial": "12"}, 5, 3),
            ("/image_enhanced", {"serial": "12"}, 5, 3),
            ("/log", {}, 6, 0),
        ]
        assert [each.data for each in reader.iter_attachments()] == [b"fx: 1"]
        assert [each.metadata for each in reader.iter_metadata()] == [{"site": "reef"}]
        assert reader.get_summary().chunk_indexes[0].compression == codec.name.lower().replace("none", "")


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("name", ["talker", "wbag", "bag_with_topics_and_service_events"])
def test_bags_from_rosbag2_itself(enhance, shared_data, tmp_path, storage, name):
    """They hold no images, so they are refused as they are, and copied once a camera's file is added."""
    real = shared_data / "bags" / storage / name
    assert "no colour or mono camera" in enhance(real, tmp_path / "out").text
    source = shutil.copytree(real, tmp_path / "in", copy_function=shutil.copyfile)
    source.chmod(0o755)
    (camera,) = make_bag(tmp_path / "camera", dive(1), storage).glob("camera.*")
    described = metadata(source)
    described["relative_file_paths"].append(camera.rename(source / camera.name).name)
    (source / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": described}))
    assert enhance(source, tmp_path / "out").status == 0
    assert stored(tmp_path / "out")[:-5] == stored(real)
    kept = metadata(tmp_path / "out")["topics_with_message_count"]
    for entry in described["topics_with_message_count"]:
        assert any(entry["topic_metadata"].items() <= each["topic_metadata"].items() for each in kept)
    for file in real.glob("*.*[p3]"):
        with Reader(file) as before, Reader(tmp_path / "out" / file.name) as after:
            assert sorted(each[1:7] for each in after.connections) == sorted(
                each[1:7] for each in before.connections
            )


def test_a_humble_database_stays_one(enhance, tmp_path):
    file = make_bag(tmp_path / "in", dive(2), "sqlite3") / "in.db3"
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "DROP TABLE message_definitions; ALTER TABLE topics DROP COLUMN type_description_hash;"
            "UPDATE schema SET schema_version = 3, ros_distro = 'humble'"
        )
    assert enhance(file, tmp_path / "out.db3").status == 0
    assert originals(tmp_path / "out.db3") == stored(file)
    with closing(sqlite3.connect(tmp_path / "out.db3")) as database:
        assert database.execute("SELECT * FROM schema").fetchall() == [(3, "humble")]
        assert database.execute("SELECT count(*) FROM messages").fetchall() == [(10,)]


def test_cameras_are_found_and_depth_is_left_alone(enhance, tmp_path):
    depth = np.full((48, 64), 900, np.uint16)
    messages = [
        ("/mono", 0, raw(scene()[..., 0], data=np.zeros(3, np.uint8))),
        ("/mono", 1, raw(scene()[..., 0])),
        ("/range", 1, samples(depth, "16UC1")),
        ("/metres", 1, samples(np.float32(depth), "32FC1")),
        ("/depth/image_raw", 1, samples(depth, "mono16")),
        ("/device_0/Depth_0/data", 1, samples(depth, "mono16")),
        ("/sonar/image", 1, raw(scene()[..., 0])),
    ]
    source = make_bag(tmp_path / "in", messages)
    text = enhance(source, tmp_path / "out").text
    assert {each[0] for each in stored(tmp_path / "out")} - {each[0] for each in messages} == {
        "/mono_enhanced"
    }
    assert [each.encoding for _, each in images(tmp_path / "out", "/mono_enhanced")] == ["mono8"]
    assert "/mono: left out 1 frame: the data is 3 bytes" in text
    assert "/mono_enhanced: 1 from /mono" in text
    assert open_recording(source, (), {"": {"encoding": "mono8"}}).cameras == ["/mono"]
    assert enhance(source, tmp_path / "chosen", "--topic", "range", "--encoding", "mono16").status == 0
    assert len(images(tmp_path / "chosen", "/range_enhanced")) == 1
    assert "is a depth image" in enhance(source, tmp_path / "none", "--topic", "/metres").text
    assert "choose from /depth/image_raw" in enhance(source, tmp_path / "none", "--topic", "/nope").text
    assert not (tmp_path / "none").exists()


def test_the_nodes_settings_apply(enhance, enhancer, tmp_path):
    mosaics = [cv2.resize(scene(seed=0)[..., 1], (64, 48)).astype(np.uint16) * 15 + 40 * n for n in range(3)]
    source = make_bag(
        tmp_path / "in", [("/image_raw", n, samples(each, "mono16")) for n, each in enumerate(mosaics)]
    )
    assert "/image_raw: taken as 12 bits" in enhance(source, tmp_path / "learnt").text
    options = ["--bit-depth=image_raw=12", "--encoding=bayer_rggb16", "--strength=0.5", "--smoothing=2"]
    assert "--bit-depth" not in enhance(source, tmp_path / "out", *options).text
    stream = enhancer.stream(0.5, 2)
    expected = [
        to_8bit(stream(stretch(to_frame(each, "bayer_rggb16"), 12), stamp_seconds(each)))
        for _, each in images(source, "/image_raw")
    ]
    assert np.array_equal(frames(tmp_path / "out", "/image_enhanced"), expected)
    assert "bit_depth must be from 8 to 16" in enhance(source, tmp_path / "x", "--bit-depth=20").text
    assert "strength must be" in enhance(source, tmp_path / "x", "--strength=nan").text


def test_a_stereo_pair_shares_a_transform_even_across_files(enhance, enhancer, tmp_path):
    left, right = scene(), scene(seed=1)
    eyes = [("/left", 0), ("/right", 0.01), ("/left", 1), ("/right", 2), ("/left", 2), ("/right", 2.5)]
    messages = [(topic, step, raw(left if topic == "/left" else right)) for topic, step in eyes]
    source = split_bag(tmp_path / "in", [messages[:4], messages[4:]])
    text = enhance(source, tmp_path / "out", "--stereo", "left,/right").text
    assert "/left: left out 1 frame: no stereo partner" in text
    assert "/right: left out 1 frame: no stereo partner" in text
    assert [time for time, _ in images(tmp_path / "out", "/left_enhanced")] == [START, START + 2 * STEP]
    for topic, expected in zip(("/left", "/right"), enhancer.stream().stereo(left, right, 0), strict=True):
        assert (
            difference(np.array(frames(tmp_path / "out", f"{topic}_enhanced")), np.array([expected] * 2))
            < 0.01
        )
    assert "a left and a right" in enhance(source, tmp_path / "x", "--stereo", "/left").text


def test_an_enhanced_bag_is_not_enhanced_twice(enhance, tmp_path):
    enhance(make_bag(tmp_path / "in", dive(2)), tmp_path / "half", "--topic", "/front/image_raw")
    assert images(tmp_path / "half", DOWN) == []
    assert f"the bag has {FRONT} already" in enhance(tmp_path / "half", tmp_path / "both").text
    assert len(stored(tmp_path / "both")) == 10
    status, text = enhance(tmp_path / "both", tmp_path / "again")
    assert (status, "enhance the original bag" in text) == (1, True)


def test_image_and_image_raw_are_both_enhanced(enhance, tmp_path):
    source = make_bag(tmp_path / "in", [("/image", 0, raw(scene())), ("/image_raw", 0, raw(scene(32, 24)))])
    enhance(source, tmp_path / "out")
    assert [frame.shape for frame in frames(tmp_path / "out", "/image_enhanced")] == [(48, 64, 3)]
    assert [frame.shape for frame in frames(tmp_path / "out", "/image_raw_enhanced")] == [(24, 32, 3)]


def test_a_camera_is_found_however_many_of_its_first_frames_are_broken(enhance, tmp_path):
    empty = {"format": "jpeg", "data": np.zeros(0, np.uint8)}
    source = make_bag(
        tmp_path / "in", [("/a", n, empty if n < 50 else jpeg_fields(scene(), 90)) for n in range(52)]
    )
    assert "/a_enhanced: 2 from /a" in enhance(source, tmp_path / "out").text


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_pair_that_is_stored_topic_by_topic_is_paired(enhance, tmp_path, storage):
    messages = [(topic, 5 * n, raw(scene(16, 16))) for topic in ("/l", "/r") for n in range(20)]
    text = enhance(make_bag(tmp_path / "in", messages, storage), tmp_path / "out", "--stereo=/l,/r").text
    assert ("Wrote 40 frames" in text, "warning" in text) == (True, False)


@given(st.lists(st.integers(0, 20), min_size=1, max_size=30), st.sampled_from([0, 1, 100, 10**6]))
def test_mcap_is_read_in_time_order_whatever_its_chunks(tmp_path_factory, times, chunk_size):
    with (path := tmp_path_factory.getbasetemp() / "unsorted.mcap").open("wb") as file:
        writer = Writer(file, chunk_size, use_chunking=bool(chunk_size))
        writer.start()
        channel = writer.register_channel("/a", "json", 0)
        for number, time in enumerate(times):
            writer.add_message(channel, time, b"{}", 0, number)
        writer.finish()
    read = [(each.time, each.sequence) for each in McapStorage(path, pytest.fail).messages()]
    assert read == sorted((time, number) for number, time in enumerate(times))


def test_files_are_read_in_time_order_whatever_their_names(tmp_path):
    recording = open_recording(split_bag(tmp_path / "in", [dive(2, 2), dive(2)]), ["/front/image_raw"])
    assert [int(shot.frame[0, 0, 0] - scene()[0, 0, 0]) for shot in recording.shots()] == [0, 1, 2, 3]


@pytest.mark.parametrize("stamp", [0, START])
def test_frozen_stamps_give_what_sound_ones_give(enhance, tmp_path, stamp):
    messages = [("/a", 5 * n, raw(scene(seed=n))) for n in range(4)]
    for name, frozen in (("sound", None), ("frozen", stamp)):
        enhance(make_bag(tmp_path / name, messages, stamp=frozen), tmp_path / f"{name}_out")
    assert (
        difference(*(np.array(frames(tmp_path / f"{n}_out", "/a_enhanced")) for n in ("sound", "frozen")))
        < 0.01
    )
    enhance(tmp_path / "frozen", tmp_path / "out.mp4")
    times = [shot.stamp for shot in open_recording(tmp_path / "out.mp4").shots()]
    assert times == pytest.approx([0, 0.2, 0.4, 0.6], abs=1e-3)


def test_a_video_of_one_topic(enhance, enhancer, tmp_path):
    source = make_bag(tmp_path / "in", dive(4))
    assert "choose with --topic" in enhance(source, tmp_path / "out.mp4").text
    assert enhance(source, tmp_path / "out.mp4", "--topic", "/front/image_raw").status == 0
    shots = list(open_recording(tmp_path / "out.mp4").shots())
    assert [shot.stamp for shot in shots] == pytest.approx([0, 0.04, 0.08, 0.12], abs=1e-4)
    assert difference(shots[0].frame, enhancer(scene())) < 6
    tags = open_recording(tmp_path / "out.mp4").metadata
    assert (tags["ros_start_time"], tags["creation_time"][:19]) == (
        "1699999999.999999",
        "2023-11-14T22:13:19",
    )


def test_force_replaces_a_bag_but_never_the_input(enhance, tmp_path):
    source, output = make_bag(tmp_path / "in", dive(1)), make_bag(tmp_path / "out", dive(1), "sqlite3")
    (output / "notes.txt").write_text("mine")
    assert "--force" in enhance(source, output).text
    assert enhance(source, output, "--force").status == 0
    assert everything_in(output) == ["in.mcap", "metadata.yaml", "notes.txt"]
    before = stored(source)
    for pair in [(source, source), (source, source / "x"), (source / "in.mcap", source)]:
        assert "is the input" in enhance(*pair, "--force").text
    assert stored(source) == before
