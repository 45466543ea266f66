"""WaterMamba's ROS 2 node."""
