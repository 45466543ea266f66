"""A folder of photos, read as one camera's consecutive frames."""

from collections.abc import Generator

from watermamba_ros.feed.bit_depth import BitDepth, stretch
from watermamba_tools.media import MediaError, Recording, Shot
from watermamba_tools.media.photos import Photos
from watermamba_tools.media.photos.reading import read_photo
from watermamba_tools.media.sorting import in_number_order


class FrameFolder(Recording):
    def __init__(self, photos: Photos, rate: float) -> None:
        """`rate` is in frames a second."""
        super().__init__(photos.path)
        photos.skip(photos.others)
        self._photos, self._rate, self.count = photos, rate, photos.count
        self.notes, self.problems = photos.notes, photos.problems
        if len(folders := sorted({file.parent for file in photos.files})) > 1:
            raise MediaError(
                f"--fps takes one camera's folder, but {folders[0]} and {folders[1]} hold frames"
            )

    def why_unused(self, option: str) -> str:
        return self._photos.why_unused(option) if option == "bit_depth" else super().why_unused(option)

    def shots(self) -> Generator[Shot, None, None]:
        depth = BitDepth()  # One for the camera, where separate photos would each have their own.
        for number, file in enumerate(in_number_order(self._photos.files)):
            try:
                frame = read_photo(file, bit_depth=16).frame
            except MediaError as error:
                self.report(str(error))
            else:
                frame = stretch(frame, self._photos.bit_depth or depth.learn(frame))
                yield Shot("", file.relative_to(self._photos.root).as_posix(), number / self._rate, frame)
