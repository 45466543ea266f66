"""Each kind of fault that a dive can show, on synthetic scenes, with the default weights and settings."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from watermamba import Enhancer, weights
from watermamba.config import Config
from watermamba.errors import FrameError
from watermamba.frames import as_pixels
from watermamba.net.network import WaterMamba
from watermamba.picture import denoising
from watermamba.picture.mask import find_picture, read_mask
from watermamba.picture.view import View

HEIGHT, WIDTH = 240, 320
Y, X = np.mgrid[:HEIGHT, :WIDTH]
GREEN, BLUE = np.array([100, 135, 75]), np.array([165, 125, 18])


@pytest.fixture(scope="module")
def enhancer():
    return Enhancer(threads=1)


def rocks(width=WIDTH, height=HEIGHT, seed=0):
    """A grey, clear scene with detail of many sizes, as (H, W, 3) levels."""
    normal = np.random.default_rng(seed).standard_normal
    layers = (normal((height // n, width // n)) for n in (30, 10, 4))
    relief = sum(cv2.resize(layer, (width, height), interpolation=cv2.INTER_CUBIC) for layer in layers)
    return (125 + 28 * relief).clip(5, 240)[..., None].repeat(3, 2)


def through(scene, clarity, veil=GREEN):
    """The scene in water, under light that falls off with depth."""
    return (scene * clarity + veil * (1 - clarity)) * np.linspace(1.08, 0.92, len(scene))[:, None, None]


def film(scene, noise=2.0, seed=0):
    noisy = scene + noise * np.random.default_rng(seed).standard_normal(scene.shape, np.float32)
    return noisy.round().clip(0, 255).astype(np.uint8)


def play(stream, scenes, noise=2.0):
    return [stream(film(scene, noise, number), number / 30) for number, scene in enumerate(scenes)]


def grey(frame):
    return np.float32(frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))


def detail(frame, fine=1.5, coarse=12):
    return cv2.GaussianBlur(grey(frame), (0, 0), fine) - cv2.GaussianBlur(grey(frame), (0, 0), coarse)


def clahe(frame):
    lab = cv2.cvtColor(frame, cv2.COLOR_BGR2Lab)
    lab[..., 0] = cv2.createCLAHE(4, (8, 8)).apply(lab[..., 0])
    return cv2.cvtColor(lab, cv2.COLOR_Lab2BGR)


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


WATER, MURK = (through(rocks(), clarity) for clarity in (0, 0.06))
FAINT_THINGS = {
    "net": (X % 12 < 2) | (Y % 12 < 2),
    "pipe": abs(Y - 60 - X / 3) < 5,
    "fish": disc(200, 150, 4),
}


@pytest.mark.parametrize("name", FAINT_THINGS)
@pytest.mark.parametrize("channels", [slice(None), 1], ids=["colour", "grey"])
def test_a_faint_thing_in_open_water_becomes_clearer(enhancer, name, channels):
    on = FAINT_THINGS[name]
    beside = (cv2.dilate(np.uint8(on), np.ones((15, 15))) > 0) & ~on
    result = grey(enhancer(film(WATER + 7 * on[..., None])[..., channels]))
    assert result[on].mean() - result[beside].mean() > 3 * 7


def test_a_faint_marker_is_found_more_often_than_after_clahe(enhancer):
    codes = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    scene, detector = rocks(), cv2.aruco.ArucoDetector(codes)
    scene[80:170, 120:210] = np.pad(cv2.aruco.generateImageMarker(codes, 7, 60), 15, constant_values=255)[
        ..., None
    ]
    frames = [
        film(through(scene, clarity), 2.5, seed) for seed, clarity in enumerate(np.geomspace(0.012, 0.05, 10))
    ]

    def found(method):
        ids = (detector.detectMarkers(method(frame))[1] for frame in frames)
        return sum(each is not None and 7 in each for each in ids)

    assert found(enhancer) > found(clahe) + 1


@pytest.mark.parametrize("head", ["grid", "local"])
def test_no_model_magnifies_noise_or_banding(tmp_path, head):
    """An untrained grid head stretches featureless water tenfold."""
    weights.save(WaterMamba(Config(head, 64, 8, (8,), state=2)), tmp_path / "stretch.safetensors", {})
    stretch, noisy = Enhancer(tmp_path / "stretch.safetensors", "torch"), film(WATER)
    assert (
        np.diff(np.float32(stretch(noisy, denoise=0)), axis=1).std()
        < 2 * np.diff(np.float32(noisy), axis=1).std()
    )
    banded = cv2.imdecode(cv2.imencode(".jpg", film(WATER, 0.3), [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 1)
    assert detail(stretch(banded), 0.5, 6)[20:-20].std() < 2.5


def test_noise_that_a_codec_has_smeared_is_not_taken_for_a_scene(enhancer):
    smeared = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((360, 480)), (0, 0), 1)
    frame = film(GREEN + 5 * smeared[..., None], 0.3)
    assert detail(enhancer(frame), 0.3).std() < detail(clahe(frame), 0.3).std()


@given(deviation=st.floats(1, 8), size=st.tuples(st.integers(100, 300), st.integers(100, 300)))
def test_noise_is_measured(deviation, size):
    noise = View(as_pixels(film(np.full(size, 100.0), deviation)), None).noise
    assert [noise.fine * 255, noise.grain * 255] == pytest.approx([deviation] * 2, rel=0.2)


def test_a_stream_shows_more_than_a_photo_and_a_photo_more_than_without_denoise(enhancer):
    def likeness(frame):
        return np.corrcoef(detail(frame, 0.3, 4).ravel(), detail(film(rocks(), 0), 0.3, 4).ravel())[0, 1]

    plain, photo = (likeness(enhancer(film(MURK), denoise=amount)) for amount in (0, 1))
    assert plain + 0.05 < photo < likeness(play(enhancer.stream(), [MURK] * 10)[-1]) - 0.05


def test_a_clean_picture_costs_no_noise_reduction(enhancer, monkeypatch):
    monkeypatch.setattr(denoising, "reduce", None)
    play(enhancer.stream(), [through(rocks(), 0.7)] * 2, noise=0.7)
    with pytest.raises(TypeError):
        enhancer(film(MURK))


@pytest.mark.parametrize("speed", [(0.3, 0), (1.6, -0.7), (7.25, 2.4)])
def test_noise_reduction_does_not_move_corners(enhancer, speed):
    """Corners are tracked from the noiseless last frame into its enhanced version."""
    wide, shifts = np.float32(rocks(440, 320)), np.arange(12)[:, None] * speed + 20
    views = [
        cv2.warpAffine(wide, np.float32([[1, 0, -x], [0, 1, -y]]), (WIDTH, HEIGHT), flags=2)
        for x, y in shifts
    ]
    result = play(enhancer.stream(), [through(view, 0.12) for view in views])[-1]
    truth, ours = (
        np.uint8((128 + 25 * x / x.std()).clip(0, 255))
        for x in (detail(y, 0.7, 4) for y in (views[-1], result))
    )
    corners = cv2.goodFeaturesToTrack(truth[20:-20, 20:-20], 100, 0.05, 8) + 20
    tracked = cv2.calcOpticalFlowPyrLK(truth, ours, corners, None)[0]
    assert np.linalg.norm(tracked - corners, axis=2).mean() < 0.1


@pytest.mark.parametrize("scene", [WATER, MURK], ids=["water", "murk"])
def test_a_small_fast_fish_is_kept_and_leaves_no_ghost(enhancer, scene):
    path = 40 + 12 * np.arange(14)
    swimming = [scene + 10 * disc(x, 170, 5)[..., None] for x in path]
    trace = grey(play(enhancer.stream(), swimming)[-1]) - grey(play(enhancer.stream(), [scene] * 14)[-1])
    *behind, fish = cv2.blur(trace, (5, 5))[170, path] - np.median(trace)
    assert fish > 30
    assert max(behind) < 0.12 * fish


def test_marine_snow_is_lifted_less_than_the_scene(enhancer):
    flakes = (
        cv2.dilate(np.uint8(np.random.default_rng(1).random((HEIGHT, WIDTH)) < 0.002), np.ones((2, 2))) > 0
    )
    frame = film(MURK + 40 * flakes[..., None], 1)
    result, far = enhancer(frame), cv2.dilate(np.uint8(flakes), np.ones((11, 11))) == 0
    snow = (grey(result)[flakes].mean() - grey(result)[far].mean()) / 40
    assert max(snow, 3) < detail(result)[far].std() / detail(frame)[far].std()
    lit = film(np.where((Y > 160)[..., None], MURK, 12) + 25 * flakes[..., None], 1)
    result, above = grey(enhancer(lit)), Y < 110
    assert result[flakes & above].mean() - result[far & above].mean() < 2.5 * 25


TEXT = cv2.putText(np.zeros((HEIGHT, WIDTH), np.uint8), "DEPTH 12.4 m", (10, 30), 0, 0.7, 255, 2) > 127
COVERS = {
    "bars": (abs(Y - 119.5) > 104, 0),
    "video black": (abs(X - 159.5) > 140, 16),
    "thin": (X < 3, 0),
    "port": (~disc(160, 120, 175), 5),
    "text": (TEXT, 255),
    "video white text": (TEXT, 235),
    "yellow text": (TEXT, (0, 255, 255)),
    "lamp": (disc(270, 40, 16), 255),
}


@pytest.mark.parametrize("name", COVERS)
def test_what_is_not_picture_steers_nothing_and_stays_legible(enhancer, name):
    (covered, colour), frame = COVERS[name], film(through(rocks(), 0.2), 1)
    overlaid = np.where(covered[..., None], np.uint8(colour), frame)
    plain, result = enhancer(frame), enhancer(overlaid)
    zone = cv2.dilate(np.uint8(covered), np.ones((9, 9))) > 0
    assert cv2.PSNR(plain[~zone], result[~zone]) > 32
    assert np.abs(np.float32(result) - plain)[zone & ~covered].mean() < 12  # No rim.
    assert np.abs(grey(result) - grey(overlaid))[covered].mean() < (1 if np.max(colour) < 50 else 30)
    found = find_picture(overlaid)
    assert found[covered].mean() < 0.02 and found[~zone].mean() > 0.97


def test_a_wide_border_leaves_no_rim_on_a_slope_of_the_light(enhancer):
    frame = film(GREEN * np.linspace(1.5, 1.1, HEIGHT)[:, None, None] * np.ones((WIDTH, 1)), 0.7)
    frame[:52] = frame[-52:] = 0
    rows = grey(enhancer(frame))[56:-56].mean(1)
    assert np.abs(rows - np.linspace(*rows[[0, -1]], len(rows))).max() < 15


def marker():
    squares = np.random.default_rng(0).integers(0, 2, (8, 8)).repeat(15, 0).repeat(15, 1)
    scene = rocks()
    scene[:120, :120] = 8 + 225 * squares[..., None]
    return scene * (1, 1, 0.85)


PICTURES = {
    "dark surround": rocks() * np.exp(-((X - 160) ** 2 + (Y - 130) ** 2) / 80**2)[..., None],
    "white wall": 60 + 300 * np.exp(-((X - 160) ** 2 + (Y - 120) ** 2) / 130**2)[..., None] + rocks() / 10,
    "marker": marker(),
}


@pytest.mark.parametrize("name", PICTURES)
def test_dark_and_bright_parts_of_a_scene_are_picture(name):
    assert find_picture(film(PICTURES[name], 1)).all()


def test_a_burnt_out_wall_has_no_rim(enhancer):
    result = grey(enhancer(film(PICTURES["white wall"], 1)))
    assert np.abs(np.diff(cv2.blur(result, (3, 9))[120])).max() < 25


@pytest.mark.parametrize("by", ["mask", "alpha"])
def test_masked_pixels_pass_through_and_steer_nothing(enhancer, by):
    gripper, results = disc(160, 230, 70), []
    for level in (0, 255):
        frame = np.where(gripper[..., None], np.uint8(level), film(MURK))
        if by == "mask":
            results.append(enhancer(frame, mask=~gripper))
        else:
            results.append(enhancer(np.dstack([frame, np.uint8(~gripper) * 255]))[..., :3])
        assert (results[-1][gripper] == level).all()
    assert np.array_equal(results[0][~gripper], results[1][~gripper])
    assert detail(results[0])[:120].std() > 3 * detail(film(MURK))[:120].std()


def test_a_mask_may_have_another_size_but_not_another_shape(enhancer):
    frame, mask = film(MURK), np.ones((3, 4), np.uint8)
    mask[2] = 0
    assert np.array_equal(enhancer(frame, mask=mask)[160:], frame[160:])
    assert np.array_equal(enhancer(frame, mask=np.zeros_like(mask)), frame)
    with pytest.raises(FrameError, match="proportions"):
        enhancer(frame, mask=np.ones((320, 240)))


@pytest.mark.parametrize(("name", "white"), [("a.png", 255), ("b.png", 1), ("c.jpg", 255), ("d.png", 65535)])
def test_a_mask_file_as_editors_save_it(tmp_path, name, white):
    picture = ~disc(160, 230, 70)
    cv2.imwrite(str(tmp_path / name), picture.astype(np.min_scalar_type(white)) * white)
    assert np.array_equal(read_mask(tmp_path / name), picture)
    cv2.imwrite(
        str(tmp_path / "clear.png"), np.uint8(np.dstack([np.full_like(picture, 1)] * 3 + [picture])) * 255
    )
    assert np.array_equal(read_mask(tmp_path / "clear.png"), picture)
    with pytest.raises(FrameError, match="absent"):
        read_mask(tmp_path / "absent.png")


def test_highlights_and_shadows_keep_their_detail(enhancer):
    scene = through(rocks(), 0.15)
    for x, level in ((80, 190), (240, 15)):
        scene = np.where(disc(x, 120, 14)[..., None], level + rocks() / 8, scene)
    frame = film(scene, 0.5)
    result = enhancer(frame)
    for x in (80, 240):
        before, after = (grey(image)[disc(x, 120, 10)] for image in (frame, result))
        assert 0 < after.min() < after.max() < 250 and np.corrcoef(before, after)[0, 1] > 0.8


def test_a_vivid_subject_keeps_its_detail_and_its_colour(enhancer):
    ball, scene = disc(160, 120, 40), through(rocks(), 0.3)
    scene[ball] = ((30, 185, 195) + (rocks(seed=3) - 125) / 6)[ball]
    frame = film(scene, 0.5)
    result, inside = enhancer(frame), disc(160, 120, 28)
    assert detail(result, 0.7, 3)[inside].std() > 0.7 * detail(frame, 0.7, 3)[inside].std()
    assert cv2.cvtColor(result, cv2.COLOR_BGR2HSV)[inside, 1].mean() > 120


def test_a_lone_bright_subject_does_not_tint_the_water_round_it(enhancer):
    result = np.float32(enhancer(film(np.where(disc(160, 120, 18)[..., None], (200, 200, 170), BLUE), 1)))
    beside, away = (
        result[disc(160, 120, far) & ~disc(160, 120, near)] for near, far in ((22, 40), (90, 118))
    )
    blue, green, red = beside.mean(0) - away.mean(0)
    assert red < 8 and abs(blue - green) < 8 and green > -30  # The water there is darker, but not brown.


def test_grey_water_gains_little_cast_from_a_coloured_subject(enhancer):
    scene = through(rocks(), 0.2, np.array([120, 120, 120]))
    scene[disc(160, 120, 20)] = (90, 170, 180)
    assert np.ptp(enhancer(film(scene, 1)).mean((0, 1))) < 20


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.98, 0.7)])
def test_a_near_grey_subject_in_blue_water_does_not_turn_red(enhancer, tint):
    subject = disc(160, 120, 55)
    frame = film(
        np.where(subject[..., None], (40 + rocks() / 3) * tint, through(rocks() * (1, 1, 0.1), 0.15, BLUE))
    )
    _, green, red = enhancer(frame)[subject].mean(0)
    assert red - green < 20


@pytest.mark.parametrize("veil", [GREEN, BLUE], ids=["green", "blue"])
def test_buoys_keep_their_hues(enhancer, veil):
    scene, buoys = through(rocks(), 0.15, veil), {80: (30, 40, 220), 160: (30, 210, 220), 240: (50, 190, 40)}
    for x, paint in buoys.items():
        scene[disc(x, 130, 12)] = 0.65 * np.array(paint) + 0.35 * veil
    result = cv2.cvtColor(enhancer(film(scene)), cv2.COLOR_BGR2HSV)
    for x, paint in buoys.items():
        hue, saturation, _ = np.int32(result[130, x])
        painted = int(cv2.cvtColor(np.uint8([[paint]]), cv2.COLOR_BGR2HSV)[0, 0, 0])
        assert abs((hue - painted + 90) % 180 - 90) * 2 <= 35 and saturation > 70


def test_a_stream_follows_the_light_down_and_hides_a_step_of_exposure(enhancer):
    small = cv2.resize(MURK, (128, 96))
    fade = [small * gain for gain in np.linspace(1, 0.7, 150)]
    last = play(enhancer.stream(), fade)[-1]
    assert abs(last.mean() - enhancer(film(fade[-1], seed=149)).mean()) <= 5
    levels = [frame.mean() for frame in play(enhancer.stream(), [small] * 10 + [small * 0.9] * 15)]
    assert np.ptp(levels[5:]) <= 0.1 * small.mean()


def test_the_water_does_not_pump_as_a_subject_comes_close(enhancer):
    water, skin = through(rocks() * (1, 1, 0.1), 0.1, BLUE), 30 + rocks(seed=1) / 3
    scenes = [np.where(disc(200, 100, radius)[..., None], skin, water) for radius in np.linspace(0, 70, 40)]
    colours = np.array([np.median(frame, (0, 1)) for frame in play(enhancer.stream(), scenes)])
    assert np.abs(colours[30:] - colours[:-30]).max() <= 30


def test_a_stereo_pair_gains_as_much_in_murk_and_agrees_at_any_disparity(enhancer):
    far, near = through(rocks(WIDTH + 10), 0.06), through(rocks(seed=2), 0.12)[80:160, :60]
    left, right = far[:, :WIDTH].copy(), far[:, 10:].copy()
    left[80:160, 150:210], right[80:160, 105:165] = near, near
    left, right = film(left, 0), film(right, 0)
    results = np.float32(enhancer.stream().stereo(left, right, 0))
    assert np.abs(results[0, :78, 11:-1] - results[1, :78, 1:-11]).max() <= 3
    assert np.abs(results[0, 82:158, 152:208] - results[1, 82:158, 107:163]).max() <= 3
    assert detail(results[0]).std() > 0.9 * detail(enhancer(left)).std()


def test_of_a_mono_and_a_colour_eye_the_colour_one_leads(enhancer):
    frame = film(through(rocks(), 0.4, BLUE), 0)
    expected = enhancer.stream().stereo(frame, frame, 0)[1]
    assert np.abs(np.float32(enhancer.stream().stereo(frame[..., 1], frame, 0)[1]) - expected).mean() < 0.5
