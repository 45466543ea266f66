"""Flicker, noise gain and lag, as docs/model.md defines them. Scenes are 320 x 180 BGR, in levels.

`python -m watermamba_train.harm MODEL [PHOTO ...]` prints them for synthetic scenes and for those photos.
"""

import sys
from collections.abc import Sequence

import cv2
import numpy as np

from watermamba import Enhancer, Stream
from watermamba.frames import Frame

HEIGHT, WIDTH, RATE = 180, 320, 30
WATERS = {"blue": (170, 110, 20), "green": (90, 140, 40), "grey": (120, 120, 120), "black": (8, 6, 4)}


def water(colour: Sequence[float], slope: float = 0.15) -> np.ndarray:
    """Featureless, and a little darker with depth."""
    return np.linspace(1 + slope, 1 - slope, HEIGHT)[:, None, None] * np.ones((WIDTH, 1)) * colour


def seabed(colour: Sequence[float], clarity: float = 0.5, seed: int = 0) -> np.ndarray:
    """Rocks of many sizes and colours, seen through that water."""
    normal = np.random.default_rng(seed).standard_normal
    layers = [normal((rows, 2 * rows, 1)) + 0.4 * normal((rows, 2 * rows, 3)) for rows in (4, 12, 40)]
    rocks = 1 + 0.3 * np.sum([cv2.resize(layer, (WIDTH, HEIGHT)) for layer in layers], axis=0)
    return water(colour) * (1 - clarity) + clarity * rocks * colour


def film(scene: np.ndarray, random: np.random.Generator, specks: bool = False) -> Frame:
    """One frame: noise of 2 levels, and up to three bright specks in the top third."""
    noisy = scene + 2 * random.standard_normal(scene.shape, np.float32)
    frame = noisy.round().clip(0, 255).astype(np.uint8)
    for _ in range(random.integers(4) if specks else 0):
        centre = int(random.integers(WIDTH)), int(random.integers(HEIGHT // 3))
        cv2.circle(frame, centre, int(random.integers(3, 12)), (255, 255, 255), -1)
    return frame


def flicker(stream: Stream, scene: np.ndarray, frames: int = 60, seed: int = 0) -> float:
    """The mean change from frame to frame of the bottom half's mean colour, from the very first frame."""
    random = np.random.default_rng(seed)
    outputs = (stream(film(scene, random, specks=True), number / RATE) for number in range(frames))
    colours = [cv2.mean(output[HEIGHT // 2 :])[:3] for output in outputs]
    return float(np.abs(np.diff(colours, axis=0)).mean())


def noise_gain(enhancer: Enhancer, scene: np.ndarray) -> float:
    """The deviation of neighbouring pixels' differences, output over input."""
    frame = film(scene, np.random.default_rng(0))
    before, after = (np.diff(image.astype(float), axis=1).std() for image in (frame, enhancer(frame)))
    return float(after / before)


def lag(enhancer: Enhancer, before: np.ndarray, after: np.ndarray, fade: int = 1) -> float:
    """Mean levels between a stream and its frame enhanced alone, a second after a change of `fade` frames."""
    random, stream = np.random.default_rng(0), enhancer.stream(denoise=0)
    shares = np.concatenate([np.zeros(3), np.arange(1, fade) / fade, np.ones(RATE + 1)])
    for number, share in enumerate(shares):
        frame = film(before + share * (after - before), random)
        output = stream(frame, number / RATE)
    return float(cv2.absdiff(output, enhancer(frame, denoise=0)).mean())


def main(model: str = "fast", *photos: str) -> None:
    enhancer = Enhancer(model)
    waters = [water(colour) for colour in WATERS.values()]
    scenes = waters + [seabed(colour, clarity) for colour in WATERS.values() for clarity in (0.15, 0.6)]
    for photo in photos:
        if (image := cv2.imread(photo)) is None:
            sys.exit(f"{photo} cannot be read as an image")
        scenes.append(cv2.resize(image, (WIDTH, HEIGHT)).astype(float))
    measures = {
        "noise gain": [noise_gain(enhancer, scene) for scene in waters],
        "flicker": [flicker(enhancer.stream(), scene, seed=seed) for seed, scene in enumerate(scenes)],
        "lag after a cut": [lag(enhancer, scenes[index - 1], scene) for index, scene in enumerate(scenes)],
        "lag after a shift": [lag(enhancer, cv2.resize(x[20:, 30:], (WIDTH, HEIGHT)), x) for x in scenes],
    }
    for name, values in measures.items():
        print(f"{name}: mean {np.mean(values):.2f}, worst {max(values):.2f}, of {len(values)} scenes")


if __name__ == "__main__":
    main(*sys.argv[1:])
