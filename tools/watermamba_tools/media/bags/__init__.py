"""ROS 1 and ROS 2 bags, read without ROS."""

from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from watermamba.errors import FrameError
from watermamba_ros.feed.images import VIDEO_ADVICE
from watermamba_ros.feed.topics import COMPRESSED
from watermamba_tools.media.bags import metadata
from watermamba_tools.media.bags.cameras import Overrides, Picture, decode, holds_images
from watermamba_tools.media.bags.files import ZSTD, bag_files, opened, storage_suffix
from watermamba_tools.media.bags.storage import Message, Storage
from watermamba_tools.media.photos import is_photo, visible_files
from watermamba_tools.media.recording import MediaError, Recording, Shot, errors_named

TRIES = 10  # How many of a topic's first messages may be broken before it is taken for no camera.


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return bool(storage_suffix(path)) or path.name == metadata.NAME
    if metadata.read_metadata(path):
        return True
    return bool(bag_files(path)) and not any(map(is_photo, visible_files(path)))


class Bag(Recording):
    """Its shots come from `cameras`: the topics asked for, or else every raw colour or mono camera."""

    def __init__(self, path: Path, topics: Sequence[str], overrides: Overrides) -> None:
        super().__init__(path.parent if path.name == metadata.NAME else path)
        self.metadata = metadata.read_metadata(self.path) if self.path.is_dir() else {}
        self.files = self._files()
        self.counts: Counter[str] = Counter()
        """How many messages each topic has."""
        self.overrides = overrides
        self._peaks: Counter[str] = Counter()
        self._images: set[str] = set()
        self._verdicts: dict[str, str] = {}  # Why a topic is no camera, or "" if it is one.
        for file in list(self.files):
            try:
                with opened(file, self.report) as storage:
                    self._survey(storage, judge=not topics)
            except MediaError as error:  # A power loss can ruin the last file of many.
                self.files.remove(file)
                if not self.files or isinstance(error.__cause__, OSError):
                    raise
                self.report(f"left out {error}")
        self._note_shortfall()
        self.overrides = {self.image_topic(name) if name else "": each for name, each in overrides.items()}
        self.cameras = list(dict.fromkeys(map(self.image_topic, topics))) or self._found_cameras()
        self.count = sum(self.counts[camera] for camera in self.cameras)

    def _files(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        listed = [self.path / name for name in self.metadata.get("relative_file_paths", ())]
        files = [file for file in listed if file.is_file() and storage_suffix(file)]
        if files:
            self.problems += [
                f"{file} is missing, and so are its messages" for file in listed if file not in files
            ]
            self.notes += [
                f"skipped {file}, which {metadata.NAME} does not list"
                for file in bag_files(self.path)
                if not {file, Path(f"{file}{ZSTD}")} & set(listed)
            ]
        files = files or bag_files(self.path)
        if len(kinds := {storage_suffix(file) for file in files}) != 1:
            found = (
                f"bags of several kinds ({', '.join(sorted(kinds))})" if kinds else "no .mcap or .db3 file"
            )
            raise MediaError(f"{self.path} holds {found}")
        return files

    def _survey(self, storage: Storage, judge: bool) -> None:
        unjudged: Counter[str] = Counter()
        for topic, count in storage.counts.items():
            self.counts[topic.name] += count
            if holds_images(topic) and count:
                self._images.add(topic.name)
                if judge and self._verdicts.get(topic.name) != "":
                    unjudged[topic.name] = min(TRIES, unjudged[topic.name] + count)
        if not unjudged:
            return
        with closing(self.read(storage, set(unjudged))) as messages:
            for message in messages:
                if unjudged[name := message.topic.name]:
                    self._verdicts[name] = self._objection(message)
                    unjudged[name] = unjudged[name] - 1 if self._verdicts[name] else 0
                if not unjudged.total():
                    break

    def _objection(self, message: Message) -> str:
        name = message.topic.name
        if name.removesuffix(COMPRESSED).endswith("_enhanced"):
            return "it is enhanced already"
        own = self.overrides.get(name) or self.overrides.get(name.removeprefix("/"), {})
        try:
            grey = decode(message, {name: own}).frame.ndim == 2
        except FrameError as error:
            # An encoding that is set for every topic must not turn depth or H.264 into a camera.
            other_media = "depth" in str(error) or VIDEO_ADVICE in str(error)
            return "" if "encoding" in self.overrides.get("", ()) and not other_media else str(error)
        return "its name says depth" if grey and not own and ("depth" in name or "disparity" in name) else ""

    def _note_shortfall(self) -> None:
        stated = self.metadata.get("message_count")
        if self.problems and isinstance(stated, int) and (found := self.counts.total()) < stated:
            self.report(f"{self.path}: {stated - found:,} of its {stated:,} messages are lost")

    def _found_cameras(self) -> list[str]:
        self.notes += [f"left {name} alone: {reason}" for name, reason in self._verdicts.items() if reason]
        cameras = sorted(name for name, reason in self._verdicts.items() if not reason)
        if not cameras:
            topics = f"its topics are {', '.join(sorted(self.counts))}" if self.counts else "it is empty"
            reasons = "; ".join(self.problems + (self.notes or [topics]))
            raise MediaError(f"{self.path} has no colour or mono camera topic: {reasons}")
        return cameras

    def image_topic(self, name: str) -> str:
        """The topic's name as the bag has it, with or without the first slash."""
        for candidate in (name, f"/{name}", name.removeprefix("/")):
            if candidate in self._images:
                return candidate
        choice = f"choose from {', '.join(sorted(self._images))}" if self._images else "nor on any other"
        raise MediaError(f"{self.path} has no images on the topic {name}; {choice}")

    def read(self, storage: Storage, topics: Collection[str] | None = None) -> Generator[Message, None, None]:
        with errors_named(storage.path, *storage.errors):
            yield from storage.messages(topics)

    def picture(self, message: Message) -> Picture | FrameError:
        """A camera's message, decoded, or why it cannot be. Threads may call this at once."""
        try:
            picture = decode(message, self.overrides)
        except FrameError as error:
            return error
        if picture.frame.dtype == np.uint16:
            name = message.topic.name
            self._peaks[name] = max(self._peaks[name], int(picture.frame[::16, ::16].max()))
        return picture

    def note_bit_depths(self) -> None:
        """Once the pictures are read, names the cameras that left the top of their 16 bits unused."""
        for name, peak in self._peaks.items():
            if 0 < peak < 2**12:
                bits = 10 if peak < 2**10 else 12
                self.notes.append(
                    f"{name} uses only {bits} of its 16 bits. "
                    f"If that is the camera's depth, add --bit-depth {name}={bits}"
                )

    def shots(self) -> Generator[Shot, None, None]:
        numbers: Counter[str] = Counter()
        for message in self._camera_messages():
            name, picture = message.topic.name, self.picture(message)
            if isinstance(picture, FrameError):
                self.lose_frame(name, str(picture))
            else:
                yield Shot(name, str(numbers[name]), picture.stamp or message.time * 1e-9, picture.frame)
            numbers[name] += 1
        self.note_bit_depths()

    def _camera_messages(self) -> Iterator[Message]:
        for file in self.files:
            with opened(file, self.report) as storage:
                yield from self.read(storage, self.cameras)
