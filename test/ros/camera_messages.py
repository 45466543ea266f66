"""Pictures, and the fields of the messages that cameras would make of them. Needs no ROS."""

from fractions import Fraction
from types import SimpleNamespace

import cv2
import numpy as np


def scene(width=64, height=48, tint=(1.0, 0.8, 0.3)):
    """A smooth blue-green BGR picture whose channels all differ, with no symmetry."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return (np.dstack([130 + 70 * x, 110 + 80 * y, 90 + 40 * x * y]) * tint).astype(np.uint8)


def samples(bgr, encoding):
    """The array that a camera with this encoding holds for the picture."""
    if "16" in encoding:
        return samples(bgr, encoding.replace("16", "8")).astype(np.uint16) * 257
    if encoding.startswith("bayer"):
        mosaic = np.empty(bgr.shape[:2], np.uint8)
        for index, colour in enumerate(encoding[6:10]):
            row, column = divmod(index, 2)
            mosaic[row::2, column::2] = bgr[row::2, column::2, "bgr".index(colour)]
        return mosaic
    if encoding in ("mono8", "8UC1"):
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    order = {"8UC3": "bgr", "8UC4": "bgra"}.get(encoding, encoding[:-1])
    if order in ("bgr", "rgb", "bgra", "rgba"):
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)[..., ["bgra".index(c) for c in order]]
    return _yuv_samples(bgr, encoding)


def _yuv_samples(bgr, encoding):
    b, g, r = np.moveaxis(bgr / 255, 2, 0)  # BT.601, studio range.
    luma = 0.299 * r + 0.587 * g + 0.114 * b
    y, u, v = np.rint([16 + 219 * luma, 128 + 224 * (b - luma) / 1.772, 128 + 224 * (r - luma) / 1.402])
    if encoding == "nv24":
        return np.vstack([y, np.dstack([u, v]).reshape(2 * len(y), -1)]).astype(np.uint8)
    if encoding in ("nv12", "nv21"):
        chroma = np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]
        return np.vstack([y, chroma.reshape(len(chroma), -1)]).astype(np.uint8)
    chroma = np.dstack([u, v])[:, ::2].reshape(y.shape)
    return np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma]).astype(np.uint8)


def image(bgr, encoding="bgr8", padding=0, big_endian=False):
    values = samples(bgr, encoding)
    values = values.astype(values.dtype.newbyteorder(">" if big_endian else "<"), order="C")
    rows = np.pad(values.reshape(len(values), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=7)
    return {
        "height": bgr.shape[0],
        "width": bgr.shape[1],
        "encoding": encoding,
        "is_bigendian": int(big_endian),
        "step": rows.shape[1],
        "data": rows.tobytes(),
    }


def compressed(values, label):
    extension = next((f".{codec}" for codec in ("png", "tiff") if codec in label), ".jpg")
    options = [cv2.IMWRITE_JPEG_QUALITY, 100] if extension == ".jpg" else []
    return {"format": label, "data": cv2.imencode(extension, values, options)[1].tobytes()}


def distance(first, second):
    """The mean difference in levels."""
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


def stamped(fields, stamp=0.0):
    """The fields as a message with a header."""
    time = SimpleNamespace(sec=int(stamp), nanosec=round(stamp % 1 * 1e9))
    return SimpleNamespace(**fields, header=SimpleNamespace(stamp=time))


def pan(count, width=160, height=96):
    """The frames of a camera that passes over a textured bed, so that a smeared one is far from any."""
    cells = np.random.default_rng(0).integers(
        60, 200, (height // 8, (width + 3 * count) // 8 + 1, 3), np.uint8
    )
    bed = cv2.resize(cells, None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC) * (1.0, 0.8, 0.3)
    return [bed[:, 3 * index : 3 * index + width].astype(np.uint8) for index in range(count)]


def packets(frames, encoder="libx264", gop=10, params="", tune="zerolatency", pixels="yuv420p"):
    """Each packet in the order of sending, with its frame's index. FFmpeg alone makes them."""
    import av

    context = av.CodecContext.create(encoder, "w")
    context.height, context.width = frames[0].shape[:2]
    context.pix_fmt, context.time_base, context.framerate = pixels, Fraction(1, 30), 30
    context.gop_size, context.thread_count = gop, 1
    params = f"scenecut=0:log-level=none:{params}" if encoder == "libx265" else f"scenecut=0:{params}"
    context.options = {"preset": "veryfast", "crf": "12", "tune": tune, f"{encoder[3:]}-params": params}
    pictures = [av.VideoFrame.from_ndarray(frame, "bgr24") for frame in frames]
    for index, picture in enumerate(pictures):
        picture.pts = index
    return [(packet.pts, bytes(packet)) for each in (*pictures, None) for packet in context.encode(each)]
