"""WaterMamba's ROS 2 node. Its conversions, topic names and decisions need no rclpy."""
