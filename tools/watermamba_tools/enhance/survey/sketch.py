"""What a survey keeps of each photo while it learns, and where two photos show the same seabed."""

from dataclasses import dataclass

import cv2
import numpy as np

from watermamba.frames import Floats

SIDE = 384
"""The longest side at which photos are compared."""
CELL = 8
"""The side, in pixels at that size, of the cells that a photo is summed up in."""
MOST_CELLS = 200
FEWEST_MATCHES = 10
"""So few are enough, since the textures must then agree as well."""
LEAST_AGREEMENT = 0.5
"""The correlation that a cell's texture must have in two photos. A fish in one of them has less."""
LEAST_CONTRAST = 1e-4


@dataclass(frozen=True)
class Cells:
    """Small patches of one photo, a row to each."""

    places: np.ndarray
    """(x, y), from -1 at one edge of the photo to 1 at the other."""
    colour: np.ndarray
    contrast: np.ndarray
    """The deviation of each channel's detail, which is never quite 0."""


def centres(count: int) -> np.ndarray:
    """The places of that many pixels across a photo."""
    return (2 * np.arange(count) + 1) / count - 1


class Sketch:
    def __init__(self, image: Floats, picture: np.ndarray) -> None:
        """`image` is a small (H, W, C) copy of a photo, and `picture` is true where it shows the seabed."""
        self._size = image.shape[1::-1]
        if not picture.all():  # What is hidden must not blur into the rest.
            shown = picture[..., None].astype(np.float32)
            image = np.where(shown, image, _blur(image * shown, CELL / 2) / (_blur(shown, CELL / 2) + 1e-6))
        colour = _blur(image, CELL / 3)
        contrast = _deviation(colour - _blur(image, CELL / 2))  # Finer detail would be mostly noise.
        self._maps = [plane[::2, ::2].copy() for plane in (colour, contrast)]
        # With the light divided out, corners are found as readily in the dark as under the lamp.
        detail = (_blur(image, 1) - colour).mean(2)
        self._texture = (128 + 40 * detail / _deviation(detail)).clip(0, 255).astype(np.uint8)
        # A blur is one-sided near the picture's edge.
        reach = np.ones((CELL + 1, CELL + 1), np.uint8)
        self._usable = cv2.erode(255 * picture.astype(np.uint8), reach, borderValue=(0,))
        rows, columns = np.nonzero(self._usable[CELL // 2 :: CELL, CELL // 2 :: CELL])
        self._grid = np.column_stack([columns, rows]) * CELL + CELL // 2
        orb = cv2.ORB.create(1000, nlevels=2, edgeThreshold=16)
        keypoints, self._descriptors = orb.detectAndCompute(self._texture, self._usable)
        self._points = np.array([keypoint.pt for keypoint in keypoints])

    def __len__(self) -> int:
        """How many of its cells are picture."""
        return len(self._grid)

    def cells(self) -> Cells:
        return self._cells_at(_some(self._grid))

    def shared_with(self, other: "Sketch") -> tuple[Cells, Cells] | None:
        """The same patches of seabed in this photo and in the other, or None if they do not overlap."""
        if (motion := self._motion_to(other)) is None:
            return None
        texture, usable = (
            cv2.warpPerspective(plane, motion, self._size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
            for plane in (other._texture, other._usable)
        )
        mine, theirs = (plane - np.float32(128) for plane in (self._texture, texture))
        both, power = (cv2.blur(plane, (3 * CELL,) * 2) for plane in (2 * mine * theirs, mine**2 + theirs**2))
        agree = (both > LEAST_AGREEMENT * power) & (usable == 255)
        here = _some(self._grid[agree[self._grid[:, 1], self._grid[:, 0]]])
        if len(here) < FEWEST_MATCHES:
            return None
        return self._cells_at(here), other._cells_at(cv2.perspectiveTransform(here[None], motion)[0])

    def _motion_to(self, other: "Sketch") -> np.ndarray | None:
        if min(len(self._points), len(other._points)) < FEWEST_MATCHES:
            return None
        nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(self._descriptors, other._descriptors, k=2)
        matches = [best for best, second in nearest if best.distance < 0.8 * second.distance]
        if len(matches) < FEWEST_MATCHES:
            return None
        mine = self._points[[match.queryIdx for match in matches]]
        theirs = other._points[[match.trainIdx for match in matches]]
        motion, inliers = cv2.findHomography(mine, theirs, cv2.USAC_FAST, 3.0)
        return motion if motion is not None and np.count_nonzero(inliers) >= FEWEST_MATCHES else None

    def _cells_at(self, points: Floats) -> Cells:
        xs, ys = points.T[:, None] / 2
        colour, contrast = (
            cv2.remap(plane, xs, ys, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE).reshape(len(points), -1)
            for plane in self._maps
        )
        return Cells((2 * points + 1) / self._size - 1, colour, contrast)


def _some(points: np.ndarray) -> Floats:
    """At most MOST_CELLS of them. The choice is scattered, and the same in every run."""
    return points[np.random.default_rng(0).permutation(len(points))[:MOST_CELLS]].astype(np.float32)


def _deviation(detail: Floats) -> Floats:
    return np.sqrt(_blur(detail**2, CELL / 2)) + np.float32(LEAST_CONTRAST)


def _blur(image: Floats, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)
