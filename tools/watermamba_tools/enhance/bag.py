"""A bag to a bag of the same kind: every message as it was, and an enhanced topic beside each camera."""

import re
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from watermamba import Enhancer
from watermamba.errors import FrameError, InferenceError
from watermamba_ros.feed.topics import clash, enhanced_topic
from watermamba_ros.settings import Settings
from watermamba_tools.enhance.bag_output import BagOutput
from watermamba_tools.enhance.group import Group
from watermamba_tools.media import MediaError
from watermamba_tools.media.bags import Bag
from watermamba_tools.media.bags.cameras import Picture, encode, holds_images
from watermamba_tools.media.bags.storage import Message, Storage, Topic
from watermamba_tools.media.overlap import ahead, in_order, workers
from watermamba_tools.media.recording import errors_named

BATCH_MESSAGES, BATCH_BYTES = 512, 2**22  # Handing small messages between threads singly would be slow.


class Batch(NamedTuple):
    """Original messages, of which only the last may be a camera's, and the pictures that go with them."""

    messages: list[Message]
    pictures: list[Picture | FrameError]


class BagJob:
    def __init__(self, bag: Bag, output: Path, settings: Settings, force: bool) -> None:
        self._bag, self._settings, self.output = bag, settings, output
        stereo = [bag.image_topic(name) for name in settings.stereo]
        cameras = self._not_yet_enhanced(bag.cameras)
        if shared := clash(stereo, [enhanced_topic(camera) for camera in cameras]):
            raise MediaError(f"{bag.path}: two cameras would share {shared}; choose with --topic or --stereo")
        if done := set(stereo) - set(cameras):
            raise MediaError(f"{bag.path} has {enhanced_topic(done.pop())} already: enhance the original bag")
        self._groups = replace(settings, cameras=tuple(cameras), stereo=tuple(stereo)).groups()
        self._cameras = {camera for group in self._groups for camera in group}
        self.count = sum(bag.counts[camera] for camera in self._cameras)
        self._output = BagOutput(bag, output, force)
        self._written = 0

    def _not_yet_enhanced(self, cameras: list[str]) -> list[str]:
        """Every message is kept, so an enhanced topic is never replaced."""
        bag = self._bag
        done = [camera for camera in cameras if enhanced_topic(camera) in bag.counts]
        if done == cameras:
            raise MediaError(f"{bag.path} has {enhanced_topic(done[0])} already: enhance the original bag")
        bag.notes += [f"left {camera} alone: the bag has {enhanced_topic(camera)} already" for camera in done]
        return [camera for camera in cameras if camera not in done]

    def run(self, enhancer: Enhancer, advance: Callable[[int], None]) -> int:
        groups: dict[str, Group] = {}
        for topics in self._groups:
            groups |= dict.fromkeys(topics, Group(self._bag, topics, enhancer, self._settings))
        with self._output.writing():
            for file in self._bag.files:
                self._output.copy(file, partial(self._messages, groups, advance))
            for group in groups.values():
                group.finish()
            if not self._written:
                raise MediaError(f"no frame in {self._bag.path} could be enhanced")
        self._bag.note_bit_depths()
        return self._written

    def _messages(
        self, groups: dict[str, Group], advance: Callable[[int], None], storage: Storage
    ) -> Generator[Message, None, None]:
        """One file's messages, and their enhanced ones."""
        threads = workers(self._settings.threads)
        topics: dict[str, Topic] = {}
        with (
            ahead(self._batches(storage)) as batches,
            in_order(self._decode, batches, threads) as decoded,
            ahead(self._enhance(groups, decoded)) as enhanced,
            in_order(self._encode, enhanced, threads) as encoded,
        ):
            for originals, results in encoded:
                yield from originals
                for message in results:
                    if (name := message.topic.name) not in topics:
                        topics[name] = _enhanced_topic(message.topic)
                    yield message._replace(topic=topics[name])
                self._written += len(results)
                advance(self._is_camera(originals[-1]))

    def _is_camera(self, message: Message) -> bool:
        return message.topic.name in self._cameras and holds_images(message.topic)

    def _batches(self, storage: Storage) -> Generator[list[Message], None, None]:
        batch, size = [], 0
        for message in self._bag.read(storage):
            batch.append(message)
            size += len(message.data)
            if self._is_camera(message) or len(batch) >= BATCH_MESSAGES or size >= BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _decode(self, messages: list[Message]) -> Batch:
        return Batch(messages, [self._bag.picture(last) for last in messages[-1:] if self._is_camera(last)])

    def _enhance(self, groups: dict[str, Group], batches: Iterable[Batch]) -> Generator[Batch, None, None]:
        for messages, pictures in batches:
            name, enhanced = messages[-1].topic.name, []
            for picture in pictures:
                if isinstance(picture, FrameError):
                    self._bag.lose_frame(name, str(picture))
                    continue
                with errors_named(f"{self._bag.path}, {name}", InferenceError):
                    enhanced = groups[name].enhance(picture)
            yield Batch(messages, [*enhanced])

    def _encode(self, batch: Batch) -> tuple[list[Message], list[Message]]:
        with errors_named(self._bag.path, FrameError):
            quality = self._settings.jpeg_quality
            return batch.messages, [
                encode(each, quality) for each in batch.pictures if isinstance(each, Picture)
            ]


def _enhanced_topic(camera: Topic) -> Topic:
    """With the camera's QoS, but reliable as the node's output is, so that any subscriber hears it."""
    qos = re.sub(r"(?<=reliability: )2", "1", camera.qos).replace("best_effort", "reliable")
    return replace(camera, name=enhanced_topic(camera.name), qos=qos)
