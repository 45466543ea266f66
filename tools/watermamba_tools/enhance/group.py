"""Gives each camera of a bag, or each stereo pair, a stream of its own, as the node does."""

from watermamba import Enhancer
from watermamba_ros.feed.feed import Feed
from watermamba_ros.settings import Settings
from watermamba_tools.media.bags import Bag
from watermamba_tools.media.bags.cameras import Picture


class Group:
    """One camera, or the left and the right of a pair."""

    def __init__(self, bag: Bag, topics: tuple[str, ...], enhancer: Enhancer, settings: Settings) -> None:
        self._feed = Feed(topics, enhancer, settings, lambda topic, error: bag.lose_frame(topic, str(error)))

    def enhance(self, picture: Picture) -> list[Picture]:
        """The enhanced pictures that this one completes: itself, both of a pair, or none yet."""
        time = picture.stamp or picture.message.time * 1e-9
        captures = self._feed(picture.message.topic.name, picture.frame, time, picture)
        return [capture.tag._replace(frame=capture.enhanced) for capture in captures]

    def finish(self) -> None:
        self._feed.finish()
