"""The errors that the library raises on purpose. Their messages are written for users."""

NEEDS_TORCH = (
    "PyTorch is not installed: pip install torch onnx (on Arm or a Jetson, see docs/deployment.md first)"
)


class WaterMambaError(Exception):
    """The base of them all, so that a caller can print any of them without a traceback."""


class FrameError(WaterMambaError, ValueError):
    """A frame has the wrong shape, type or size."""


class WeightsError(WaterMambaError):
    """A weights file is missing, unreadable or not one of ours."""


class BackendError(WaterMambaError):
    """A back end is not available, or failed its check."""


class InferenceError(WaterMambaError):
    """The network gave values that are not finite."""
