"""`enhance --survey`: one look for all of a camera's photos, so that a mosaic of them has no seams."""

from collections.abc import Callable
from pathlib import Path

from watermamba import Enhancer
from watermamba_ros.settings import Settings
from watermamba_tools.enhance.photos import FolderJob
from watermamba_tools.enhance.survey.survey import Survey
from watermamba_tools.media import MediaError, Recording
from watermamba_tools.media.photos import Photos
from watermamba_tools.media.photos.photo import Photo

FEWEST_PHOTOS = 3


class SurveyJob(FolderJob):
    def __init__(self, photos: Recording, output: Path, settings: Settings, force: bool) -> None:
        if not isinstance(photos, Photos) or len(photos.files) < FEWEST_PHOTOS:
            raise MediaError(f"--survey learns from a folder of at least {FEWEST_PHOTOS} photos")
        super().__init__(photos, output, settings, force)
        self._survey = Survey(photos, settings)
        self.count += len(photos.files)  # Each is read twice.

    def run(self, enhancer: Enhancer, advance: Callable[[int], None]) -> str:
        self._survey.learn(enhancer, advance)
        return super().run(enhancer, advance)

    def _changed(self, enhancer: Enhancer, file: Path, photo: Photo) -> Photo:
        return self._survey.enhance(file, photo)
