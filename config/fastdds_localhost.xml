<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS for large images, where ROS limits discovery to this computer. ROS then adds a UDP transport of its
     own, which keeps that limit. Use fastdds.xml anywhere else: with this one, other computers hear nothing. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>watermamba_shm</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="watermamba_localhost" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>watermamba_shm</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
