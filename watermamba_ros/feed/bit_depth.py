"""Brings the samples of a camera that puts 10, 12 or 14 bits in 16 to the full range."""

import cv2
import numpy as np

from watermamba.frames import Frame

DEPTHS = (10, 12, 14, 16)


class BitDepth:
    """Learns a camera's depth as the least that holds every sample so far.

    The depth never falls, so the picture cannot pump: a dark start costs at most three steps.
    """

    def __init__(self) -> None:
        self.bits = 0
        """0 until it has seen a 16-bit frame."""

    def learn(self, frame: Frame) -> int:
        """Takes in a grey, BGR or BGRA frame, and returns the depth so far."""
        if frame.dtype == np.uint16 and self.bits < 16:
            needed = int((frame[..., :3] if frame.ndim == 3 else frame).max()).bit_length()
            self.bits = next(bits for bits in DEPTHS if bits >= max(needed, self.bits))
        return self.bits


def stretch(frame: Frame, bits: int) -> Frame:
    """A 16-bit frame of which `bits` are in use, at full range. Alpha, and 8-bit frames, stay as they are."""
    if frame.dtype != np.uint16 or bits == 16:
        return frame
    stretched = cv2.addWeighted(frame, 65535 / (2**bits - 1), frame, 0, 0).reshape(frame.shape)  # Saturates.
    if frame.shape[2:] == (4,):
        stretched[..., 3] = frame[..., 3]
    return stretched
