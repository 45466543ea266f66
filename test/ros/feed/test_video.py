"""H.264 and H.265 through a feed, and the encoder."""

import shutil
import subprocess
import sys
from collections import Counter
from functools import cache
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from camera_messages import distance, packets, pan, samples, scene, stamped
from hypothesis import given, settings
from hypothesis import strategies as st

from watermamba.errors import FrameError
from watermamba.frames import to_8bit
from watermamba_ros.feed.capture import NoKeyframeError
from watermamba_ros.feed.feed import Feed
from watermamba_ros.feed.messages import FFMPEG_PACKET, packet_fields
from watermamba_ros.feed.video.encoder import SOFTWARE, Encoder, best_encoder, works
from watermamba_ros.settings import Settings

FRAMES = pan(100)
CLEAN = 3.5  # Levels that 4:2:0 and the coding cost.
CODECS = {"libx264": "h264", "libx265": "h265"}
both_codecs = pytest.mark.parametrize("encoder", CODECS)


@cache
def stream(encoder="libx264", count=30, **options):
    return packets(FRAMES[:count], encoder, **options)


class Played:
    """What a feed makes of (index, data) packets, at 30 Hz."""

    def __init__(self, sent, label="h264", wrap=None):
        self.errors, self.states, self.captures = [], [], []
        feed = Feed(["a"], None, Settings(threads=1), lambda camera, error: self.errors.append(error))
        for (index, data), order in zip(sent, sorted(index for index, _ in sent), strict=True):
            message = (wrap or stamped)({"format": label, "data": data}, 1 + index / 30)
            self.captures += feed("a", message, 50 + order / 30, tag=index)
            decoder = feed.decoders.get("a")
            self.states.append(decoder and ("waiting" if decoder.waiting else "doubtful" * decoder.doubtful))
        self.captures += [each for moment in feed.finish() for each in feed.enhance(moment)]
        self.shown = [capture.tag for capture in self.captures]

    def worst(self, start=0):
        return max(distance(to_8bit(each.frame), FRAMES[each.tag]) for each in self.captures[start:])

    def agrees_with(self, other):
        return all(np.array_equal(each.frame, other.captures[each.tag].frame) for each in self.captures)


@cache
def intact(encoder, **options):
    return Played(stream(encoder, **options), CODECS[encoder])


def as_foxglove(fields, stamp):
    return SimpleNamespace(**fields, timestamp=stamped({}, stamp).header.stamp)


def as_ffmpeg(fields, stamp, width=160):
    return stamped(
        {"encoding": fields["format"], "data": fields["data"], "pts": 0, "width": width, "height": 96}, stamp
    )


@pytest.mark.parametrize(
    ("encoder", "label", "wrap", "options"),
    [
        ("libx264", "h264", None, {}),
        ("libx264", "libx264", as_ffmpeg, {"params": "cqm=jvt:slices=3"}),
        ("libx264", "h264;yuv420p;bgr8;bgr8", as_ffmpeg, {"tune": "film", "params": "open-gop=1"}),
        ("libx264", "h264", as_foxglove, {"pixels": "yuv444p10le"}),
        ("libx264", "h264", as_foxglove, {"params": "interlaced=1"}),
        ("libx265", "h265", as_foxglove, {"params": "temporal-layers=2"}),
        ("libx265", "hevc_nvenc", as_ffmpeg, {"tune": "psnr"}),
    ],
)
def test_every_frame_comes_in_order_with_its_own_message(encoder, label, wrap, options):
    played = Played(stream(encoder, **options), label, wrap)
    assert (played.shown, played.errors) == (list(range(30)), [])
    assert played.worst() < CLEAN
    assert np.allclose([capture.time for capture in played.captures], 1 + np.arange(30) / 30)


@both_codecs
@pytest.mark.parametrize(
    ("lost", "shown"),
    [(range(4), range(10, 30)), ([4], [*range(4), *range(10, 30)]), ([10], [*range(10), *range(20, 30)])],
    ids=["joining", "a frame", "a keyframe"],
)
def test_after_a_loss_it_resumes_at_the_next_keyframe(encoder, lost, shown):
    sent = [packet for packet in stream(encoder) if packet[0] not in lost]
    played = Played(sent, CODECS[encoder])
    assert played.shown == list(shown)
    assert Counter(map(type, played.errors)) == {NoKeyframeError: len(sent) - len(shown)}
    assert played.states.count("waiting") == len(played.errors)


@both_codecs
@settings(max_examples=12, deadline=None)
@given(st.sampled_from(["zerolatency", "psnr"]), st.integers(4, 30), st.integers(1, 18))
def test_no_gap_gives_a_smeared_picture(encoder, tune, start, length):
    whole = stream(encoder, count=60, gop=25, tune=tune)
    played = Played(whole[:start] + whole[start + length :], CODECS[encoder])
    assert played.agrees_with(intact(encoder, count=60, gop=25, tune=tune))
    assert played.shown[-1] == 59
    assert len(played.shown) + len(played.errors) == 60 - length


def test_a_gap_that_h264s_frame_numbers_hide_is_seen_in_the_stamps():
    whole = stream(count=60, gop=25, tune="zerolatency")
    assert Played(whole[:5] + whole[21:]).shown == [*range(5), *range(25, 60)]


@pytest.mark.parametrize(("encoder", "kept"), [*product(CODECS, [0, 0.3]), ("libx264", 0.9)])
def test_a_cut_packet_gives_no_smeared_picture(encoder, kept):
    """H.265 shows a cut only by the offsets of its rows, so a late one goes unseen."""
    options = {"params": "ctu=16"} if encoder == "libx265" else {}
    sent = [(n, data[: int(len(data) * kept)] if n == 4 else data) for n, data in stream(encoder, **options)]
    played = Played(sent, CODECS[encoder])
    assert played.agrees_with(intact(encoder, **options))
    assert played.shown[-20:] == list(range(10, 30))


def test_without_keyframes_it_shows_what_decodes_after_two_seconds():
    played = Played(stream(count=100, params="intra-refresh=1")[5:])
    assert played.shown[0] in (65, 66)
    assert played.worst() < CLEAN
    assert (played.states[0], played.states[-1]) == ("waiting", "doubtful")


def test_a_long_gap_does_not_use_up_the_wait_for_a_keyframe():
    whole = stream(count=100)
    assert Played(whole[:4] + whole[5:7] + whole[85:]).shown == [*range(4), *range(90, 100)]


def test_parameter_sets_may_come_in_a_message_of_their_own():
    (_, first), *rest = stream()
    split = first.index(b"\0\0\1\x65")
    assert Played([(0, first[:split]), (0, first[split:]), *rest]).shown == list(range(30))


def test_a_malformed_remark_in_each_h265_packet_does_no_harm():
    sent = [(index, b"\0\0\1\x4e\x01\x05\xf0\x01\x80" + data) for index, data in stream("libx265")]
    assert Played(sent, "h265").shown == list(range(30))


def test_a_bayer_camera_sent_as_luma_is_in_colour():
    import av

    picture = av.VideoFrame.from_ndarray(
        np.vstack([samples(scene(160, 96), "bayer_grbg8"), np.full((48, 160), 128, np.uint8)]), "yuv420p"
    )
    context = av.CodecContext.create("libx264", "w")
    context.width, context.height, context.options = 160, 96, {"tune": "zerolatency", "qp": "0"}
    context.pix_fmt = "yuv420p"
    played = Played([(0, bytes(context.encode(picture)[0]))], "h264;nv12;bayer_grbg8;bayer_grbg8", as_ffmpeg)
    assert distance(played.captures[0].frame, scene(160, 96)) < 1


def golomb(value):
    return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)


def unit(header, bits):
    return b"\0\0\1" + header + int(bits.ljust(256, "1"), 2).to_bytes(32, "big")


@pytest.mark.parametrize(
    ("label", "data", "wrap", "cause"),
    [
        ("h264", unit(b"\x67\x42\xc0\x1f", "11011" + "010" + "0" + 2 * golomb(999)), None, "16000 x 16000"),
        ("h265", unit(b"\x42\x01\x01", "1" * 97 + golomb(1) + 2 * golomb(16000)), None, "16000 x 16000"),
        ("h264", b"\0\0\1\x65\x88", lambda *given: as_ffmpeg(*given, width=2**30), "1073741824"),
        ("h264", b"\0\0\0\x20\x65\x88", None, "Annex B"),
        ("av1", b"\x12\0", None, "H.264 or H.265"),
        ("mjpeg", b"\xff\xd8", as_ffmpeg, "H.264 or H.265"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_decoded_is_refused_with_the_cause(label, data, wrap, cause):
    [error] = Played([(0, data)], label, wrap).errors
    assert cause in str(error)


@both_codecs
@settings(max_examples=20, deadline=None)
@given(st.integers(0, 2), st.integers(0, 90), st.binary(min_size=1, max_size=6))
def test_any_damage_is_over_at_the_next_keyframe(encoder, victim, at, damage):
    sent = stream(encoder)[:14]
    sent[victim] = victim, sent[victim][1][:at] + damage + sent[victim][1][at + 3 :]
    played = Played(sent, CODECS[encoder])
    assert played.shown[-4:] == [10, 11, 12, 13]
    assert played.worst(-4) < CLEAN


def test_without_pyav_a_video_camera_is_told_what_to_install(monkeypatch):
    sent = stream()[:1]
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "watermamba_ros.feed.video.decoder", raising=False)
    assert "pip install av" in str(Played(sent).errors[0])


def test_a_listener_can_start_at_any_keyframe_and_they_come_within_a_second():
    encoder = Encoder(10**6, threads=1)
    made = [encoder.encode(frame, index / 30, keyframe=index == 40) for index, frame in enumerate(FRAMES)]
    keyframes = [packet.number for packet in made if packet.keyframe]
    assert 40 in keyframes and len(keyframes) < 7 and max(np.diff([*keyframes, 100])) <= 30
    played = Played([(packet.number, packet.data) for packet in made[40:]])
    assert played.shown == list(range(40, 100))
    assert played.worst() < CLEAN
    assert [packet_fields(FFMPEG_PACKET, packet)["flags"] for packet in made[39:42]] == [0, 1, 0]


@pytest.mark.parametrize("rate", [5, 30, 60])
def test_the_bit_rate_holds_at_any_frame_rate_and_changes_live(rate):
    encoder, noise = Encoder(threads=1), np.random.default_rng(0).integers(0, 40, (7, 96, 160, 3), np.uint8)
    for start, encoder.bitrate in ((0, 400_000), (3, 200_000)):
        indices = range(start * rate, (start + 3) * rate)
        sizes = [len(encoder.encode(FRAMES[n % 100] + noise[n % 7], n / rate).data) for n in indices]
        assert 0.75 < 8 * sum(sizes[rate:]) / 2 / encoder.bitrate < 1.05


def test_any_size_may_follow_any_other_up_to_the_encoders_limit():
    encoder = Encoder(threads=1)
    made = [encoder.encode(frame, 1.0) for frame in (FRAMES[0], FRAMES[0][:33, :51, 0], FRAMES[0][:1, :1])]
    played = Played([(packet.number, packet.data) for packet in made])
    assert [capture.frame.shape[:2] for capture in played.captures] == [(96, 160), (34, 52), (2, 2)]
    with pytest.raises(FrameError, match="cannot encode 40000 x 2"):
        encoder.encode(np.zeros((2, 40000), np.uint8), 2.0)
    assert encoder.encode(FRAMES[0], 3.0).keyframe


def test_only_an_encoder_that_works_is_chosen():
    assert works(SOFTWARE) and works(best_encoder())
    assert not any(map(works, ["no_such_encoder", "mpeg4"]))


def test_x264_takes_over_from_an_encoder_that_fails(caplog):
    encoder = Encoder(10**6, name="no_such_encoder")
    assert Played([(0, encoder.encode(FRAMES[0], 1.0).data)]).worst() < CLEAN
    assert encoder.name == SOFTWARE and "no_such_encoder failed" in caplog.text


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the system's ffmpeg")
def test_another_build_of_ffmpeg_plays_it_in_the_right_colours():
    encoder = Encoder(threads=1)
    data = b"".join(encoder.encode(frame, index / 30).data for index, frame in enumerate(FRAMES[:9]))
    command = (
        "ffmpeg -v error -f h264 -i - -sws_flags accurate_rnd+full_chroma_int -f rawvideo -pix_fmt bgr24 -"
    )
    shown = subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout
    assert distance(np.frombuffer(shown, np.uint8).reshape(9, 96, 160, 3), np.array(FRAMES[:9])) < 2.5
