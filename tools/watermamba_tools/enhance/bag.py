"""A bag to a bag of the same kind: every message as it was, and an enhanced topic beside each camera."""

import re
from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from pathlib import Path

from watermamba import Enhancer
from watermamba.errors import FrameError
from watermamba_ros.feed.capture import Capture
from watermamba_ros.feed.images import image_fields, jpeg_fields
from watermamba_ros.feed.messages import (
    COMPRESSED_IMAGE,
    FOXGLOVE_COMPRESSED_IMAGE,
    FOXGLOVE_RAW_IMAGE,
    IMAGE,
    is_video,
    packet_fields,
)
from watermamba_ros.feed.topics import clash, enhanced_topic, transport_of
from watermamba_ros.feed.video.encoder import Encoder
from watermamba_ros.settings import Settings
from watermamba_tools.enhance.bag_output import BagOutput
from watermamba_tools.media import MediaError
from watermamba_tools.media.bags import Bag
from watermamba_tools.media.bags.feeds import Batch, Feeds
from watermamba_tools.media.bags.images import rewritten, ros_type
from watermamba_tools.media.bags.storage import Message, Storage, Topic
from watermamba_tools.media.overlap import in_order, workers
from watermamba_tools.media.recording import counted, errors_named


class BagJob:
    def __init__(self, bag: Bag, output: Path, settings: Settings, force: bool) -> None:
        self._bag, self._settings, self._path = bag, settings, output
        self._names = names = _enhanced_names(bag.cameras)
        stereo = [bag.image_topic(name) for name in settings.stereo]
        if shared := clash(stereo, list(names.values())):
            raise MediaError(f"{bag.path}: two cameras would share {shared}; choose with --topic or --stereo")
        # Every message is kept, so an enhanced topic is never replaced.
        done = [camera for camera in bag.cameras if names[camera] in bag.counts]
        if done == bag.cameras or set(done) & set(stereo):
            raise MediaError(f"{bag.path} has {names[done[0]]} already: enhance the original bag")
        bag.notes += [f"left {camera} alone: the bag has {names[camera]} already" for camera in done]
        bag.cameras = [camera for camera in bag.cameras if camera not in done]
        self.count = sum(bag.counts[camera] for camera in bag.cameras)
        self._output = BagOutput(bag, output, force)
        self._written = Counter(dict.fromkeys(bag.cameras, 0))
        self._encoders = {camera: Encoder(threads=settings.threads) for camera in bag.cameras}
        self._packet_times: dict[str, int] = {}

    def why_unused(self, option: str) -> str:
        found = self._bag.found
        types = {found.types[camera] for camera in self._bag.cameras if camera not in found.videos}
        if option == "quality" and not types & {COMPRESSED_IMAGE, FOXGLOVE_COMPRESSED_IMAGE}:
            return "it is for JPEG, and no camera that is used sends compressed images"
        return self._bag.why_unused(option)

    def run(self, enhancer: Enhancer, advance: Callable[[int], None]) -> str:
        bag, feeds = self._bag, self._bag.feeds(enhancer, self._settings)
        with self._output.writing():
            for file in bag.files:
                self._output.copy(file, partial(self._messages, feeds, file == bag.files[-1], advance))
            if not self._written.total():
                raise MediaError(f"no frame in {bag.path} could be enhanced")
        lines = [f"  {self._names[name]}: {count:,} from {name}" for name, count in self._written.items()]
        return "\n".join([f"Wrote {counted(self._written.total(), 'frame')} to {self._path}", *lines])

    def _messages(
        self, feeds: Feeds, last: bool, advance: Callable[[int], None], storage: Storage
    ) -> Generator[Message, None, None]:
        """One file's messages, and their enhanced ones."""
        topics: dict[str, Topic] = {}
        with (
            feeds.run(self._bag.read(storage), last) as batches,
            in_order(self._encode, batches, workers(self._settings.threads)) as encoded,
        ):
            for originals, results in encoded:
                yield from originals
                for capture, picture in results:
                    message, name = picture or self._packet(capture), capture.camera
                    if name not in topics:
                        topics[name] = _reliable(replace(message.topic, name=self._names[name]))
                    yield message._replace(topic=topics[name])
                    self._written[name] += 1
                advance(any(map(feeds.is_camera, originals[-1:])))

    def _encode(self, batch: Batch) -> tuple[list[Message], list[tuple[Capture, Message | None]]]:
        """Pictures are encoded on any thread, but video has to wait for its turn."""
        with errors_named(self._bag.path, FrameError):
            return batch.messages, [
                (each, None if is_video(each.message) else self._picture(each)) for each in batch.captures
            ]

    def _picture(self, capture: Capture) -> Message:
        original = capture.tag.message
        if (kind := ros_type(original.topic)) in (IMAGE, FOXGLOVE_RAW_IMAGE):
            fields = image_fields(capture.enhanced)
        else:
            fields = jpeg_fields(capture.enhanced, self._settings.jpeg_quality)
            fields |= {} if kind == COMPRESSED_IMAGE else {"format": "jpeg"}  # Foxglove names only the codec.
        return rewritten(original, capture.message, fields)

    def _packet(self, capture: Capture) -> Message:
        original, camera = capture.tag.message, capture.camera
        with errors_named(self._bag.path, FrameError):
            packet = self._encoders[camera].encode(capture.enhanced, capture.time)
        # A camera's B-frames were recorded out of order, and a player must get our packets in theirs.
        time = self._packet_times[camera] = max(original.time, self._packet_times.get(camera, -1) + 1)
        fields = packet_fields(ros_type(original.topic), packet)
        return rewritten(original._replace(time=time), capture.message, fields)


def _enhanced_names(cameras: list[str]) -> dict[str, str]:
    """The node's names, except that `image_raw` keeps its `_raw` if `image` is enhanced too."""
    names = {camera: enhanced_topic(camera) for camera in cameras}
    uses = Counter(names.values())
    for camera, name in names.items():
        if uses[name] > 1:
            transport = transport_of(camera)
            names[camera] = f"{camera.removesuffix(transport)}_enhanced{transport}"
    return names


def _reliable(topic: Topic) -> Topic:
    """With the camera's QoS, but reliable as the node's output is, so that any subscriber hears it."""
    return replace(
        topic, qos=re.sub(r"(?<=reliability: )2", "1", topic.qos).replace("best_effort", "reliable")
    )
