"""What is learnt from a survey's photos, and how one of them is then enhanced.

A first pass learns how each photo was lit. The look is then one colour transform, fitted to what the
enhancer does to a sample of the photos once they are evenly lit. No photo's own content steers its result.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from watermamba import Enhancer
from watermamba.errors import FrameError
from watermamba_ros.settings import Settings
from watermamba_tools.enhance.survey import look
from watermamba_tools.enhance.survey.route import Route
from watermamba_tools.enhance.survey.sensor import Exposure
from watermamba_tools.enhance.survey.sketch import Sketch
from watermamba_tools.media import MediaError
from watermamba_tools.media.overlap import in_order, workers
from watermamba_tools.media.photos import Photos, picture_mask
from watermamba_tools.media.photos.photo import Photo
from watermamba_tools.media.photos.reading import read_photo
from watermamba_tools.media.sorting import in_number_order

MOST_CAMERAS = 8
LOOK_SAMPLE = 24

Camera = tuple[int, ...]
"""The shape of its photos."""


class Survey:
    def __init__(self, photos: Photos, settings: Settings) -> None:
        self._photos, self._settings, self._usual_bits = photos, settings, _usual_bits(photos)
        self._places: dict[Path, tuple[Route, int]] = {}
        self._looks: dict[Camera, np.ndarray] = {}
        self._borders: dict[Camera, np.ndarray] = {}

    def learn(self, enhancer: Enhancer, advance: Callable[[int], None]) -> None:
        """Reads every photo once, and calls `advance(1)` for each."""
        cameras: defaultdict[Camera, list[Path]] = defaultdict(list)
        for _, files in groupby(in_number_order(self._photos.files), lambda file: file.parent):
            routes: defaultdict[Camera, Route] = defaultdict(Route)
            with in_order(self._sketch, files, workers(self._settings.threads)) as sketches:
                for file, camera, sketch in sketches:
                    advance(1)
                    if sketch is not None:
                        self._places[file] = routes[camera], routes[camera].add(sketch)
                        cameras[camera].append(file)
                    if len(cameras) > MOST_CAMERAS:
                        raise MediaError(
                            f"the photos in {self._photos.path} have more than {MOST_CAMERAS} sizes, "
                            "so they are no camera's survey: leave out --survey"
                        )
            for route in routes.values():
                route.finish()
        for camera, found in cameras.items():
            sample = found[:: -(-len(found) // LOOK_SAMPLE)]
            small = [(*self._read(file).shrunk(), self._lighting(file)) for file in sample]
            self._looks[camera] = look.fit_look(enhancer, small)
            # A dark rock in one photo's corner can pass for a border, but not in most of them.
            self._borders[camera] = np.mean([picture for _, picture, _ in small], 0) < 0.5

    def enhance(self, file: Path, photo: Photo) -> Photo:
        """The photo that was read from that file, in the survey's look. Threads may call this at once."""
        exposure = self._exposure(photo)
        if file not in self._places or not self._settings.strength:
            return photo
        paint = partial(
            look.paint,
            lighting=self._lighting(file),
            look=self._looks[exposure.camera],
            denoise=self._settings.denoise,
        )
        return exposure.painted(paint, self._borders[exposure.camera], self._settings.strength)

    def _read(self, file: Path) -> Exposure:
        return self._exposure(read_photo(file, self._photos.bit_depth))

    def _exposure(self, photo: Photo) -> Exposure:
        return Exposure(photo, picture_mask(photo, self._settings), self._usual_bits)

    def _sketch(self, file: Path) -> tuple[Path, Camera, Sketch | None]:
        try:
            exposure = self._read(file)
        except (MediaError, FrameError):  # The second pass names it.
            return file, (), None
        sketch = Sketch(*exposure.shrunk())
        if not len(sketch):
            self._photos.remark(file, "left unchanged, since it holds too little picture")
            return file, (), None
        return file, exposure.camera, sketch

    def _lighting(self, file: Path) -> np.ndarray:
        route, number = self._places[file]
        return route.lighting(number)


def _usual_bits(photos: Photos) -> int:
    """The depth of the first photo that can be read."""
    for file in photos.files:
        with suppress(MediaError):
            return read_photo(file, photos.bit_depth).bits
    return 8
