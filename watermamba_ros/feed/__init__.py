"""From a camera's messages to enhanced frames, for the node and the tools alike. Nothing here needs rclpy."""
