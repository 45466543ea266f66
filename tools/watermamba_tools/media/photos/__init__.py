"""A photo, or a folder of them."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from functools import lru_cache
from pathlib import Path

from watermamba import Enhancer
from watermamba.errors import WaterMambaError
from watermamba.files import resolved
from watermamba.frames import Frame
from watermamba.picture.mask import masked_pixels, read_mask
from watermamba_ros.settings import Settings
from watermamba_tools.media.photos.formats import conversion_advice, holds_photo, named_format
from watermamba_tools.media.photos.photo import Photo
from watermamba_tools.media.photos.reading import read_photo
from watermamba_tools.media.recording import MediaError, Recording, Shot, cause, depth_note, errors_named


def visible_files(folder: Path, on_skip: Callable[[OSError | Path], None] = lambda _: None) -> Iterator[Path]:
    """The files in and under the folder, but for hidden ones.

    Each folder is entered once, by its real name if it has one here. `on_skip` gets the links that are
    therefore not followed, and the errors.
    """
    seen: set[Path] = set()
    roots = [folder]
    for root in roots:
        if resolved(root) in seen:
            on_skip(root)
            continue
        for parent, names, files in os.walk(root, onerror=on_skip):
            seen.add(resolved(Path(parent)))
            folders = [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
            roots += [each for each in folders if each.is_symlink()]
            names[:] = [each.name for each in folders if resolved(each) not in seen]
            yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def enhance_photo(photo: Photo, enhancer: Enhancer, settings: Settings) -> Photo:
    mask = picture_mask(photo, settings)
    return photo.with_frame(enhancer(photo.frame, settings.strength, denoise=settings.denoise, mask=mask))


def picture_mask(photo: Photo, settings: Settings) -> Frame | None:
    """Non-zero where both the photo's own marks and the user's mask say that there is picture."""
    own = photo.mask
    given = _read_mask(settings.mask, Path(settings.mask).stat().st_mtime_ns) if settings.mask else None
    if own is None or given is None:
        return given if own is None else own
    hidden = masked_pixels(given, photo.colours)
    return own if hidden is None else own & (hidden == 0)


@lru_cache(maxsize=1)
def _read_mask(path: str, _modified: int) -> Frame:
    return read_mask(path)


class Photos(Recording):
    sequences = False

    def __init__(self, path: Path, bit_depth: int = 0) -> None:
        super().__init__(path)
        self.root, self.bit_depth = path if path.is_dir() else path.parent, bit_depth
        found = (
            {file: holds_photo(file) for file in visible_files(path, self._skipped)} if path.is_dir() else {}
        )
        self.files = [file for file in found if found[file]] if path.is_dir() else [path]
        self.others = [file for file in found if not found[file]]
        """The folder's files that are not photos."""
        self.count = len(self.files)
        self._remarks: dict[str, tuple[int, Path]] = {}
        self._remarked: Counter[str] = Counter()

    def _skipped(self, what: OSError | Path) -> None:
        if isinstance(what, Path):
            self.notes.append(f"skipped {what}, a link to a folder that is read under another name")
        else:
            self.problems.append(f"{what.filename}: {cause(what)}")

    def remark(self, file: Path, what: str) -> None:
        """Adds a note that says `what` was done to the file. One note counts all such files."""
        with self._lock:
            line, first = self._remarks.setdefault(what, (len(self.notes), file))
            self._remarked[what] += 1
            more = self._remarked[what] - 1
            self.notes[line : line + 1] = [f"{first}{f' and {more:,} more' if more else ''}: {what}"]

    def skip(self, others: list[Path]) -> None:
        """Notes the files that are not used. Raises MediaError if there are no others."""
        for file in others:
            self.remark(file, f"skipped; {conversion_advice(file) or 'not a kind of file that is used here'}")
        if not self.files and len(others) == len(self.others):
            reasons = "; ".join(self.problems + self.notes) or "it is empty"
            raise MediaError(f"{self.path} holds no photos that can be read: {reasons}")

    def why_unused(self, option: str) -> str:
        if option == "bit_depth":
            return "" if any(map(_is_deep, self.files)) else f"{self.path} has no 16-bit photo"
        return "photos are enhanced one by one" if option == "smoothing" else super().why_unused(option)

    def read(self, file: Path) -> Photo:
        """One of the files. Threads may call this at once."""
        photo = read_photo(file, self.bit_depth)
        if not self.bit_depth and 8 < photo.bits < 16:
            self.remark(file, depth_note(photo.bits))
        return photo

    def shots(self) -> Generator[Shot, None, None]:
        return (shot for shot, _ in self.enhanced(None, Settings()))

    def enhanced(
        self, enhancer: Enhancer | None, settings: Settings
    ) -> Generator[tuple[Shot, Frame], None, None]:
        self.skip(self.others)
        for file in self.files:
            try:
                photo = self.read(file)
                with errors_named(file, WaterMambaError):
                    result = enhance_photo(photo, enhancer, settings) if enhancer else photo
            except MediaError as error:
                self.report(str(error))
            else:
                shot = Shot("", file.relative_to(self.root).as_posix(), 0.0, photo.frame)
                yield shot, result.frame


def _is_deep(file: Path) -> bool:
    try:
        return named_format(file) not in ("JPEG", "WEBP") and read_photo(file).frame.itemsize > 1
    except MediaError:
        return True  # Its own error says more.
