"""The real node and the real Enhancer, with the faults of a GPU on demand.

    python faulty_node.py FOLDER --ros-args ...

A fault lasts while its file is in FOLDER: `slow_build`, `broken_build`, `fault`, `nan`, `slow` and `hang`.
"""

import sys
import time
from pathlib import Path

from watermamba import Enhancer, Stream
from watermamba_ros import main, model

FOLDER = Path(sys.argv[1])
enhance = Stream.__call__


def wait_while(name):
    while (FOLDER / name).exists():
        time.sleep(0.02)


class FaultyRunner:
    def __init__(self, runner):
        self._runner, self.name = runner, runner.name

    def __call__(self, images):
        time.sleep(0.05 if (FOLDER / "slow").exists() else 0)
        return self._runner(images) * (float("nan") if (FOLDER / "nan").exists() else 1)


def build(*args, on_status, **options):
    on_status("building the engine")
    wait_while("slow_build")
    if (FOLDER / "broken_build").exists():
        raise RuntimeError("CUDA error: the device is lost")
    enhancer = Enhancer(*args, on_status=on_status, **options)
    enhancer._runner = FaultyRunner(enhancer._runner)
    return enhancer


def enhance_or_fail(stream, frame, stamp):
    wait_while("hang")
    if (FOLDER / "fault").exists():
        raise RuntimeError("CUDA error: an illegal memory access")
    return enhance(stream, frame, stamp)


model.Enhancer = build
Stream.__call__ = enhance_or_fail
main.main()
