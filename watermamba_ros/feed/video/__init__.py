"""H.264 and H.265 packets to frames and back. These need PyAV, so import them only for video."""
