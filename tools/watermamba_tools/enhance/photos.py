"""A photo to a photo, and a folder of photos and videos to its mirror."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from watermamba import Enhancer
from watermamba.errors import WaterMambaError
from watermamba.files import Output, is_within, resolved
from watermamba_ros.settings import Settings
from watermamba_tools.enhance.video import VideoJob
from watermamba_tools.media import MediaError
from watermamba_tools.media.overlap import in_order, workers
from watermamba_tools.media.photos import Photos, enhance_photo
from watermamba_tools.media.photos.formats import conversion_advice, named_format
from watermamba_tools.media.photos.photo import Photo
from watermamba_tools.media.photos.writing import LOSSY, UNWRITABLE, encode_photo, left_out
from watermamba_tools.media.recording import counted, errors_named
from watermamba_tools.media.video import Video, named_like_video


class PhotoJob:
    def __init__(self, photos: Photos, output: Path, settings: Settings, force: bool) -> None:
        self._photos, self._settings, self.count = photos, settings, len(photos.files)
        self._videos: dict[Path, Video] = {}
        self._names: dict[Path, Path] = {}  # Each input's name in the output.
        self._masks = [Path(settings.mask)] if settings.mask else []  # An input too.
        self._output = self._plan(output, force)

    def _plan(self, output: Path, force: bool) -> Output:
        source = self._photos.path
        path = output / _photo_name(source).name if resolved(output).is_dir() else output
        if not named_format(path):
            raise MediaError(f"{output} must end like a photo, as in .jpg or .png, or be an existing folder")
        self._names = {source: path}
        return Output(path, [source, *self._masks], force)

    def why_unused(self, option: str) -> str:
        if option == "quality" and not LOSSY & set(map(named_format, self._names.values())):
            return "it is for JPEG, WebP and AVIF, and no output is one of those"
        if any(not video.why_unused(option) for video in self._videos.values()):
            return ""
        return self._photos.why_unused(option)

    def run(self, enhancer: Enhancer, advance: Callable[[int], None]) -> str:
        with self._output.writing() as target:
            target.write_bytes(self._enhanced(enhancer, self._photos.path))
        advance(1)
        return f"Wrote 1 photo to {self._output.path}"

    def _enhanced(self, enhancer: Enhancer, file: Path) -> bytes:
        photo, kind = self._photos.read(file), named_format(self._names[file])
        if kind == named_format(file) and photo.format in ("JPEG", "PNG", "TIFF", "WEBP"):
            kind = photo.format  # A PNG that is named .jpg stays what it is.
        with errors_named(file, WaterMambaError, *UNWRITABLE):
            photo = self._changed(enhancer, file, photo)
            data = encode_photo(photo, kind, self._settings.jpeg_quality)
        if lost := left_out(photo, kind):
            self._photos.remark(file, f"left out {', '.join(lost)}")
        return data

    def _changed(self, enhancer: Enhancer, file: Path, photo: Photo) -> Photo:
        return enhance_photo(photo, enhancer, self._settings)


class FolderJob(PhotoJob):
    def _plan(self, output: Path, force: bool) -> Output:
        photos = self._photos
        if not resolved(output).exists() and (named_format(output) or named_like_video(output)):
            raise MediaError(f"{photos.path} is a folder, so {output} must name a folder")
        self._videos = {file: video for file in photos.others if (video := self._video(file))}
        photos.skip([file for file in photos.others if file not in self._videos])
        self.count += sum(video.count or 1 for video in self._videos.values())
        inputs = [*photos.files, *self._videos]
        # An earlier result there cannot be told from originals.
        if is_within(output, photos.path) and any(is_within(file, output) for file in inputs):
            raise MediaError(
                f"the files in {output} are part of the input, which is never overwritten: "
                f"choose a new folder, or one outside {photos.path}"
            )
        wanted = {file: _video_name(file) if file in self._videos else _photo_name(file) for file in inputs}
        uses = Counter(str(name).lower() for name in wanted.values())
        for file, name in wanted.items():
            shared = name != file and uses[str(name).lower()] > 1  # As for a.mov beside a.mp4.
            self._names[file] = (Path(f"{file}{name.suffix}") if shared else name).relative_to(photos.root)
        return Output(output, [*photos.files, *photos.others, *self._masks], force, self._names.values())

    def _video(self, file: Path) -> Video | None:
        try:
            return None if conversion_advice(file) else Video(file, self._photos.bit_depth)
        except MediaError as error:
            if named_like_video(file):
                self._photos.report(str(error))
            return None

    def run(self, enhancer: Enhancer, advance: Callable[[int], None]) -> str:
        photos, threads, written = self._photos, workers(self._settings.threads), Counter[str]()
        with self._output.writing() as folder:
            with in_order(partial(self._photo, enhancer, folder), photos.files, threads, threads) as results:
                for done in results:
                    written["photo"] += done
                    advance(1)
            for file, video in self._videos.items():
                try:
                    job = VideoJob(video, folder / self._names[file], self._settings, force=False)
                    job.run(enhancer, advance if video.count else lambda _: None)
                    written["video"] += 1
                except MediaError as error:
                    video.report(str(error))
                photos.notes += video.notes
                photos.problems += video.problems
                advance(not video.count)
            if not written.total():
                raise MediaError(f"no photo or video in {photos.path} could be enhanced")
        counts = " and ".join(counted(count, noun) for noun, count in written.items() if count)
        return f"Wrote {counts} to {self._output.path}"

    def _photo(self, enhancer: Enhancer, folder: Path, file: Path) -> bool:
        """Whether the photo could be enhanced. A failure to write is raised, and ends the job."""
        try:
            data = self._enhanced(enhancer, file)
        except MediaError as error:
            self._photos.report(str(error))
            return False
        target = folder / self._names[file]
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as stream:  # On a disk that ignores case, two names may be one.
            stream.write(data)
        return True


def _photo_name(file: Path) -> Path:
    return file if named_format(file) else Path(f"{file}.png")


def _video_name(file: Path) -> Path:
    return file if file.suffix.lower() == ".mp4" else file.with_suffix(".mp4")
