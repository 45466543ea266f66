"""`watermamba enhance` on a video, a bag and a folder, in milliseconds a frame.

Each is set beside a plain loop over the same library that only decodes and encodes, plus the time that
enhancing the frames takes by itself.
"""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import cv2
import numpy as np
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from watermamba import Enhancer
from watermamba.frames import Frame
from watermamba_ros import settings as node
from watermamba_ros.feed.images import image_fields, jpeg_fields, to_frame
from watermamba_tools.bench.footage import water
from watermamba_tools.bench.timing import BenchOptions, Row, race
from watermamba_tools.enhance import plan
from watermamba_tools.media import open_recording
from watermamba_tools.media.video.writing import CODEC, CODEC_OPTIONS, VideoWriter

QUALITY = 95
ROS = get_typestore(Stores.ROS2_JAZZY)


def drift(width: int, height: int, count: int) -> Iterator[Frame]:
    """A camera that pans over textured water."""
    scene = water(width + 2 * count, height + count)
    texture = np.random.default_rng(0).integers(0, 40, (height // 6, width // 6), np.uint8)
    scene = scene + cv2.resize(texture, scene.shape[1::-1])[..., None]
    for step in range(count):
        yield scene[step : step + height, 2 * step : 2 * step + width].copy()


def make_video(path: Path, frames: Iterator[Frame]) -> None:
    with VideoWriter(path) as writer:
        for number, frame in enumerate(frames):
            writer.write(frame, number / 30)


def _fields(kind: str, frame: Frame) -> dict[str, Any]:
    return jpeg_fields(frame, QUALITY) if kind.endswith("CompressedImage") else image_fields(frame)


def make_bag(path: Path, frames: Iterator[Frame], kind: str) -> None:
    """A camera at 30 Hz, and ten small messages for each of its frames."""
    types: Any = ROS.types
    kind, small = f"sensor_msgs/msg/{kind}", "std_msgs/msg/Float64"
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        camera = writer.add_connection("/image_raw", kind, typestore=ROS)
        sensor = writer.add_connection("/pressure", small, typestore=ROS)
        for number, frame in enumerate(frames, 1):
            time = number * 10**9 // 30
            header = types["std_msgs/msg/Header"](
                types["builtin_interfaces/msg/Time"](*divmod(time, 10**9)), ""
            )
            writer.write(camera, time, ROS.serialize_cdr(types[kind](header, **_fields(kind, frame)), kind))
            for reading in range(10):
                writer.write(sensor, time + reading, ROS.serialize_cdr(types[small](1.0), small))


def make_folder(path: Path, frames: Iterator[Frame]) -> None:
    path.mkdir()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(path / f"{number}.jpg"), frame)


def _recode_video(source: Path, output: Path, threads: int) -> None:
    with av.open(str(source)) as reader, av.open(str(output), "w") as writer:
        pictures, stream = reader.streams.video[0], writer.add_stream(CODEC, 30, CODEC_OPTIONS)
        stream.width, stream.height = pictures.width, pictures.height
        for codec in (pictures.codec_context, stream.codec_context):
            codec.thread_type, codec.thread_count = "FRAME", threads
        for picture in reader.decode(pictures):
            picture.pict_type = 0  # The encoder chooses, as it does for enhanced frames.
            writer.mux(stream.encode(picture))
        writer.mux(stream.encode())


def _recode_bag(source: Path, output: Path, _: int) -> None:
    with Reader(source) as reader, Writer(output, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        copies = {
            each.id: writer.add_connection(each.topic, each.msgtype, typestore=ROS)
            for each in reader.connections
        }
        kind = reader.connections[0].msgtype
        recoded = writer.add_connection("/recoded", kind, typestore=ROS)
        for connection, time, data in reader.messages():
            writer.write(copies[connection.id], time, data)
            if connection.msgtype == kind:
                image: Any = ROS.deserialize_cdr(data, kind)
                writer.write(
                    recoded, time, ROS.serialize_cdr(replace(image, **_fields(kind, to_frame(image))), kind)
                )


def _recode_folder(source: Path, output: Path, _: int) -> None:
    output.mkdir()
    for file in source.iterdir():
        frame: Any = cv2.imread(str(file))
        cv2.imwrite(str(output / file.name), frame, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])


# What it is, its file's suffix, its width, height and frames, what makes it and what recodes it.
CASES: list[tuple[str, str, tuple[int, int, int], Callable[..., None], Callable[[Path, Path, int], None]]] = [
    ("Video", ".mp4", (1280, 720, 120), make_video, _recode_video),
    ("Video", ".mp4", (1920, 1080, 90), make_video, _recode_video),
    ("Bag of JPEG", "", (1280, 720, 90), partial(make_bag, kind="CompressedImage"), _recode_bag),
    ("Bag of bgr8", "", (1280, 720, 60), partial(make_bag, kind="Image"), _recode_bag),
    ("Folder of JPEG", "", (640, 480, 120), make_folder, _recode_folder),
    ("Folder of JPEG", "", (4000, 3000, 8), make_folder, _recode_folder),
]


def _rows(enhancer: Enhancer, threads: int, folder: Path, case: Any) -> Iterator[Row]:
    what, suffix, (width, height, count), make, recode = case
    source, output = folder / f"source{suffix}", folder / "out" / f"output{suffix}"
    make(source, drift(width, height, count))
    frames = list(drift(width, height, 3))

    def fresh() -> Path:
        shutil.rmtree(output.parent, ignore_errors=True)
        output.parent.mkdir()
        return output

    def ours() -> None:
        settings = node.Settings(threads=threads, jpeg_quality=QUALITY)
        plan(open_recording(source), fresh(), settings, force=False).run(enhancer, lambda _: None)

    def enhancing() -> None:
        stream = enhancer.stream()
        for number in range(count):
            frame = frames[number % len(frames)]
            enhancer(frame) if make is make_folder else stream(frame, number / 30)

    times = race(ours, lambda: recode(source, fresh(), threads), enhancing)
    whole, recoding, alone = (time / count for time in times)
    parts = f"the loop takes {recoding:.2f} ms and the enhancement {alone:.2f} ms"
    yield Row(
        f"{what}, {width} x {height}", whole, "a plain loop plus one enhancement", recoding + alone, parts
    )


def rows(settings: BenchOptions) -> Iterator[Row]:
    enhancer = Enhancer(settings.model, settings.backend, threads=settings.threads)
    for case in CASES:
        with TemporaryDirectory() as folder:
            yield from _rows(enhancer, settings.threads, Path(folder), case)
