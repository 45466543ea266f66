<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS for a viewer on the camera's computer. Should the viewer crash or be suspended, publishers drop
     it after a second, which is before its dead shared-memory port starts to slow them. The default is 20 s. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="watermamba_viewer" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseDuration><sec>1</sec><nanosec>0</nanosec></leaseDuration>
          <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
