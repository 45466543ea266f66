<?xml version="1.0"?>
<package format="3">
  <name>watermamba_ros</name>
  <version>0.2.0</version>
  <description>Real-time underwater image enhancement for ROS 2, with a visual state-space network</description>
  <!-- The format requires an address; this one is reserved and reaches nobody. -->
  <maintainer email="watermamba@example.org">The WaterMamba for ROS 2 contributors</maintainer>
  <license file="LICENSE">MIT</license>
  <license file="model/watermamba/pretrained/TERMS.txt">Non-commercial (the trained weights)</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>

  <!-- For H.264 and H.265 topics only. -->
  <exec_depend>ffmpeg_image_transport_msgs</exec_depend>
  <exec_depend>foxglove_msgs</exec_depend>

  <!-- Numba, ONNX Runtime, safetensors and, for a GPU, PyTorch come from pip or the vendor: see docs/deployment.md.
       rosdep has no keys for some, and the others would bring releases that are too old or replace a Jetson's. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <!-- For viewing and replay only. -->
  <exec_depend>compressed_image_transport</exec_depend>
  <exec_depend>ffmpeg_image_transport</exec_depend>
  <exec_depend>image_transport</exec_depend>
  <exec_depend>rosbag2</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>rviz2</exec_depend>

  <test_depend>lifecycle_msgs</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
