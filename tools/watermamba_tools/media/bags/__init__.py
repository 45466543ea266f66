"""ROS 1 and ROS 2 bags, read without ROS."""

from collections import Counter
from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from watermamba import Enhancer
from watermamba.frames import Frame
from watermamba_ros.settings import Settings
from watermamba_tools.media.bags import metadata
from watermamba_tools.media.bags.cameras import CameraFinder, Overrides
from watermamba_tools.media.bags.feeds import Feeds
from watermamba_tools.media.bags.files import ZSTD, bag_files, opened, storage_suffix
from watermamba_tools.media.bags.storage import Message, Storage
from watermamba_tools.media.photos import visible_files
from watermamba_tools.media.photos.formats import named_format
from watermamba_tools.media.recording import MediaError, Recording, Shot, errors_named
from watermamba_tools.media.video import named_like_video


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return bool(storage_suffix(path)) or path.name == metadata.NAME
    if metadata.read_metadata(path):
        return True
    return bool(bag_files(path)) and not any(map(named_format, visible_files(path)))


class Bag(Recording):
    """Its shots come from `cameras`: the topics asked for, or else every camera that is not enhanced yet."""

    def __init__(self, path: Path, topics: Sequence[str], overrides: Overrides) -> None:
        super().__init__(path.parent if path.name == metadata.NAME else path)
        self.metadata = metadata.read_metadata(self.path) if self.path.is_dir() else {}
        self.files = self._files()
        self.counts: Counter[str] = Counter()
        """How many messages each topic has."""
        self.found = CameraFinder(topics, overrides)
        starts: dict[Path, int] = {}
        for file in list(self.files):
            try:
                with opened(file, self.report) as storage:
                    starts |= {file: self._look_into(storage)} if storage.counts else {}
            except MediaError as error:  # A power loss can ruin the last file of many.
                self.files.remove(file)
                if not self.files or isinstance(error.__cause__, OSError):
                    raise
                self.report(f"left out {error}")
        self.files = sorted(starts, key=starts.__getitem__)
        self._note_shortfall()
        self.cameras = list(dict.fromkeys(map(self.image_topic, topics))) or self._found_cameras()
        self.count = sum(self.counts[camera] for camera in self.cameras)
        for name in filter(None, overrides):
            if self.image_topic(name) not in self.cameras:
                raise MediaError(
                    f"a setting for {name} would have no effect: it is not among the cameras used"
                )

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
        if videos := [file for file in visible_files(self.path) if named_like_video(file)]:
            self.notes.append(
                f"skipped the videos beside the bag, such as {videos[0]}: give each by its name"
            )
        if len(kinds := {storage_suffix(file) for file in files}) != 1:
            found = (
                f"bags of several kinds ({', '.join(sorted(kinds))})" if kinds else "no .mcap or .db3 file"
            )
            raise MediaError(f"{self.path} holds {found}")
        return files

    def _look_into(self, storage: Storage) -> int:
        """Counts a file's messages and looks for its cameras. Returns the time at which it starts."""
        for topic, count in storage.counts.items():
            self.counts[topic.name] += count
        self.found.look(storage.counts, lambda topics: self.read(storage, topics))
        with closing(self.read(storage)) as messages:
            return next((message.time for message in messages), 2**64)

    def _note_shortfall(self) -> None:
        stated = self.metadata.get("message_count")
        if self.problems and isinstance(stated, int) and (found := self.counts.total()) < stated:
            self.report(f"{self.path}: {stated - found:,} of its {stated:,} messages are lost")

    def _found_cameras(self) -> list[str]:
        self.notes += [
            f"left {name} alone: {reason}" for name, reason in self.found.objections.items() if reason
        ]
        cameras = sorted(name for name, reason in self.found.objections.items() if not reason)
        if not cameras:
            topics = f"its topics are {', '.join(sorted(self.counts))}" if self.counts else "it is empty"
            reasons = "; ".join(self.problems + (self.notes or [topics]))
            raise MediaError(f"{self.path} has no colour or mono camera topic: {reasons}")
        return cameras

    def image_topic(self, name: str) -> str:
        """The topic's name as the bag has it, with or without the first slash."""
        for candidate in (name, f"/{name}", name.removeprefix("/")):
            if candidate in self.found.types:
                return candidate
        choice = (
            f"choose from {', '.join(sorted(self.found.types))}" if self.found.types else "nor on any other"
        )
        raise MediaError(f"{self.path} has no images on the topic {name}; {choice}")

    def read(self, storage: Storage, topics: Collection[str] | None = None) -> Generator[Message, None, None]:
        with errors_named(storage.path, *storage.errors):
            yield from storage.messages(topics)

    def why_unused(self, option: str) -> str:
        if option == "bit_depth" and not self.found.deep & set(self.cameras):
            return "no camera that is used has 16-bit samples"
        if option == "encoding" and self.found.videos >= set(self.cameras):
            given = [self.found.settings_for(camera).get("encoding", "") for camera in self.cameras]
            if not any(name.startswith(("bayer", "mono")) for name in given):
                return "a video camera takes only a Bayer or a mono encoding"
        return ""

    def feeds(self, enhancer: Enhancer | None, settings: Settings) -> Feeds:
        stereo = tuple(map(self.image_topic, settings.stereo))
        settings = replace(settings, cameras=tuple(self.cameras), stereo=stereo)
        return Feeds(self, enhancer, settings, {name: self.found.settings_for(name) for name in self.cameras})

    def shots(self) -> Generator[Shot, None, None]:
        return (shot for shot, _ in self.enhanced(None, Settings()))

    def enhanced(
        self, enhancer: Enhancer | None, settings: Settings
    ) -> Generator[tuple[Shot, Frame], None, None]:
        with self.feeds(enhancer, settings).run(self._camera_messages(), last=True) as batches:
            for batch in batches:
                for each in batch.captures:
                    yield Shot(each.camera, str(each.tag.number), each.time, each.frame), each.enhanced

    def _camera_messages(self) -> Generator[Message, None, None]:
        for file in self.files:
            with opened(file, self.report) as storage:
                yield from self.read(storage, self.cameras)
