"""What is to be scored: a recording and, for photos, the reference of each."""

from collections.abc import Sequence
from pathlib import Path

from watermamba.frames import Frame
from watermamba.metrics import SSIM_WINDOW
from watermamba_tools.evaluation.frame_folder import FrameFolder
from watermamba_tools.evaluation.pictures import as_bgr8
from watermamba_tools.media import MediaError, Recording, Shot, open_recording
from watermamba_tools.media.bags.cameras import Overrides
from watermamba_tools.media.photos import Photos
from watermamba_tools.media.photos.reading import read_photo
from watermamba_train.layouts import couple_in, images_in, pair_name


class References:
    """A folder of references, paired with the photos as training pairs them, or one reference for all."""

    def __init__(self, photos: Photos, path: Path) -> None:
        self.path = path
        self._photos = photos
        if not path.exists():
            raise MediaError(f"{path}: no such file or folder")
        if path.is_dir():
            inputs = images_in(photos.path, "") if photos.path.is_dir() else {}
            names = {file: name for name, files in inputs.items() for file in files}
            references = images_in(path, "")
            self._files = {
                file: references[names.get(file) or pair_name(file.relative_to(photos.root).as_posix())]
                for file in photos.files
            }
        else:
            self._files = {file: [path] for file in photos.files}
        if not any(self._files.values()):
            raise MediaError(f"no photo in {path} has the name of an input, such as {photos.files[0]}")

    def of(self, shot: Shot) -> Frame | None:
        """The reference as uint8 BGR. If there is none to use, the recording's problems say why."""
        try:
            return self._read(self._photos.root / shot.name, shot.frame)
        except MediaError as error:
            self._photos.report(str(error))
            return None

    def _read(self, file: Path, frame: Frame) -> Frame:
        if not (found := self._files[file]):
            raise MediaError(f"{file} has no reference in {self.path}")
        if len(found) > 1:
            raise MediaError(f"{file} has more than one reference: {' and '.join(map(str, found))}")
        reference = read_photo(found[0]).frame
        size, other = (f"{image.shape[1]} x {image.shape[0]}" for image in (frame, reference))
        if size != other:
            raise MediaError(f"{file} is {size}, but its reference is {other}")
        if min(frame.shape[:2]) < len(SSIM_WINDOW):
            raise MediaError(f"{file} is {size}, but SSIM needs {len(SSIM_WINDOW)} pixels each way")
        return as_bgr8(reference)


def open_inputs(
    path: Path,
    reference: Path | None = None,
    topics: Sequence[str] = (),
    overrides: Overrides | None = None,
    fps: float | None = None,
) -> tuple[Recording, References | None]:
    """A paired folder, such as one with raw/ and reference/, stands for its inputs and its references.

    With `fps`, a folder holds consecutive frames.
    """
    if path.is_dir() and (couple := couple_in(path)):
        path, reference = couple[0], reference or couple[1]
    recording = open_recording(path, topics, overrides)
    if fps and not (path.is_dir() and isinstance(recording, Photos)):
        raise MediaError(f"--fps would have no effect: {path} is not a folder of frames")
    if not isinstance(recording, Photos):
        if reference:
            raise MediaError(f"references pair with photos by name, and {path} is a video or a bag")
        return recording, None
    if reference and path.resolve() in reference.resolve().parents:  # Kept among the inputs, and none itself.
        inside = path / reference.resolve().relative_to(path.resolve())
        recording.files = [
            file for file in recording.files if not file.is_relative_to(inside)
        ] or recording.files
        recording.count = len(recording.files)
    references = References(recording, reference) if reference and recording.files else None
    return FrameFolder(recording, fps) if fps else recording, references
