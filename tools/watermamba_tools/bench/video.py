"""H.264 for the tether: its picture beside JPEG's, and the real node with H.264 in and out."""

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import count, cycle
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from watermamba import Enhancer
from watermamba.frames import Frame
from watermamba_ros.feed.feed import Feed
from watermamba_ros.feed.images import jpeg_fields, to_frame
from watermamba_ros.feed.messages import COMPRESSED_IMAGE, FFMPEG_PACKET, Packet, packet_fields
from watermamba_ros.feed.topics import COMPRESSED, FFMPEG, output_topics
from watermamba_ros.feed.video.encoder import Encoder, best_encoder
from watermamba_ros.publishers import message_class
from watermamba_ros.settings import Settings
from watermamba_tools.bench.timing import BenchOptions, Row, race
from watermamba_tools.live import LiveError, require_ros
from watermamba_tools.live.ledger import Deliveries, percentile
from watermamba_tools.live.simulated.camera import INTO_MURK, SimulatedCamera, water_at

WIDTH, HEIGHT, RATE = 1280, 720, 30
BITRATE, CAMERA_BITRATE, JPEG_FACTOR = 4_000_000, 10_000_000, 3
CLIP_SECONDS, TURNS, CLIPS_A_TURN = 4, 3, 2
STARTS = {"clear water turning murky": 0.0, "murk": INTO_MURK[1]}


def clip(start: float) -> list[Frame]:
    """The simulated dive from that time. Enlarging it smooths its noise, so it gets as much again."""
    camera, random, frames = SimulatedCamera(), np.random.default_rng(0), []
    for number in range(CLIP_SECONDS * RATE):
        moment = start + number / RATE
        frame = cv2.resize(camera.frame(moment), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
        noise = water_at(moment).noise * random.standard_normal(frame.shape, np.float32)
        frames.append(cv2.add(frame, noise, dtype=cv2.CV_8U))
    return frames


def _psnr(first: Sequence[Frame], second: Sequence[Frame]) -> float:
    return float(np.mean([cv2.PSNR(one, other) for one, other in zip(first, second, strict=True)]))


def _megabits(sizes: Sequence[int]) -> float:
    return 8e-6 * RATE * float(np.mean(sizes))


def _encoded(frames: Sequence[Frame], encoder: Encoder) -> list[Packet]:
    return [encoder.encode(frame, number / RATE) for number, frame in enumerate(frames)]


def _decoded(packets: Sequence[Packet]) -> list[Frame]:
    feed, no_stamp = Feed(["clip"], None, Settings(), print), SimpleNamespace(sec=0, nanosec=0)
    messages = [
        SimpleNamespace(**packet_fields(COMPRESSED_IMAGE, each), timestamp=no_stamp) for each in packets
    ]
    return [capture.frame for message in messages for capture in feed("clip", message, 0)]


def picture_row(name: str, enhanced: Sequence[Frame], threads: int) -> Row:
    """JPEG gets the lowest quality that takes at least `JPEG_FACTOR` times the bit rate."""

    def jpegs(quality: int) -> list[dict[str, Any]]:
        return [jpeg_fields(frame, quality) for frame in enhanced]

    def jpeg_megabits(made: list[dict[str, Any]]) -> float:
        return _megabits([len(each["data"]) for each in made])

    allowance = JPEG_FACTOR * BITRATE / 1e6
    quality = 1 + bisect_left(range(1, 100), allowance, key=lambda quality: jpeg_megabits(jpegs(quality)))
    stills, encoder = jpegs(quality), Encoder(BITRATE, threads=threads, name=best_encoder())
    packets = _encoded(enhanced, encoder)
    psnr, megabits = _psnr(enhanced, _decoded(packets)), _megabits([len(each.data) for each in packets])
    jpeg_psnr = _psnr(enhanced, [to_frame(SimpleNamespace(**each)) for each in stills])
    note = (
        f"{psnr:.2f} dB in {megabits:.2f} Mbit/s by {encoder.name}, "
        f"against JPEG's {jpeg_psnr:.2f} dB in {jpeg_megabits(stills):.2f} Mbit/s"
    )
    turns, times = cycle(enhanced), count(len(enhanced) / RATE, 1 / RATE)
    ours, jpeg = race(
        lambda: encoder.encode(next(turns), next(times)), lambda: jpeg_fields(enhanced[0], quality)
    )
    return Row(
        f"H.264 of enhanced {name}, {WIDTH} x {HEIGHT}", ours, f"JPEG of quality {quality}", jpeg, note
    )


def _live_row(options: BenchOptions, packets: Sequence[Packet]) -> Row:
    """The node takes H.264, and its raw output and its H.264 output take turns to have a listener."""
    require_ros()
    if not message_class(FFMPEG_PACKET):
        raise LiveError("the node's H.264 output needs the ROS package ffmpeg_image_transport_msgs")
    from watermamba_tools.live.peers import message
    from watermamba_tools.live.rig import CAMERA, Player, Rig, wait_for_model

    messages = [message(packet_fields(COMPRESSED_IMAGE, packet)) for packet in packets]
    raw = output_topics(CAMERA).raw
    video, plain, load = Deliveries(), Deliveries(), 0.0
    with Rig() as rig:
        node = rig.start(
            cameras=CAMERA + COMPRESSED, model=options.model, backend=options.backend, threads=options.threads
        )
        for deliveries, output in TURNS * [(video, raw + FFMPEG), (plain, raw)]:
            with Player(rig, node, CAMERA + COMPRESSED, output) as player:
                wait_for_model(node, player.listener)
                player.connect(messages[0])
                player.repeat(messages, RATE, 1)  # Every stage has then met both kinds of frame.
                start, cpu = time.monotonic(), node.cpu_seconds()
                deliveries.add(player.repeat(messages, RATE, CLIPS_A_TURN * len(messages) / RATE))
                if deliveries is video:
                    load += (node.cpu_seconds() - cpu) / (time.monotonic() - start) / TURNS
    delay, raw_delay = percentile(video.delays_ms, 50), percentile(plain.delays_ms, 50)
    note = (
        f"encoding adds {(delay - raw_delay) * RATE / 1000:.2f} frames of delay; delivered {video.summary()} "
        f"on {load:.0%} of a core, 99% of them within {percentile(video.delays_ms, 99):.1f} ms"
    )
    what = f"The node's median delay with H.264 in and out, {WIDTH} x {HEIGHT} at {RATE} Hz"
    return Row(what, delay, "H.264 in and raw out", raw_delay, note)


def rows(options: BenchOptions) -> Iterator[Row]:
    enhancer = Enhancer(options.model, options.backend, threads=options.threads)
    for name, start in STARTS.items():
        frames, stream = clip(start), enhancer.stream()
        yield picture_row(name, [stream(frame, n / RATE) for n, frame in enumerate(frames)], options.threads)
    yield _live_row(options, _encoded(frames, Encoder(CAMERA_BITRATE)))
