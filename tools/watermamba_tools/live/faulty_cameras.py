"""The soak's cameras, which send broken frames among the good ones and keep restarting."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, cycle
from threading import Event
from typing import Any

import numpy as np

from watermamba_ros.feed.images import image_fields, jpeg_fields
from watermamba_ros.feed.messages import COMPRESSED_IMAGE, packet_fields
from watermamba_ros.feed.topics import FFMPEG
from watermamba_ros.feed.video.encoder import Encoder
from watermamba_tools.bench.footage import murky_clip, water
from watermamba_tools.live.peers import CameraDriver, message, message_kind
from watermamba_tools.live.verdicts import Traffic

BROKEN_EVERY = 20
BROKEN_PACKET_EVERY = 100  # Fewer, since each one costs the frames up to the next keyframe.
DOWNTIME = 0.5  # Seconds.
EARLY_LIFE = 8.0  # Seconds. The first lives are short, so that the node meets every format while it warms up.


@dataclass
class FaultyCamera:
    topic: str
    output: str  # The node's output to listen to.
    rate: float
    life: float  # Seconds between restarts.
    formats: Sequence[Sequence[Any]]  # The good messages of each life, in turn.
    broken: Sequence[Any]
    broken_every: int
    traffic: Traffic = field(default_factory=Traffic)

    def run(self, namespace: str, stop: Event) -> None:
        broken = cycle(self.broken)
        for lives in count():
            good = cycle(self.formats[lives % len(self.formats)])
            life = min(self.life, EARLY_LIFE) if lives < len(self.formats) - 1 else self.life
            # Reliable, best effort, best effort, reliable: every way that one can follow another.
            with CameraDriver(namespace, self.topic, reliable=lives % 4 in (0, 3)) as camera:
                self.traffic.restarts, start = lives, time.monotonic()
                for number in range(1, round(life * self.rate) + 1):
                    stamp = time.time_ns()
                    if number % self.broken_every:
                        self.traffic.good.sent[stamp] = time.monotonic()
                        camera.send(next(good), stamp)
                    else:
                        self.traffic.broken.sent[stamp] = time.monotonic()
                        camera.send(next(broken), stamp)
                    if stop.wait(start + number / self.rate - time.monotonic()):
                        return
            if stop.wait(DOWNTIME):
                return


def raw_camera(life: float) -> FaultyCamera:
    frames = [water(1280, 720, seed) for seed in range(3)]
    formats = [
        [message(image_fields(frame) | {"encoding": encoding}) for frame in frames]
        for encoding in ("bgr8", "rgb8")
    ]
    formats.append([message(image_fields(frame[..., 1]) | {"encoding": "bayer_rggb8"}) for frame in frames])
    whole = image_fields(frames[0])
    faults: list[dict[str, Any]] = [
        {"data": whole["data"][:100_000]},
        {"width": 0, "height": 0, "data": b""},
        {"encoding": "32FC1"},
        {"encoding": "no such encoding"},
        {"step": 7},
        {"width": 100_000, "height": 100_000, "step": 300_000},
    ]
    broken = [message(whole | fault) for fault in faults]
    return FaultyCamera("front/image_raw", "front/image_enhanced", 20, life, formats, broken, BROKEN_EVERY)


def jpeg_camera(life: float) -> FaultyCamera:
    formats = [
        [message(jpeg_fields(water(width, height, seed), 85)) for seed in range(3)]
        for width, height in ((640, 480), (640, 360), (321, 241))
    ]
    whole = jpeg_fields(water(640, 480), 85)
    faults: list[dict[str, Any]] = [
        {"data": whole["data"][:200]},
        {"data": b""},
        {"data": np.random.default_rng(0).bytes(5000)},
    ]
    broken = [message(whole | fault) for fault in faults]
    topics = "down/image_raw/compressed", "down/image_enhanced/compressed"
    return FaultyCamera(*topics, 10, life, formats, broken, BROKEN_EVERY)


def video_camera(life: float) -> FaultyCamera:
    """H.264 in a CompressedImage, which needs no further package. It comes out as H.264 where ROS can."""
    rate = 15

    def packets(width: int, height: int) -> list[dict[str, Any]]:
        encoder, frames = Encoder(threads=1), murky_clip(width, height, count=6)
        encoded = (encoder.encode(frame, number / rate) for number, frame in enumerate(frames))
        return [packet_fields(COMPRESSED_IMAGE, packet) for packet in encoded]

    clips = [packets(1280, 720), packets(854, 480)]
    keyframe = clips[0][0]
    faults: list[dict[str, Any]] = [
        {"data": keyframe["data"][: len(keyframe["data"]) // 2]},
        {"data": np.random.default_rng(0).bytes(5000)},
        {"data": b""},
        {"format": "vp9"},
    ]
    formats = [[message(fields) for fields in clip] for clip in clips]
    broken = [message(keyframe | fault) for fault in faults]
    output = "stern/image_enhanced" + (FFMPEG if message_kind(FFMPEG) else "")
    return FaultyCamera(
        "stern/image_raw/compressed", output, rate, life, formats, broken, BROKEN_PACKET_EVERY
    )
