# The node's parameters at their defaults; docs/node.md explains each. Copy this, and pass it as params_file.
/**:
  ros__parameters:
    cameras: [camera/image_raw]
    stereo: ""  # Pairs, as [/left/image_raw, /right/image_raw]. ROS cannot read an empty list.
    stereo_tolerance: 0.005

    model: fast
    backend: auto
    threads: 0

    autostart: true
    warmup_wait: 5.0
    stall_timeout: 30.0

    enabled: true
    strength: 1.0
    smoothing: 0.15
    denoise: 1.0
    mask: ""

    encoding: ""
    bit_depth: 0
    # overrides:
    #   /down/image_raw: {encoding: bayer_rggb16, bit_depth: 12, strength: 0.5}

    jpeg_quality: 80
    jpeg_max_rate: 15.0
    tether_width: 0
    video_bitrate: 4000000
