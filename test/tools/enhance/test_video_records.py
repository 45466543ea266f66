"""What a survey needs of a video besides its pictures."""

from fractions import Fraction

import av
import numpy as np
import pytest
from made_media import difference, make_video, scene

from watermamba_tools.media import open_recording


@pytest.fixture
def enhanced(enhance, tmp_path):
    def run(source, *options):
        status, text = enhance(source, tmp_path / "out.mp4", *options)
        assert (status, "warning" in text) == (0, False), text
        return av.open(str(tmp_path / "out.mp4"))

    return run


def test_a_phones_position_and_a_timecode_are_kept(enhanced, tmp_path):
    position = {"com.apple.quicktime.location.ISO6709": "-18.2871+147.6992-012.000/"}
    options = {"movflags": "use_metadata_tags"}
    source = make_video(
        tmp_path / "in.mov",
        tags=position,
        options=options,
        prepare=lambda stream: stream.metadata.update(timecode="13:47:05:10"),
    )
    with enhanced(source) as video:
        assert position.items() <= video.metadata.items()
        assert video.streams.data[0].metadata["timecode"] == "13:47:05:10"


def test_a_camcorders_date_is_kept(enhanced, tmp_path):
    record = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66 4d44504d 02 1802202406 1901134705")
    data = make_video(tmp_path / "in.h264").read_bytes()
    at = data.index(b"\0\0\1\x65")
    (tmp_path / "in.h264").write_bytes(data[:at] + b"\0\0\1\6\5%c%b\x80" % (len(record), record) + data[at:])
    with enhanced(tmp_path / "in.h264") as video:
        assert video.metadata["creation_time"].startswith("2024-06-01T13:47:05+01:00")


def test_a_gopros_telemetry_is_kept(enhanced, tmp_path):
    with (
        av.open(str(make_video(tmp_path / "a.mp4"))) as plain,
        av.open(str(tmp_path / "in.mp4"), "w") as file,
    ):
        pictures, track = file.add_stream_from_template(plain.streams[0]), file.add_data_stream("bin_data")
        track.metadata["handler_name"], track.time_base = "GoPro MET", Fraction(1, 1000)
        for packet in (packet for packet in plain.demux() if packet.size):
            packet.stream = pictures
            file.mux(packet)
        packet = av.Packet(b"DEVC GPS5")
        packet.stream, packet.time_base, packet.pts, packet.dts, packet.duration = (
            track,
            track.time_base,
            0,
            0,
            400,
        )
        file.mux(packet)
    with enhanced(tmp_path / "in.mp4") as video:
        assert [bytes(packet) for packet in video.demux(video.streams.data[0]) if packet.size] == [
            b"DEVC GPS5"
        ]


@pytest.mark.parametrize("parts", [2, 3])
def test_joined_streams_keep_all_their_sound_in_step(enhanced, tmp_path, parts):
    source = make_video(tmp_path / "in.ts", range(0, 1000, 40), audio="aac")
    with av.open(str(source)) as part:
        packets = sum(bool(packet.size) for packet in part.demux(audio=0))
    source.write_bytes(source.read_bytes() * parts)
    with enhanced(source) as video:
        times = {"video": [], "audio": []}
        for packet in (packet for packet in video.demux() if packet.size):
            times[packet.stream.type].append(float(packet.pts * packet.time_base))
    assert (len(times["video"]), len(times["audio"])) == (25 * parts, packets * parts)
    leads = np.array(sorted(times["video"])[::25]) - times["audio"][::packets]
    assert leads == pytest.approx(leads[0], abs=0.002)
    assert max(times["video"]) < 1.2 * parts


def test_joined_streams_may_number_their_tracks_differently(enhance, tmp_path):
    parts = [make_video(tmp_path / f"{n}.ts", options={"mpegts_start_pid": n}) for n in ("256", "400")]
    (tmp_path / "in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    enhance(tmp_path / "in.ts", tmp_path / "out.mp4")
    assert open_recording(tmp_path / "out.mp4").count >= 19  # FFmpeg gives the first part's last packet late.


def test_a_change_of_size_is_named(enhance, tmp_path):
    parts = [make_video(tmp_path / f"{width}.ts", frame=scene(width)).read_bytes() for width in (64, 128)]
    (tmp_path / "in.ts").write_bytes(b"".join(parts))
    text = enhance(tmp_path / "in.ts", tmp_path / "out.mp4").text
    assert ("Wrote 20 frames" in text, "frames of 128 x 48 were scaled" in text) == (True, True)


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlacing_stays_flagged(enhanced, tmp_path, order):
    graph = av.filter.Graph()
    entry = graph.add_buffer(width=64, height=48, format="yuv420p", time_base=Fraction(1, 25))
    graph.link_nodes(entry, graph.add("setfield", order), graph.add("buffersink")).configure()
    with av.open(str(tmp_path / "in.mpg"), "w") as file:
        stream = file.add_stream("mpeg2video", 25, {"flags": "+ildct"}, width=64, height=48)
        for _ in range(5):
            graph.push(av.VideoFrame.from_ndarray(scene(), "bgr24").reformat(format="yuv420p"))
            file.mux(stream.encode(graph.pull()))
        file.mux(stream.encode())
    with enhanced(tmp_path / "in.mpg") as video:
        assert all(picture.interlaced_frame for picture in video.decode(video=0))
    assert open_recording(tmp_path / "out.mp4").field_order == order


def test_twelve_bits_in_a_16_bit_video_are_brought_to_full_range(tmp_path):
    grey = scene()[..., 0]
    with av.open(str(tmp_path / "in.mkv"), "w") as file:
        stream = file.add_stream("ffv1", 25, width=64, height=48, pix_fmt="gray16le")
        file.mux(
            stream.encode(av.VideoFrame.from_ndarray(grey * np.uint16(16), "gray16le")) + stream.encode()
        )
    (shot,) = open_recording(tmp_path / "in.mkv").shots()
    assert difference(shot.frame / 257, grey) < 1
