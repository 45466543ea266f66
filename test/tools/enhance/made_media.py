"""Small frames and videos for the tests."""

from fractions import Fraction

import av
import cv2
import numpy as np


def scene(width=64, height=48, seed=0):
    """Smooth, blue-green and different in every direction."""
    blotches = np.random.default_rng(seed).uniform(0.3, 1, (3, 4, 3)) * (200, 180, 70)
    return cv2.resize(blotches.astype(np.uint8), (width, height))


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


def everything_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


def make_video(path, times=range(0, 400, 40), frame=None, codec="libx264", pixels="yuv420p", **more):
    """`times` are in milliseconds. `audio` is a codec, `prepare` gets the stream, `full` sets the range."""
    frame = scene() if frame is None else frame
    with av.open(str(path), "w", options=more.get("options", {})) as container:
        container.metadata["title"] = "Riff über 海"
        container.metadata.update(more.get("tags", {}))
        stream = container.add_stream(
            codec, 25, more.get("encoder", {"crf": "10"} if codec == "libx264" else {})
        )
        stream.height, stream.width, stream.pix_fmt = *frame.shape[:2], pixels
        stream.codec_context.time_base = Fraction(1, 25 if path.suffix in (".avi", ".h264") else 1000)
        stream.codec_context.color_range = colour_range = 2 if more.get("full") else 1
        stream.codec_context.colorspace = more.get("matrix", 2)
        more.get("prepare", lambda _: None)(stream)
        sound = more.get("audio") and container.add_stream(more["audio"], 48000, layout="stereo")
        matrix = "itu709" if more.get("matrix") == 1 else "itu601"
        for time in times:
            picture = av.VideoFrame.from_ndarray(frame, "bgr24").reformat(
                format=pixels, dst_colorspace=matrix, src_color_range=2, dst_color_range=colour_range
            )
            picture.pts, picture.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
        if sound:
            tone = 0.5 * np.sin(np.arange(48 * (times[-1] + 40)) * 2 * np.pi * 440 / 48000)
            samples = av.AudioFrame.from_ndarray(np.float32([tone, tone]), "fltp", "stereo")
            samples.sample_rate, samples.pts, samples.time_base = 48000, 0, Fraction(1, 48000)
            container.mux(sound.encode(samples) + sound.encode())
    return path
