"""Photos as cameras, GIS and editors really save them."""

import cv2
import numpy as np
import pytest
import tifffile
from made_media import difference, everything_in, make_video, scene
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from watermamba_tools.media.photos.reading import read_photo

RGB = scene()[..., ::-1]
DEEP = RGB.astype(np.uint16) * 257
LEFT_IS_EMPTY = np.broadcast_to(np.arange(64) >= 20, (48, 64))
GEO = [(33550, "d", 3, (0.01, 0.01, 0.0)), (34735, "H", 4, (1, 1, 0, 0))]


@pytest.fixture
def through(enhance, tmp_path):
    """Enhances the file of this name in the test's folder, and gives the output's path."""

    def run(name, *options):
        status, text = enhance(tmp_path / name, tmp_path / f"out-{name}", *options)
        assert status == 0, text
        return tmp_path / f"out-{name}"

    return run


@pytest.mark.parametrize("suffix", [".bmp", ".avif", ".ppm", ".tga", ".jp2", ".gif"])
def test_whatever_pillow_reads_is_enhanced_in_its_own_format(through, enhancer, tmp_path, suffix):
    Image.fromarray(RGB).save(tmp_path / f"in{suffix}")
    with Image.open(tmp_path / f"in{suffix}") as before, Image.open(through(f"in{suffix}")) as after:
        assert after.format == before.format
        expected = enhancer(np.asarray(before.convert("RGB"))[..., ::-1])
        assert difference(np.asarray(after.convert("RGB"))[..., ::-1], expected) < 4


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "rgb", "planarconfig": "separate"},
        {"photometric": "minisblack", "planarconfig": "contig", "compression": "lzw", "tile": (16, 16)},
        {"photometric": "rgb", "bigtiff": True, "compression": "zstd", "predictor": True},
    ],
)
def test_tiff_layouts_give_one_picture_and_keep_their_place(through, enhancer, tmp_path, options):
    samples = np.moveaxis(DEEP, 2, 0) if options.get("planarconfig") == "separate" else DEEP
    tifffile.imwrite(tmp_path / "in.tif", samples, extratags=GEO, **options)
    with tifffile.TiffFile(through("in.tif")) as file:
        assert np.array_equal(file.asarray()[..., ::-1], enhancer(DEEP[..., ::-1]))
        assert [(code, file.pages[0].tags[code].value) for code, *_ in GEO] == [(c, v) for c, *_, v in GEO]


def test_a_fourth_band_is_carried_and_is_not_alpha(through, enhancer, tmp_path):
    band = np.uint16(LEFT_IS_EMPTY) * 900
    tifffile.imwrite(tmp_path / "in.tif", np.dstack([DEEP, band]), photometric="rgb", extrasamples=[0])
    with tifffile.TiffFile(through("in.tif")) as file:
        assert file.pages[0].extrasamples == (0,)
        assert np.array_equal(file.asarray(), np.dstack([enhancer(DEEP[..., ::-1])[..., ::-1], band]))


def test_premultiplied_alpha_keeps_its_brightness(through, tmp_path):
    samples = np.dstack([DEEP // 2, np.full((48, 64), 32768, np.uint16)])
    tifffile.imwrite(tmp_path / "in.tif", samples, photometric="rgb", extrasamples=["assocalpha"])
    with tifffile.TiffFile(through("in.tif", "--strength=0")) as file:
        assert file.pages[0].extrasamples == (2,)
        assert difference(file.asarray()[..., :3], DEEP) < 2


@pytest.mark.parametrize("nodata", [0, 255])
def test_nodata_stays_and_no_data_becomes_it(through, tmp_path, nodata):
    samples = np.where(LEFT_IS_EMPTY[..., None], RGB, np.uint8(nodata))
    samples[:4, 30:34], samples[:4, 40:44] = 1, 254
    tifffile.imwrite(tmp_path / "in.tif", samples, extratags=[(42113, "s", 0, str(nodata))])
    with tifffile.TiffFile(through("in.tif")) as file:
        assert file.pages[0].nodata == nodata
        assert np.array_equal(file.asarray() == nodata, samples == nodata)
        assert difference(file.asarray(), samples) > 1


def test_an_internal_mask_stays_one(through, tmp_path):
    with tifffile.TiffWriter(tmp_path / "in.tif") as file:
        file.write(RGB, metadata=None)
        file.write(LEFT_IS_EMPTY, subfiletype=4, photometric="mask", metadata=None)
        file.write(RGB[::2, ::2], subfiletype=1, metadata=None)
    with tifffile.TiffFile(through("in.tif")) as file:
        picture, mask = file.pages
        assert mask.is_mask
        assert np.array_equal(mask.asarray(), LEFT_IS_EMPTY)
        assert np.array_equal((picture.asarray() != RGB).any(axis=(0, 2)), LEFT_IS_EMPTY[0])


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_few_bits_in_16_give_the_picture_of_8(through, enhancer, tmp_path, suffix, bits):
    cv2.imwrite(str(tmp_path / f"in{suffix}"), np.uint16(np.rint(scene() / 255 * (2**bits - 1))))
    assert difference(read_photo(through(f"in{suffix}")).frame / 257, enhancer(scene())) < 1.5
    given = through(f"in{suffix}", "--force", "--bit-depth=16", "--strength=0")
    assert np.array_equal(cv2.imread(str(given), -1), cv2.imread(str(tmp_path / f"in{suffix}"), -1))


def test_pages_of_any_size_are_refused(enhance, tmp_path):
    first, *more = (Image.fromarray(scene(width)) for width in (64, 32, 64))
    first.save(tmp_path / "in.tif", save_all=True, append_images=more)
    assert "it holds 3 pictures" in enhance(tmp_path / "in.tif", tmp_path / "out.tif").text


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_without_its_middle_is_named_as_damaged(enhance, tmp_path, options):
    Image.fromarray(scene(320, 240)).save(source := tmp_path / "in.jpg", quality=95, **options)
    data = source.read_bytes()
    source.write_bytes(data[:-2] + b"\0\0\0\xff\xd9trailer")  # Untidy, as from many cameras, but whole.
    assert enhance(source, tmp_path / "whole.jpg").status == 0
    source.write_bytes(data[: len(data) // 3] + data[2 * len(data) // 3 :])
    status, text = enhance(source, tmp_path / "out.jpg")
    assert (status, "in.jpg: the JPEG is damaged" in text) == (1, True)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.DNG", "DNG is a camera's raw"),
        ("a.tif", "darktable"),
        ("a.heic", "heif-convert"),
        ("a.jpg", "HEIC"),
    ],
)
def test_raw_and_heic_say_how_to_convert(enhance, tmp_path, name, words):
    if name in ("a.heic", "a.jpg"):
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    else:
        tifffile.imwrite(tmp_path / name, RGB, extratags=[(50706, "B", 4, (1, 4, 0, 0))])
    for source, output in ((tmp_path / name, "out.png"), (tmp_path, "out")):
        status, text = enhance(source, tmp_path / output)
        assert (status, words in text) == (1, True)


def test_a_pngs_text_and_gamma_are_kept_or_named(through, enhance, tmp_path):
    exif, chunks = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({Tag.Orientation: 6, IFD.GPSInfo: {GPS.GPSLatitudeRef: "S"}})
    chunks.add_text("Raw profile type exif", f"\nexif\n 0\n{exif.tobytes().hex()}\n", zip=True)
    chunks.add_text("Creation Time", "2024-06-01")
    chunks.add(b"gAMA", (100_000).to_bytes(4, "big"))
    Image.fromarray(RGB).save(tmp_path / "in.png", pnginfo=chunks)
    with Image.open(through("in.png")) as image:
        assert (image.size, image.info["Creation Time"], image.info["gamma"]) == ((48, 64), "2024-06-01", 1)
        assert (image.getexif()[Tag.Orientation], image.getexif().get_ifd(IFD.GPSInfo)) == (1, {1: "S"})
    assert "left out PNG's tEXt, PNG's gAMA" in enhance(tmp_path / "in.png", tmp_path / "out.jpg").text


def test_a_jpegs_other_segments_are_kept(through, tmp_path):
    Image.fromarray(RGB).save(tmp_path / "in.jpg", extra=b"\xff\xe6\0\x0cGoPro\0DEVC", comment="reef")
    with Image.open(through("in.jpg")) as image:
        assert image.applist[1:] == [("APP6", b"GoPro\0DEVC"), ("COM", b"reef")]


def test_a_card_of_photos_and_videos_is_mirrored(enhance, tmp_path):
    (card := tmp_path / "card/dive2").mkdir(parents=True)
    (card.parent / "a_latest").symlink_to("dive2")
    for name in ("GX01.MP4", "GX01.mov", "hdv.m2t"):
        make_video(card / name, range(0, 120, 40))
    frames = [Image.fromarray(scene(seed=seed)) for seed in range(3)]
    frames[0].save(card / "clip.gif", save_all=True, append_images=frames[1:], duration=100)
    frames[0].save(card / "no_suffix", "JPEG")
    (card / "log.txt").write_text("depth 12 m\n" * 500)
    status, text = enhance(card.parent, tmp_path / "out")
    assert (status, "Wrote 1 photo and 4 videos" in text, "log.txt: skipped" in text) == (0, True, True)
    assert everything_in(tmp_path / "out") == ["dive2"] + [
        f"dive2/{name}" for name in ("GX01.MP4", "GX01.mov.mp4", "clip.mp4", "hdv.mp4", "no_suffix.png")
    ]
    (card / "GX01.MP4").write_bytes(b"\0" * 99)
    status, text = enhance(card, tmp_path / "again")
    assert (status, "GX01.MP4: not a video" in text, "and 3 videos" in text) == (1, True, True)
