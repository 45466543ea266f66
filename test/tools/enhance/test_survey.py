"""`enhance --survey`, on tiles that are cut from one seabed and lit by a simulated lamp."""

import tracemalloc
from itertools import combinations, pairwise

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from watermamba_tools.cli import app
from watermamba_tools.enhance.survey import route
from watermamba_tools.enhance.survey.sketch import Sketch
from watermamba_tools.evaluation.features import detect, verified_matches

WIDTH, HEIGHT = 192, 144
Y, X = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
LAMP = (0.3 + 0.7 * np.exp(-((X - 0.15) ** 2 + Y**2) / 0.7))[..., None] ** (1, 1, 1.3) * (1, 1, 0.6)
PLACES = [(96 * column, 72 * row) for row in range(3) for column in range(4)[:: (-1) ** row]]


def seabed(width, height, seed=0):
    """Stones, patches and slopes of brightness, with a little colour."""
    random = np.random.default_rng(seed)

    def layer(size, channels):
        coarse = random.normal(size=(height // size + 2, width // size + 2, channels))
        return np.atleast_3d(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))

    return 130 * np.exp(0.15 * layer(4, 1) + 0.1 * layer(16, 1) + 0.12 * layer(120, 1) + 0.04 * layer(30, 3))


def tiles(places=PLACES, fade=0.0, haze=0):
    scene = seabed(*np.max(places, 0) + np.array((WIDTH, HEIGHT)))
    lights = np.linspace(1, 1 - fade, len(places))
    cut = (scene[y : y + HEIGHT, x : x + WIDTH] * light for (x, y), light in zip(places, lights, strict=True))
    return [np.uint8((tile * LAMP + haze).round().clip(0, 255)) for tile in cut]


def seams(photos, places=PLACES):
    """The mean difference in Lab where photos overlap, and that over their contrast."""
    labs = [cv2.cvtColor(np.float32(photo / 255), cv2.COLOR_BGR2Lab) for photo in photos]
    gaps = []
    for (one, here), (other, there) in combinations(zip(labs, places, strict=True), 2):
        x, y = np.subtract(there, here)
        if abs(x) < WIDTH and abs(y) < HEIGHT:
            mine = one[max(y, 0) : HEIGHT + y, max(x, 0) : WIDTH + x]
            theirs = other[max(-y, 0) : HEIGHT - y, max(-x, 0) : WIDTH - x]
            gaps.append(np.linalg.norm(mine - theirs, axis=2).mean())
    return np.mean(gaps), np.mean(gaps) / np.mean([lab[..., 0].std() for lab in labs])


def run(*words):
    return CliRunner().invoke(app, ["enhance", *map(str, words), "--survey"])


@pytest.fixture
def survey(tmp_path_factory):
    def enhance(photos, *words, change=lambda folder: None, status=0):
        folder = tmp_path_factory.mktemp("survey")
        for number, photo in enumerate(photos):
            cv2.imwrite(str(folder / f"{number}.png"), photo)
        change(folder)
        result = run(folder, folder / "out", *words)
        assert result.exit_code == status, (result.output, result.exception)
        return [cv2.imread(str(folder / f"out/{n}.png"), cv2.IMREAD_UNCHANGED) for n in range(len(photos))]

    return enhance


@pytest.mark.parametrize(("fade", "haze"), [(0, 0), (0.4, 25)])
def test_overlaps_agree(survey, fade, haze):
    raw = tiles(fade=fade, haze=haze)
    results = survey(raw)
    gap, relative = seams(results)
    assert gap < 2
    assert relative < seams(raw)[1] / 2
    assert np.mean([result.std((0, 1)) for result in results]) > 20


def test_the_exposure_of_each_photo_is_evened_out(survey):
    gains = np.random.default_rng(0).uniform(0.6, 1, len(PLACES))
    assert seams(survey([np.uint8(tile * gain) for tile, gain in zip(tiles(), gains, strict=True)]))[0] < 2


def test_an_object_in_one_photo_hardly_changes_the_rest(survey):
    raw = tiles()
    plain = survey(raw)
    raw[5][:, :80] = (200, 210, 220)
    changed = survey(raw)
    plain[5], changed[5] = plain[5][:, 90:], changed[5][:, 90:]
    assert max(cv2.absdiff(*pair).mean() for pair in zip(plain, changed, strict=True)) < 4


def test_a_slow_change_is_followed_across_stretches_without_overlap(survey, monkeypatch):
    monkeypatch.setattr(route, "STRETCH", 16)
    monkeypatch.setattr(route, "LOOK_BACK", (1,))
    scenes = (seabed(WIDTH, HEIGHT, seed) for seed in range(36))
    raw = [np.uint8(scene * 90 / scene.mean() * LAMP * 0.98**n) for n, scene in enumerate(scenes)]
    results = np.array(survey(raw), float)
    assert raw[-1].mean() < raw[0].mean() / 2
    assert np.ptp(results.mean((1, 2, 3))) < 12
    corner, centre = results[:, :30, :30].mean(), results[:, 57:87, 81:111].mean()
    assert corner == pytest.approx(centre, abs=15)


def test_exif_turns_deep_samples_and_a_broken_file_change_nothing(survey):
    def change(folder):
        exif = Image.Exif()
        exif[274] = 6
        Image.open(folder / "2.png").save(folder / "2.png", exif=exif)
        (folder / "broken.png").write_text("not a picture")

    raw = [tile[..., 1] // 2 for tile in tiles()[:6]]
    raw[3][0, 0] = 0
    raw[4] = np.minimum(raw[4], 63)  # Alone, it would be taken for 10 bits.
    deep = survey([np.uint16(tile) * 16 for tile in raw], change=change, status=1)
    deep[2] = np.rot90(deep[2])
    for result, expected in zip(deep, survey(raw), strict=True):
        assert np.abs(result / 257 - expected).mean() < 2


def test_bars_and_clear_pixels_pass_through_and_strength_blends(survey):
    raw = [
        np.pad(np.dstack([tile, np.full(X.shape, 255, np.uint8)]), ((20, 20), (0, 0), (0, 0)))
        for tile in tiles()[:4]
    ]
    for photo in raw:
        photo[..., 3] = 255
        photo[60:80, 60:80] = (9, 99, 199, 0)
    full, half = survey(raw)[1], survey(raw, "--strength", 0.5)[1]
    for part in (np.s_[:20], np.s_[60:80, 60:80], np.s_[..., 3]):
        assert np.array_equal(full[part], raw[1][part])
    assert cv2.absdiff(full, raw[1]).mean() > 10
    assert np.abs(half - (raw[1] / 2 + full / 2)).max() <= 1


def test_a_mask_passes_through_and_steers_nothing(survey, tmp_path):
    raw, mask = tiles()[:4], np.uint8(255 * (X > -0.5))
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    covered = [np.where(mask[..., None], tile, np.uint8(200)) for tile in raw]
    plain, result = (survey(photos, "--mask", tmp_path / "mask.png")[2] for photos in (raw, covered))
    assert (result[mask == 0] == 200).all()
    assert np.abs(np.int16(result) - plain)[:, 60:].mean() < 1


def test_blank_and_tiny_photos_are_written(survey):
    photos = [np.zeros((40, 40, 3), np.uint8)] * 3 + [
        np.full((1, 1), 9, np.uint8),
        np.full((20, 99), 255, np.uint8),
    ]
    results = survey(photos)
    assert [result.shape for result in results] == [photo.shape for photo in photos]
    assert results[3] == 9


def test_memory_does_not_grow_with_the_photos(monkeypatch):
    monkeypatch.setattr(route, "STRETCH", 16)
    monkeypatch.setattr(route, "LOOK_BACK", (1,))
    followed, held, image = route.Route(), [], np.float32(seabed(64, 48) / 255)
    tracemalloc.start()
    for _ in range(2):
        for _ in range(24):
            followed.add(Sketch(image, np.ones((48, 64), bool)))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 24 * 1500 < 24 * image.nbytes / 20


def test_what_is_no_survey_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "0.png"), tiles()[0])
    assert "folder" in str(run(tmp_path / "0.png", tmp_path / "out.png").exception)
    assert "at least 3" in str(run(tmp_path, tmp_path / "out").exception)
    for side in range(20, 30):
        cv2.imwrite(str(tmp_path / f"{side}.png"), tiles()[0][:side])
    assert "more than 8 sizes" in str(run(tmp_path, tmp_path / "out").exception)
    assert not (tmp_path / "out").exists()


def test_a_real_survey_loses_its_vignette_and_gains_matches(shared_data, tmp_path):
    assert run(shared_data / "grey_survey", tmp_path / "out").exit_code == 0

    def judge(folder):
        photos = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in sorted(folder.iterdir())]
        features = [detect(photo, None, 20) for photo in photos]
        pattern = cv2.resize(np.median(photos, 0), (8, 6), interpolation=cv2.INTER_AREA)
        return pattern.std(), sum(verified_matches(*pair) for pair in pairwise(features))

    (vignette, matches), (left, more) = judge(shared_data / "grey_survey"), judge(tmp_path / "out")
    assert left < vignette / 2
    assert more > matches
