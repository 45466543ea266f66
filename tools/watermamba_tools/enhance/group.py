"""Gives each camera of a bag, or each stereo pair, a stream of its own, as the node does."""

from functools import partial

from watermamba import Enhancer
from watermamba_ros.feed.pairing import Pairing
from watermamba_ros.settings import Settings
from watermamba_tools.media.bags import Bag
from watermamba_tools.media.bags.cameras import Picture


class Group:
    """One camera, or the left and the right of a pair."""

    def __init__(self, bag: Bag, topics: tuple[str, ...], enhancer: Enhancer, settings: Settings) -> None:
        self._topics, self._tolerance = topics, settings.stereo_tolerance
        self._stream = enhancer.stream(settings.strength, settings.smoothing)
        unpaired = partial(bag.lose_frame, cause=f"no stereo partner within {self._tolerance:g} s")
        self._pairing: Pairing[Picture] = Pairing(lambda eye: unpaired(topics[eye]))

    def enhance(self, picture: Picture) -> list[Picture]:
        """The enhanced pictures that this one completes: itself, both of a pair, or none yet."""
        if len(self._topics) == 1:
            return [picture._replace(frame=self._stream(picture.frame, picture.stamp))]
        eye = self._topics.index(picture.message.topic.name)
        if (pair := self._pairing.add(eye, picture.stamp, picture, self._tolerance)) is None:
            return []
        frames = self._stream.stereo(pair[0].frame, pair[1].frame, pair[0].stamp)
        return [each._replace(frame=frame) for each, frame in zip(pair, frames, strict=True)]

    def finish(self) -> None:
        self._pairing.clear()
