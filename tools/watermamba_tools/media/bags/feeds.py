"""Takes a bag's messages through a feed for each camera or stereo pair, with the steps on several threads."""

import math
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from watermamba import Enhancer
from watermamba.errors import FrameError, WaterMambaError
from watermamba_ros.feed.capture import Capture, Moment
from watermamba_ros.feed.feed import Feed, Overrides
from watermamba_ros.settings import Settings
from watermamba_tools.media.bags.images import holds_images, parse
from watermamba_tools.media.bags.storage import Message
from watermamba_tools.media.overlap import ahead, in_order, workers
from watermamba_tools.media.recording import Recording, depth_note, errors_named

BATCH_MESSAGES, BATCH_BYTES = 512, 2**22  # Handing small messages between threads singly would be slow.


class Origin(NamedTuple):
    """The tag of each capture."""

    message: Message
    number: int  # Among its camera's messages, from 0.


class Batch(NamedTuple):
    """Messages of the bag, of which only the last may be a camera's, and the moments that they complete."""

    messages: list[Message]
    moments: list[Moment]

    @property
    def captures(self) -> list[Capture]:
        return [capture for moment in self.moments for capture in moment]


class Feeds:
    def __init__(
        self, bag: Recording, enhancer: Enhancer | None, settings: Settings, overrides: Overrides
    ) -> None:
        self._bag, self._threads = bag, workers(settings.threads)
        # A converter may have recorded one eye long after the other, so only memory bounds the wait.
        self._all = [
            Feed(cameras, enhancer, settings, bag.lose_frame, overrides=overrides, patience=math.inf)
            for cameras in settings.groups()
        ]
        self._feeds = {camera: feed for feed in self._all for camera in feed.cameras}
        self._numbers: Counter[str] = Counter()

    def is_camera(self, message: Message) -> bool:
        return message.topic.name in self._feeds and holds_images(message.topic)

    @contextmanager
    def run(self, messages: Generator[Message, None, None], last: bool) -> Iterator[Iterator[Batch]]:
        """Gives the messages back in batches, with their frames enhanced. More follow unless `last`."""
        with (
            closing(messages),
            ahead(self._receive(messages, last)) as received,
            in_order(self._decode, received, self._threads) as decoded,
            ahead(self._enhance(decoded)) as enhanced,
        ):
            yield enhanced
        for feed in self._all if last else ():
            if 0 < feed.depth.bits < 16:
                self._bag.notes.append(f"{' and '.join(feed.cameras)}: {depth_note(feed.depth.bits)}")

    def _receive(self, messages: Iterable[Message], last: bool) -> Generator[Batch, None, None]:
        batch, size = [], 0
        for message in messages:
            batch.append(message)
            size += len(message.data)
            if (is_camera := self.is_camera(message)) or len(batch) >= BATCH_MESSAGES or size >= BATCH_BYTES:
                yield Batch(batch, self._moments(message) if is_camera else [])
                batch, size = [], 0
        yield Batch(batch, [moment for feed in self._all if last for moment in feed.finish()])

    def _moments(self, message: Message) -> list[Moment]:
        camera = message.topic.name
        origin = Origin(message, self._numbers[camera])
        self._numbers[camera] += 1
        try:
            image = parse(message)
        except FrameError as error:
            self._bag.lose_frame(camera, error)
            return []
        feed = self._feeds[camera]
        moments = feed.receive(camera, image, message.time * 1e-9, origin)
        if moments and camera in feed.decoders and feed.decoders[camera].doubtful:
            self._bag.report(f"{camera}: no keyframe came for a while, so some frames may be smeared")
        return moments

    def _decode(self, batch: Batch) -> Batch:
        return batch._replace(moments=[self._feeds[each[0].camera].decode(each) for each in batch.moments])

    def _enhance(self, batches: Iterable[Batch]) -> Generator[Batch, None, None]:
        for messages, moments in batches:
            enhanced = []
            for moment in moments:
                with errors_named(f"{self._bag.path}, {moment[0].camera}", WaterMambaError):
                    enhanced.append(self._feeds[moment[0].camera].enhance(moment))
            yield Batch(messages, enhanced)
