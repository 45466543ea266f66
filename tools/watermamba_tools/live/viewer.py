"""A viewer to go wrong on demand: `python -m watermamba_tools.live.viewer TOPIC`.

It prints each frame's stamp. SIGUSR1 makes it slow, and SIGUSR2 makes it stick in its callback.
"""

import math
import signal
import sys
import time
from contextlib import suppress
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

from watermamba_tools.live.peers import stamp_of

PAUSES = {signal.SIGUSR1: 0.5, signal.SIGUSR2: math.inf}  # Seconds for each frame.


def main() -> None:
    pause = 0.0

    def slow_down(number: int, _: object) -> None:
        nonlocal pause
        pause = PAUSES[signal.Signals(number)]

    def show(frame: Any) -> None:
        print(stamp_of(frame), flush=True)
        end = time.monotonic() + pause
        while time.monotonic() < end and rclpy.ok():
            time.sleep(0.05)

    for number in PAUSES:
        signal.signal(number, slow_down)
    rclpy.init()
    node = rclpy.create_node("viewer")
    node.create_subscription(Image, sys.argv[1], show, 1)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        while rclpy.ok():
            rclpy.spin_once(node, timeout_sec=0.2)  # An endless wait can miss the signal to stop.
    node.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
