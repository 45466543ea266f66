"""Words for settings that have no effect. The node only warns, since a stored file must keep working."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from watermamba_ros.feed.capture import Capture
from watermamba_ros.feed.messages import is_video
from watermamba_ros.settings import PER_CAMERA, RULES, Overrides, Settings


def among_names(given: Collection[str], declared: Collection[str], topics: Sequence[str]) -> Iterator[str]:
    """Of the parameters that were given at start, those that the node does not have."""
    for name in sorted(set(given) - set(declared)):
        if name.startswith("overrides."):
            reason = f"overrides take one of {', '.join(topics)}, and then {', '.join(PER_CAMERA)}"
        else:
            alike = get_close_matches(name, declared, n=1)
            reason = "there is no such parameter" + "".join(f"; the nearest is {each}" for each in alike)
        yield f"{name} has no effect: {reason}"


def among_values(
    settings: Settings, overrides: Overrides, groups: Sequence[Sequence[str]], video_offered: bool
) -> Iterator[str]:
    """Those that the other settings, or what is installed, leave with nothing to do."""
    reasons = {
        "stereo_tolerance": not settings.stereo and "no stereo pair is set",
        "warmup_wait": not settings.autostart and "autostart is false",
        "video_bitrate": not video_offered
        and "H.264 output needs PyAV (pip install av), and ffmpeg_image_transport_msgs or foxglove_msgs",
    }
    for name in PER_CAMERA:
        if all(name in overrides.get(topic, ()) for group in groups for topic in group):
            reasons[name] = "every camera overrides it"
    for name, reason in reasons.items():
        if reason and getattr(settings, name) != RULES[name].default:
            yield f"{name} has no effect: {reason}"
    for left, right in (group for group in groups if len(group) == 2):
        for name, value in overrides.get(right, {}).items():
            if RULES[name].per_pair and overrides.get(left, {}).get(name, value) != value:
                yield f"{name} for {right} has no effect: a stereo pair has one, and {left}'s wins"


def for_frame(capture: Capture, settings: Settings, learnt_bits: int) -> Iterator[str]:
    """Those that do not suit what this camera sends. `settings` are the camera's own."""
    deep_image = capture.frame.itemsize == 2 and not is_video(capture.message)
    if settings.bit_depth not in (0, 16) and not deep_image:
        yield f"bit_depth has no effect on {capture.camera}, which does not send 16-bit images"
    if settings.bit_depth == 16 and deep_image and learnt_bits <= 12:
        yield f"bit_depth is 16, but {capture.camera} has used 12 bits at most: set it to 0 to have it learnt"
    if (
        is_video(capture.message)
        and settings.encoding
        and not settings.encoding.startswith(("bayer", "mono"))
    ):
        yield f"encoding has no effect on {capture.camera}: for video it can only name grey or a Bayer mosaic"
