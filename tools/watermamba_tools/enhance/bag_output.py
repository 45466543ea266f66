"""Where an enhanced bag goes: one file, or a folder that is split and compressed as the input is."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from watermamba.files import Output, is_within, resolved
from watermamba_tools.media import MediaError
from watermamba_tools.media.bags import Bag, metadata
from watermamba_tools.media.bags.files import STORAGES, is_packed, opened, pack, storage_suffix
from watermamba_tools.media.bags.storage import Message, Storage
from watermamba_tools.media.photos.formats import named_format
from watermamba_tools.media.recording import errors_named
from watermamba_tools.media.video import named_like_video

Contents = Callable[[Storage], Generator[Message, None, None]]


class BagOutput:
    def __init__(self, bag: Bag, path: Path, force: bool) -> None:
        self._bag, self._path = bag, path
        suffix = storage_suffix(bag.files[0])
        self._kind = STORAGES[suffix]
        self._single = bool(storage_suffix(path))
        if bag.path.is_dir() and is_within(path, bag.path):
            raise MediaError(f"{path} is the input, or inside it: choose an output outside {bag.path}")
        fits_one_file = len(bag.files) == 1
        self._replaced: set[Path] = set()
        if not self._single:
            self._output = self._folder(force)
        elif storage_suffix(path) == suffix and fits_one_file:
            self._output = Output(path, bag.files, force)
        else:
            choices = f"a folder, or a file that ends in {suffix}" if fits_one_file else "a folder"
            raise MediaError(f"{path} is not the same kind of bag as {bag.path}: name {choices}")

    def _folder(self, force: bool) -> Output:
        folder = resolved(self._path)
        if named_format(folder) or named_like_video(folder):
            raise MediaError(f"{self._path}: the output of a bag is a bag, or a video that ends in .mp4")
        new = {file.name for file in self._bag.files}
        listed = metadata.read_metadata(folder).get("relative_file_paths", ())
        old = {name for name in listed if storage_suffix(Path(name))}
        self._replaced = {folder / name for name in old - new}  # The rest of an earlier bag there.
        return Output(self._path, self._bag.files, force, [metadata.NAME, *sorted(new | old)])

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Nothing appears at the output unless the block, which calls `copy` for each file, succeeds."""
        self._summaries: list[metadata.FileSummary] = []
        with (
            self._output.writing() as self._partial,
            errors_named(f"cannot write {self._path}", *self._kind.errors),
        ):
            yield
            if not self._single and self._kind.identifier != "ros1":
                metadata.write_metadata(
                    self._partial, self._bag.metadata, self._kind.identifier, self._summaries
                )
        for file in self._replaced:
            file.unlink(missing_ok=True)

    def copy(self, file: Path, contents: Contents) -> None:
        """Writes the counterpart of one of the bag's files, with the messages that `contents` gives."""
        target = self._partial if self._single else self._partial / file.name
        with opened(file, self._bag.report) as storage:
            summary = metadata.FileSummary(file.name, Counter(dict.fromkeys(storage.counts, 0)))
            with storage.writer(target) as write, closing(contents(storage)) as messages:
                for message in messages:
                    write(message)
                    summary.add(message)
        if is_packed(target):
            pack(target)
        self._summaries.append(summary)
