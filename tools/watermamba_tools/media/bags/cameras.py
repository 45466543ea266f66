"""Which of a bag's topics are cameras, and what the user says of each."""

import re
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

from watermamba.errors import FrameError
from watermamba_ros.feed.capture import NotAPictureError
from watermamba_ros.feed.images import to_frame
from watermamba_ros.feed.messages import is_video, video_codec
from watermamba_ros.settings import RULES
from watermamba_tools.media.bags.images import holds_images, parse, ros_type
from watermamba_tools.media.bags.storage import Message, Topic

Overrides = Mapping[str, Mapping[str, Any]]
"""`encoding` and `bit_depth`, as the node takes them, by topic. Those under "" apply to every topic."""

# Drivers label these mono8 or mono16, as they do a grey camera, so only the topic's name tells them apart.
_MEASUREMENTS = re.compile("depth|disparity|confidence|sonar|label|segment|mask", re.IGNORECASE)
_ENHANCED = re.compile(r"_enhanced(/\w+)?$")


def parse_overrides(encodings: Iterable[str], bit_depths: Iterable[str]) -> Overrides:
    """From options of the form `VALUE` or `TOPIC=VALUE`. Raises SettingError."""
    overrides: dict[str, dict[str, Any]] = {}
    for name, options in (("encoding", encodings), ("bit_depth", bit_depths)):
        for topic, _, text in (option.rpartition("=") for option in options):
            value = int(text) if text.isdecimal() else text
            overrides.setdefault(topic, {})[name] = RULES[name].accept(name, value)
    return overrides


class CameraFinder:
    """Judges each image topic, or each of those `asked` for, by its first message that is not broken."""

    def __init__(self, asked: Sequence[str], overrides: Overrides) -> None:
        self._asked = {name.removeprefix("/") for name in asked}
        self._general = overrides.get("", {})
        self._own: dict[str, dict[str, Any]] = {}
        for name in filter(None, overrides):
            self._own.setdefault(name.removeprefix("/"), {}).update(overrides[name])
        self._settled: set[str] = set()
        self.types: dict[str, str] = {}
        """Every topic that has images, and its type."""
        self.objections: dict[str, str] = {}
        """Why a topic is no camera, or "" if it is one."""
        self.deep: set[str] = set()
        """The topics with 16-bit samples."""
        self.videos: set[str] = set()
        """The topics that carry video packets."""

    def settings_for(self, name: str) -> dict[str, Any]:
        return {**self._general, **self._own.get(name.removeprefix("/"), {})}

    def look(
        self, counts: Mapping[Topic, int], read: Callable[[Collection[str]], Generator[Message, None, None]]
    ) -> None:
        """Takes in one file, which has `counts` and gives the messages of some topics through `read`."""
        types = {
            topic.name: ros_type(topic) for topic, count in counts.items() if count and holds_images(topic)
        }
        self.types |= types
        wanted = {name for name in types if not self._asked or name.removeprefix("/") in self._asked}
        if wanted <= self._settled:
            return
        with closing(read(wanted - self._settled)) as messages:
            for message in messages:
                if (name := message.topic.name) in self._settled:
                    continue
                try:
                    self.objections[name] = self._objection(message)
                    self._settled.add(name)
                except FrameError as error:
                    self.objections[name] = str(error)
                if wanted <= self._settled:
                    return

    def _objection(self, message: Message) -> str:
        """Raises FrameError if the message is too broken to tell."""
        name = message.topic.name
        vouched_for = self._asked or name.removeprefix("/") in self._own
        if _ENHANCED.search(name) and not self._asked:
            return "it is enhanced already"
        image, encoding = parse(message), self.settings_for(name).get("encoding", "")
        if is_video(image):
            video_codec(image)  # Raises FrameError unless it can be decoded.
            self.videos.add(name)
            return ""
        if not (vouched_for and encoding):  # An encoding for every topic must not turn depth into a camera.
            try:
                to_frame(image)
            except NotAPictureError as error:
                return str(error)
            except FrameError:
                pass  # The encoding that was given may mend it.
        frame = to_frame(image, encoding)
        if frame.itemsize > 1:
            self.deep.add(name)
        word = frame.ndim == 2 and not vouched_for and _MEASUREMENTS.search(name)
        return f"it is grey and its name says {word[0].lower()}; --topic would enhance it" if word else ""
