"""`enhance_node`'s process: its signals, its transport and its exit status.

ROS and the model's libraries take a second or more to import, so they wait until signals are handled.
"""

import os
import signal
import sys
import threading

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
LOG_VARIABLES = ("ROS_LOG_DIR", "ROS_HOME", "HOME")  # ROS puts its logs under the first that is set.


def main(args: list[str] | None = None) -> None:
    stop = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    code = _run(args, stop)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # Python drops its handlers some time before it has ended.
    if any(thread.daemon for thread in threading.enumerate()):
        # A build or a hung frame is still in native code, which finalising the interpreter would crash.
        sys.stdout.flush()
        os._exit(code)
    sys.exit(code)


def _run(args: list[str] | None, stop: threading.Event) -> int:
    import rclpy
    from rclpy.logging import get_logger
    from rclpy.signals import SignalHandlerOptions

    from watermamba_ros import allocator, node, shared_memory, transport
    from watermamba_ros.process import EXIT_SETUP, NAME

    if stop.is_set():
        return 0
    allocator.tune_this_process()
    shared_memory.remove_abandoned_segments()
    choice = transport.for_publishers(os.environ)
    os.environ.update(choice.variables)  # Fast DDS reads them once, when the first node is created.
    log = get_logger(NAME)
    try:
        # rclpy's own handlers would shut the context down under a worker that is still publishing.
        rclpy.init(args=args, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # Such as a parameters file that does not parse.
        log.fatal(f"Cannot start ROS: {error}")
        if not any(map(os.environ.get, LOG_VARIABLES)):
            log.fatal(f"ROS needs a folder for its logs: set one of {', '.join(LOG_VARIABLES)}")
        return EXIT_SETUP
    log.info(choice.note)
    for warning in choice.warnings:
        log.warning(warning)
    try:
        return node.spin(stop)
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    main()
