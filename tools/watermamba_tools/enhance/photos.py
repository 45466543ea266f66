"""A photo to a photo, and a folder to its mirror."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from watermamba import Enhancer
from watermamba.errors import WaterMambaError
from watermamba.files import Output, is_within, resolved
from watermamba_ros.settings import Settings
from watermamba_tools.media import MediaError, video
from watermamba_tools.media.overlap import in_order, workers
from watermamba_tools.media.photos import FORMATS, Photos, is_photo
from watermamba_tools.media.photos.reading import read_photo
from watermamba_tools.media.photos.writing import UNWRITABLE_TAGS, encode_photo
from watermamba_tools.media.recording import errors_named


class PhotosJob:
    def __init__(self, photos: Photos, output: Path, settings: Settings, force: bool) -> None:
        self._photos, self._settings, self.output, self.count = photos, settings, output, photos.count
        if photos.path.is_dir():
            self._check_folder()
            names = [file.relative_to(photos.root) for file in photos.files]
            self._output = Output(output, photos.files, force, names)
        else:
            self.output = output / photos.path.name if resolved(output).is_dir() else output
            if not is_photo(self.output):
                raise MediaError(
                    f"{output} must end in one of {', '.join(FORMATS)}, or be an existing folder"
                )
            self._output = Output(self.output, photos.files, force)

    def _check_folder(self) -> None:
        photos, output = self._photos, self.output
        if not output.exists() and (is_photo(output) or output.suffix.lower() in video.SUFFIXES):
            raise MediaError(f"{photos.path} is a folder of photos, so {output} must name a folder")
        # An earlier result there cannot be told from originals.
        if is_within(output, photos.path) and any(is_within(file, output) for file in photos.files):
            raise MediaError(
                f"the photos in {output} are part of the input, which is never overwritten: "
                f"choose a new folder, or one outside {photos.path}"
            )

    def run(self, enhancer: Enhancer, advance: Callable[[int], None]) -> int:
        with self._output.writing() as target:
            if self._photos.path.is_dir():
                return self._folder(enhancer, target, advance)
            target.write_bytes(self._enhanced(enhancer, self._photos.path, self.output.suffix))
            advance(1)
            return 1

    def _folder(self, enhancer: Enhancer, folder: Path, advance: Callable[[int], None]) -> int:
        photos, threads, written = self._photos, workers(self._settings.threads), 0
        with in_order(partial(self._mirror, enhancer, folder), photos.files, threads, threads) as problems:
            for problem in problems:
                photos.problems += [problem] if problem else []
                written += not problem
                advance(1)
            if not written:
                raise MediaError(f"no photo in {photos.path} could be enhanced")
        return written

    def _mirror(self, enhancer: Enhancer, folder: Path, file: Path) -> str | None:
        """What is wrong with the photo, if anything. A failure to write is raised, and ends the job."""
        try:
            data = self._enhanced(enhancer, file, file.suffix)
        except MediaError as error:
            return str(error)
        target = folder / file.relative_to(self._photos.root)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
        return None

    def _enhanced(self, enhancer: Enhancer, file: Path, suffix: str) -> bytes:
        photo = read_photo(file)
        kind = FORMATS[suffix.lower()]
        if kind == FORMATS[file.suffix.lower()]:  # A PNG that is named .jpg stays what it is.
            kind = photo.format
        with errors_named(file, WaterMambaError, *UNWRITABLE_TAGS):
            photo = replace(photo, frame=enhancer(photo.frame, self._settings.strength))
            return encode_photo(photo, kind, self._settings.jpeg_quality)
