"""Sees the seabed through water, which absorbs red first and adds a veil that grows with distance.

The camera swims from clear water into murk, where it also has to raise its gain, and so its noise.
"""

from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from watermamba.frames import Frame
from watermamba_tools.live.simulated import life, seabed
from watermamba_tools.live.simulated.seabed import Field
from watermamba_tools.media.recording import Recording, Shot

WIDTH, HEIGHT, RATE = 960, 540, 30
FOCAL, HORIZON = 760.0, 85.0  # Pixels.
ALTITUDE, SPEED, DEPTH = 1.35, 0.3, 3.0
ATTENUATION = np.array([0.17, 0.13, 0.36], np.float32)  # A metre, in blue, green and red.
BACKSCATTER = 0.21  # A metre.
STEPS = np.geomspace(1.2, 24, 640, dtype=np.float32)  # The distances at which a ray looks for the seabed.
OPEN_WATER = 60.0
INTO_MURK = (1.5, 4.5)  # The seconds between which the water changes.


class Conditions(NamedTuple):
    silt: float  # The further scattering a metre, which is the same in every colour.
    veil: Field  # The colour of open water.
    noise: float  # The deviation of the sensor's noise, in levels.


CLEAR = Conditions(0.0, np.array([0.30, 0.33, 0.035], np.float32), 1.2)
MURKY = Conditions(0.5, np.array([0.15, 0.24, 0.085], np.float32), 3.0)


def water_at(time: float) -> Conditions:
    share = float(np.interp(time, INTO_MURK, (0, 1))) ** 2  # The first silt changes the picture most.

    def mix(clear: Any, murky: Any) -> Any:
        return clear + share * (murky - clear)

    return Conditions(*map(mix, CLEAR, MURKY))


def _sample(texture: Field, x: Field, y: Field, per_metre: float) -> Field:
    return cv2.remap(texture, x * per_metre, y * per_metre, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


class SimulatedCamera(Recording):
    count = 7 * RATE
    stills = (RATE, count - RATE // 2)
    """The numbers of a frame in clear water and of one in murk."""

    def __init__(self) -> None:
        super().__init__(Path("simulated camera"))
        random = np.random.default_rng(3)
        self._seabed = seabed.build(random)
        self._sprites = list(life.populate(random, self._seabed))
        self._waves = seabed.noise(random, 512, 16, 0.4)
        self._specks = random.uniform((-2, 0, 0), (2, 4, 2), (260, 3))
        self._right = (np.arange(WIDTH, dtype=np.float32) - WIDTH / 2) / FOCAL
        self._down = (np.arange(HEIGHT, dtype=np.float32)[:, None] - HORIZON) / FOCAL

    def shots(self) -> Generator[Shot, None, None]:
        for number in range(self.count):
            yield Shot("simulated", str(number), number / RATE, self.frame(number / RATE))

    def frame(self, time: float) -> Frame:
        eye = (0.15 * float(np.sin(0.5 * time)), SPEED * time, ALTITUDE + 0.03 * float(np.sin(1.1 * time)))
        distance = self._distance(eye)
        x, y = eye[0] + distance * self._right, eye[1] + distance
        shade = self._caustics(x, y, time) * self._pores(x, y, eye[2] - distance * self._down, distance)
        colour = _sample(self._seabed.colour, x, y, seabed.PER_METRE) * shade[..., None]
        for sprite in sorted(self._sprites, key=lambda sprite: -sprite.foot[1]):
            _draw(sprite, eye, time, colour, distance)
        water = water_at(time)
        return self._record(self._through_water(water, colour, distance, eye[2], time), water, eye, time)

    def _distance(self, eye: tuple[float, float, float]) -> Field:
        """How far ahead each pixel's ray meets the seabed. A column's rays share one cut through it."""
        x = eye[0] + self._right[:, None] * STEPS
        heights = _sample(self._seabed.height, x, np.tile(eye[1] + STEPS, (WIDTH, 1)), seabed.PER_METRE)
        skylines = np.maximum.accumulate((heights - eye[2]) / STEPS, axis=1)
        columns = [np.interp(-self._down[:, 0], skyline, STEPS, right=OPEN_WATER) for skyline in skylines]
        return np.stack(columns, axis=1, dtype=np.float32)

    def _caustics(self, x: Field, y: Field, time: float) -> Field:
        """Bright threads, where two drifting wave patterns cancel."""
        waves = _sample(self._waves, x + 0.2 * time, y, 55) + _sample(self._waves, y - 0.15 * time, x, 42)
        return 0.9 + 0.5 / (1 + 9 * waves**2)

    def _pores(self, x: Field, y: Field, up: Field, distance: Field) -> Field:
        """Fine texture that follows height too, as the map's own is smeared down a steep face."""
        pores = _sample(self._waves, x, y + 1.4 * up, 1500) + 0.7 * _sample(self._waves, y + up, x, 620)
        amount = (0.03 + 0.3 * _sample(self._seabed.rock, x, y, seabed.PER_METRE)) / (1 + (distance / 4) ** 4)
        return 1 + amount * np.tanh(pores)

    def _through_water(
        self, water: Conditions, colour: Field, distance: Field, altitude: float, time: float
    ) -> Field:
        path = distance * np.sqrt(1 + self._right**2 + self._down**2)
        overhead = DEPTH - (altitude - distance * self._down).clip(0, 1.5)  # Sunlight is absorbed too.
        direct = colour * cv2.merge(
            [np.exp(-loss * (path + overhead) - water.silt * path) for loss in ATTENUATION]
        )
        haze = 1 - np.exp(-(BACKSCATTER + water.silt) * path)
        direct = cv2.blendLinear(direct, cv2.GaussianBlur(direct, (0, 0), 1.2), 1 - haze**2, haze**2)
        angle = (self._right + 0.55) / (self._down + 0.75)  # From the sun, which is out of sight.
        shafts = _sample(self._waves, angle, np.full_like(angle, 0.05 * time), 170)
        glow = (1.1 - 0.9 * self._down - 0.25 * self._right) * (1 + 0.05 * shafts * haze**2)
        return 1.9 * direct + (haze * glow)[..., None] * water.veil

    def _record(self, light: Field, water: Conditions, eye: tuple[float, float, float], time: float) -> Frame:
        """Adds drifting specks, the lens's darker corners and the sensor's noise."""
        specks = np.zeros((HEIGHT, WIDTH), np.uint8)
        for across, along, up in self._specks:
            ahead = 0.4 + (along - eye[1]) % 4
            centre = _project(across - eye[0], ahead, up - eye[2] - 0.02 * time)
            point, radius = (round(16 * centre[0]), round(16 * centre[1])), round(20 / ahead)
            cv2.circle(specks, point, radius, 22 / (1 + ahead), -1, cv2.LINE_AA, shift=4)
        corners = 1 - 0.35 * (self._right**2 + (self._down - 0.24) ** 2)
        levels = cv2.pow(np.maximum(light * corners[..., None], 0), 1 / 2.2) * 255 + specks[..., None]
        grain = np.random.default_rng(round(1000 * time)).standard_normal(levels.shape, np.float32)
        return (levels + water.noise * grain).round().clip(0, 255).astype(np.uint8)


def _project(across: float, ahead: float, up: float) -> tuple[float, float]:
    return WIDTH / 2 + FOCAL * across / ahead, HORIZON - FOCAL * up / ahead


def _draw(
    sprite: life.Sprite, eye: tuple[float, float, float], time: float, colour: Field, distance: Field
) -> None:
    """Paints the sprite, swaying, wherever nothing is nearer."""
    across, ahead, up = np.subtract(sprite.foot, eye)
    if not STEPS[0] < ahead < 14:
        return
    x, y = _project(across + sprite.speed * time, ahead, up)
    size = FOCAL * sprite.size / ahead
    left, right = np.clip([x - 0.6 * size, x + 0.6 * size + 1], 0, WIDTH).astype(int)
    top, bottom = np.clip([y - size, y + 1], 0, HEIGHT).astype(int)
    if left == right or top == bottom:
        return
    picture = sprite.picture
    while len(picture) > 2 * size:
        picture = cv2.pyrDown(picture)
    scale, sway = size / len(picture), 0.07 * np.sin(1.4 * time + 9 * sprite.foot[0])
    warp = np.array([[scale, sway * scale, x - left - size * (0.5 + sway)], [0, scale, y - top - size]])
    behind, depths = colour[top:bottom, left:right], distance[top:bottom, left:right]
    patch = cv2.warpAffine(picture, warp, (right - left, bottom - top)) * (depths > ahead - 0.1)[..., None]
    alpha = patch[..., 3]
    # Blending the water's transparency, not the distance, leaves no pale rim against open water.
    near, far = np.exp(-BACKSCATTER * ahead) * alpha, np.exp(-BACKSCATTER * depths) * (1 - alpha)
    behind[:] = (patch[..., :3] * np.exp(-BACKSCATTER * ahead) + behind * far[..., None]) / (near + far)[
        ..., None
    ]
    depths[:] = -np.log(near + far) / BACKSCATTER
