"""The benchmark's baseline: an rclpy node that republishes a camera's frames, and does nothing else."""

from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

from watermamba_ros.feed.topics import enhanced_topic
from watermamba_ros.output import OUTPUT_DEPTH
from watermamba_ros.subscription import INPUT_DEPTH

CAMERA = "relay/image_raw"


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("relay")
    publisher = node.create_publisher(Image, enhanced_topic(CAMERA), OUTPUT_DEPTH)
    node.create_subscription(Image, CAMERA, lambda frame: publisher.publish(frame), INPUT_DEPTH)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)
    node.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
