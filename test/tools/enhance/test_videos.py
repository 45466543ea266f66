from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_media import difference, make_video, scene

from watermamba_tools.media import open_recording
from watermamba_tools.media.video import VideoWriter


def played(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def pixels(picture):
    """As a player shows it, by the file's own tags."""
    return picture.to_ndarray(format="bgr24", src_color_range=picture.color_range, dst_color_range=2)


def test_the_frames_are_the_streams_in_a_form_that_browsers_play(enhance, enhancer, tmp_path):
    source, output = make_video(tmp_path / "a:b 海.MOV"), tmp_path / "a:b 海.mp4"
    assert "Wrote 10 frames" in enhance(source, tmp_path).text
    assert difference(pixels(played(output)[-1]), enhancer(pixels(played(source)[-1]))) < 6
    data = output.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(output)) as container:
        video = container.streams.video[0]
        assert (video.codec_context.name, video.format.name, video.profile) == ("h264", "yuv420p", "High")
        assert (container.metadata["title"], container.duration) == ("Riff über 海", 400_000)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("times", [[0, 33, 70, 500, 510, 2000, 2040], [5_000_000, 5_000_040, 5_000_100], [0]])
def test_a_variable_frame_rate_is_kept_and_starts_at_0(enhance, tmp_path, suffix, times):
    source = make_video(tmp_path / f"in{suffix}", times)
    assert "warning" not in enhance(source, tmp_path / "out.mp4").text
    assert [each.time for each in played(tmp_path / "out.mp4")] == pytest.approx(
        [(time - times[0]) / 1000 for time in times]
    )


@pytest.mark.parametrize(
    ("name", "codec"),
    [("in.avi", "mpeg4"), ("in.avi", "libx264"), ("in.h264", "libx264"), ("in.ts", "libx264")],
)
def test_containers_with_odd_clocks(enhance, tmp_path, name, codec):
    times = range(5000, 5400, 40) if name == "in.ts" else range(0, 400, 40)
    source = make_video(tmp_path / name, times, codec=codec)
    assert "warning" not in enhance(source, tmp_path / "out.mp4").text
    assert [each.time for each in played(tmp_path / "out.mp4")] == pytest.approx(np.arange(10) * 0.04)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", [1, 6])
@pytest.mark.parametrize("form", ["yuv420p", "yuv422p10le"])
def test_colours_and_their_range_survive(enhance, tmp_path, form, matrix, full):
    patches = np.uint8([[[5, 5, 5], [250, 250, 250], [200, 150, 20], [30, 60, 220]]])
    frame = patches.repeat(32, 0).repeat(32, 1)
    source = make_video(tmp_path / "in.mp4", [0], frame, pixels=form, full=full, matrix=matrix)
    (shot,) = open_recording(source).shots()
    assert shot.frame.dtype == (np.uint8 if form == "yuv420p" else np.uint16)
    enhance(source, tmp_path / "out.mp4", "--strength=0")
    (before,), (after,) = played(source), played(tmp_path / "out.mp4")
    assert (after.colorspace, after.color_range == 2) == (matrix, full)
    assert (after.color_primaries, after.color_trc) == (1, 1)
    planes = [each.reformat(format="yuv444p").to_ndarray()[:, 16, 16::32] for each in (before, after)]
    assert np.abs(planes[0].astype(int) - planes[1]).max() <= 1
    assert np.abs(shot.frame[16, 16::32] / (1 if form == "yuv420p" else 257) - patches[0]).max() <= 3


def test_odd_sides_gain_a_pixel(enhance, tmp_path):
    frame = scene(63, 47)
    enhance(
        make_video(tmp_path / "in.mkv", [0], frame, pixels="yuv444p"), tmp_path / "out.mp4", "--strength=0"
    )
    result = pixels(played(tmp_path / "out.mp4")[0])
    assert result.shape == (48, 64, 3)
    assert difference(result[:47, :63], frame) < 4


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_is_applied(enhance, tmp_path, turns, mirrored):
    def prepare(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)  # Anticlockwise, then mirrored.
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    enhance(make_video(tmp_path / "in.mp4", [0], prepare=prepare), tmp_path / "out.mp4", "--strength=0")
    (picture,) = played(tmp_path / "out.mp4")
    assert picture.rotation == 0
    assert difference(pixels(picture), np.rot90(scene(), turns)[:, :: -1 if mirrored else 1]) < 5
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3) ** (-1 if turns % 2 else 1)


@pytest.mark.parametrize(
    ("name", "codec", "expected"),
    [
        *(("in.mp4", "aac", "aac"), ("in.ts", "aac", "aac"), ("in.mkv", "libopus", "opus")),
        *(("in.mov", "pcm_s16le", "aac"), ("in.mkv", "ac3", "aac"), ("in.avi", "pcm_u8", "aac")),
        *(("in.avi", "mp3", "mp3"), ("in.mkv", "flac", "flac")),
    ],
)
def test_sound_is_copied_or_made_playable(enhance, tmp_path, name, codec, expected):
    source = make_video(tmp_path / name, range(0, 1000, 40), audio=codec)
    status, text = enhance(source, tmp_path / "out.mp4")
    assert (status, "warning" in text) == (0, False)
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert container.streams.audio[0].codec_context.codec.canonical_name == expected
        mono = av.AudioResampler("flt", "mono")
        sound = np.hstack(
            [each.to_ndarray()[0] for part in container.decode(audio=0) for each in mono.resample(part)]
        )
    assert len(sound) == pytest.approx(48000, abs=3000)
    assert np.abs(np.fft.rfft(sound, 48000)).argmax() == 440
    if name == "in.mp4":
        with av.open(str(source)) as before, av.open(str(tmp_path / "out.mp4")) as after:
            packets = [[(each.pts, bytes(each)) for each in file.demux(audio=0)] for file in (before, after)]
        assert packets[0] == packets[1]


@pytest.mark.parametrize(("name", "options"), [("in.mkv", {}), ("in.mp4", {"movflags": "faststart"})])
@pytest.mark.parametrize("audio", [None, "aac"])
def test_a_cut_video_is_used_and_the_loss_stated(enhance, tmp_path, name, options, audio):
    times = range(0, 3000, 40)
    source = make_video(
        tmp_path / name, times, codec="mjpeg", pixels="yuvj420p", full=True, options=options, audio=audio
    )
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    status, text = enhance(source, tmp_path / "out.mp4")
    assert (status, f"{name} is cut short" in text) == (0, True)
    assert 20 < len(played(tmp_path / "out.mp4")) < 50


def test_bad_videos_and_outputs_are_named(enhance, tmp_path):
    source = make_video(tmp_path / "in.mp4")
    assert "must end in .mp4" in enhance(source, tmp_path / "out.avi").text
    assert "never overwritten" in enhance(source, tmp_path, "--force").text
    assert "not a ROS bag" in enhance(source, tmp_path / "out.mp4", "--topic=/a").text
    source.write_bytes(source.read_bytes()[:500])
    assert "in.mp4: not a video, or cut short" in enhance(source, tmp_path / "out.mp4").text
    assert list(tmp_path.iterdir()) == [source]


@given(st.lists(st.sampled_from([0, 0.04, 0.5, 7, 1.7e9, 1.7e9 + 0.1]), min_size=1, max_size=6))
def test_the_writer_takes_any_stamps_and_frames(tmp_path_factory, stamps):
    frames = [
        scene(),
        scene(33, 21)[..., 0],
        scene().astype(np.uint16) * 257,
        np.dstack([scene(), scene()[..., 0]]),
    ]
    with VideoWriter(path := tmp_path_factory.getbasetemp() / "stamps.mp4") as writer:
        for number, stamp in enumerate(stamps):
            writer.write(frames[number % 4], stamp)
    times = [picture.time for picture in played(path)]
    assert (len(times), times[0]) == (len(stamps), 0)
    for gap, wanted in zip(np.diff(times), np.diff(stamps), strict=True):
        assert gap == pytest.approx(wanted, abs=1e-4) if 0 < wanted < 10 else 0 < gap < 10


def test_a_repeated_stamp_does_not_move_a_videos_later_frames(tmp_path):
    with VideoWriter(tmp_path / "out.mp4", open_recording(make_video(tmp_path / "in.mp4"))) as writer:
        for stamp in (0, 0.04, 0.04, 0.12):
            writer.write(scene(), stamp)
    assert [each.time for each in played(tmp_path / "out.mp4")] == pytest.approx(
        [0, 0.04, 0.04, 0.12], abs=1e-3
    )
