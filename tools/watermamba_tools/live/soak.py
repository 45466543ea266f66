"""Runs the node for a long time on faulty cameras, and records what it does."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import Any

from watermamba_tools.live import LiveError
from watermamba_tools.live.faulty_cameras import jpeg_camera, raw_camera, video_camera
from watermamba_tools.live.peers import Listener, stamp_of
from watermamba_tools.live.process import NodeProcess
from watermamba_tools.live.rig import Rig, wait_for_model
from watermamba_tools.live.verdicts import SoakRecord, Traffic

SAMPLES = 1800
PROGRESS_PERIOD = 60.0


def run(seconds: float, say: Callable[[str], object], **parameters: object) -> SoakRecord:
    # The lives share no short multiple, so that restarts fall both together and apart.
    cameras = [
        raw_camera(life=min(41, seconds / 2.5)),
        jpeg_camera(life=min(29, seconds / 2.2)),
        video_camera(life=min(37, seconds / 2.35)),
    ]
    traffic = {camera.topic: camera.traffic for camera in cameras}
    with Rig() as rig:
        node = rig.start(cameras=list(traffic), **parameters)
        handlers = {camera.output: partial(_arrive, camera.traffic) for camera in cameras}
        listener = rig.enter_context(Listener(rig.namespace, handlers))
        say(f"The node (process {node.pid}) is starting.")
        say(f"It runs on {wait_for_model(node, listener)}. Soaking for {seconds / 60:g} min.")
        record = SoakRecord(traffic, start=time.monotonic(), end=time.monotonic())
        stop = Event()
        with ThreadPoolExecutor(len(cameras)) as pool:
            try:
                runs = [pool.submit(camera.run, rig.namespace, stop) for camera in cameras]
                _watch(node, runs, record, seconds, say)
            except LiveError as error:
                record.crash = str(error)
            finally:
                record.end = time.monotonic()
                stop.set()
        for topic, each in traffic.items():
            status = listener.latest[f"{rig.namespace}/{topic}"]
            each.rejected, each.failed = status.count("rejected"), status.count("failed")
        if (code := node.stop()) and not record.crash:
            record.crash = f"Asked to stop, the node exited with code {code}:\n{node.last_words()}"
    return record


def _arrive(traffic: Traffic, frame: Any, now: float) -> None:
    for ledger in (traffic.good, traffic.broken):
        ledger.arrive(stamp_of(frame), now)


def _watch(
    node: NodeProcess,
    cameras: list[Future[None]],
    record: SoakRecord,
    seconds: float,
    say: Callable[[str], object],
) -> None:
    cpu_before, told = node.cpu_seconds(), 0.0
    while (elapsed := time.monotonic() - record.start) < seconds:
        megabytes, peak = node.megabytes(), node.megabytes(peak=True)
        node.check()  # After reading, as a dead process reads as empty.
        record.megabytes.append(megabytes)
        record.peak_megabytes, record.cpu_seconds = peak, node.cpu_seconds() - cpu_before
        for camera in filter(Future.done, cameras):
            camera.result()  # A camera ends early only by raising.
        if elapsed - told >= PROGRESS_PERIOD:
            told = elapsed
            frames = sum(len(traffic.good.arrived) for traffic in record.cameras.values())
            say(f"{elapsed / 60:3.0f} min: {frames} frames, {megabytes:.0f} MB")
        time.sleep(max(0.1, seconds / SAMPLES))
