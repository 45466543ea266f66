import os

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from made_media import difference, everything_in, scene
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from watermamba_tools.media import MediaError
from watermamba_tools.media.photos.photo import Photo, Tags
from watermamba_tools.media.photos.reading import read_photo
from watermamba_tools.media.photos.writing import encode_photo

ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6" Camera:Yaw="12.5"/></x:xmpmeta>'


def picture(**size):
    return Image.fromarray(scene(**size)[..., ::-1])


def camera_exif(orientation):
    exif = Image.Exif()
    exif.update({Tag.Make: "Nautilus", Tag.Orientation: orientation})
    exif[IFD.Exif] = {
        Tag.FocalLength: 8.5,
        Tag.MakerNote: b"secret",
        Tag.ExifImageWidth: 64,
        Tag.ExifImageHeight: 48,
    }
    exif[IFD.GPSInfo] = {GPS.GPSLatitude: (16.0, 30.0, 1.5), GPS.GPSLatitudeRef: "S"}
    return exif.tobytes()


def assert_tags_kept(path):
    with Image.open(path) as image:
        exif = image.getexif()
        assert (exif[Tag.Make], exif[Tag.Orientation], image.info["icc_profile"]) == ("Nautilus", 1, ICC)
        assert exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] == (16, 30, 1.5)
        tags = exif.get_ifd(IFD.Exif)
        assert (tags[Tag.FocalLength], tags[Tag.MakerNote]) == (8.5, b"secret")
        assert (tags[Tag.ExifImageWidth], tags[Tag.ExifImageHeight]) == image.size


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_photos_come_out_upright_with_their_tags(enhance, enhancer, tmp_path, suffix, orientation):
    source, output = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    picture().save(source, exif=camera_exif(orientation), icc_profile=ICC, lossless=True)
    assert enhance(source, output).status == 0
    assert_tags_kept(output)
    with source.open("rb") as file, Image.open(output) as after:
        expected = enhancer(np.asarray(ImageOps.exif_transpose(Image.open(file)))[..., ::-1])
        assert difference(np.asarray(after)[..., ::-1], expected) <= (3 if suffix == ".jpg" else 0)


@pytest.mark.parametrize("suffix", [".jpeg", ".png", ".tiff", ".webp"])
def test_tags_cross_formats(enhance, tmp_path, suffix):
    picture().save(tmp_path / "in.jpg", exif=camera_exif(6), icc_profile=ICC, xmp=XMP)
    enhance(tmp_path / "in.jpg", tmp_path / f"middle{suffix}")
    enhance(tmp_path / f"middle{suffix}", tmp_path / "out.jpg")
    for path in (tmp_path / f"middle{suffix}", tmp_path / "out.jpg"):
        assert_tags_kept(path)
        assert XMP.replace(b'"6"', b'"1"') in path.read_bytes()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("form", ["png", "tif", "big-endian tif", "sideways tif"])
def test_depth_grey_and_alpha_are_exact(enhance, enhancer, tmp_path, form, channels, dtype):
    frame = np.dstack([scene(), scene(seed=1)[..., 0]])[..., :channels].squeeze().astype(dtype)
    frame = frame * dtype(251 if dtype == np.uint16 else 1)
    source, output = tmp_path / f"in.{form[-3:]}", tmp_path / f"out.{form[-3:]}"
    swapped = (lambda x: x) if channels == 1 else (lambda x: x[..., [2, 1, 0, 3][:channels]])
    if form == "png":
        cv2.imwrite(str(source), frame)
    else:
        options = {
            "tif": {"compression": "zlib"},
            "big-endian tif": {"byteorder": ">"},
            "sideways tif": {"extratags": [(274, "H", 1, 6)]},
        }
        tifffile.imwrite(source, swapped(np.rot90(frame, form == "sideways tif")), **options[form])
    assert enhance(source, output).status == 0
    result = cv2.imread(str(output), -1) if form == "png" else swapped(tifffile.imread(output))
    assert result.dtype == dtype
    assert np.array_equal(result, enhancer(frame))


@given(
    st.sampled_from(["PNG", "TIFF"]),
    st.tuples(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3, 4])),
    st.sampled_from([np.uint8, np.uint16]),
    st.booleans(),
)
def test_lossless_files_read_back_exactly(tmp_path_factory, kind, shape, dtype, compressed):
    frame = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    frame = frame[..., 0].copy() if shape[2] == 1 else frame
    path = tmp_path_factory.getbasetemp() / "round_trip"
    path.write_bytes(encode_photo(Photo(frame, kind, Tags(), compressed=compressed), kind, 95))
    assert np.array_equal(read_photo(path).frame, frame)


@pytest.mark.parametrize(
    ("mode", "suffix", "expected"),
    [
        *(("LA", ".png", "LA"), ("LA", ".tif", "LA"), ("P", ".png", "RGB"), ("1", ".png", "L")),
        *(("L", ".jpg", "L"), ("CMYK", ".jpg", "RGB"), ("RGBA", ".webp", "RGBA")),
    ],
)
def test_other_modes(enhance, tmp_path, mode, suffix, expected):
    image = picture().convert(mode)
    if "A" in mode:
        image.putalpha(picture(seed=1).convert("L"))
    image.save(tmp_path / f"in{suffix}")
    enhance(tmp_path / f"in{suffix}", tmp_path / f"out{suffix}", "--strength=0")
    with Image.open(tmp_path / f"out{suffix}") as result:
        assert result.mode == expected
        assert difference(np.asarray(result), np.asarray(image.convert(expected))) < 3


def test_a_folder_is_mirrored_and_a_bad_photo_does_not_stop_it(enhance, tmp_path):
    source = tmp_path / "in"
    good = ["A.JPG", "día 2/サンゴ.Png", "día 2/[red]x.TIFF", "png.jpg", os.fsdecode(b"caf\xe9.webp")]
    for name in [*good, ".hidden.jpg", ".cache/a.jpg", "cut.jpg"]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        picture().save(source / name, "PNG" if name == "png.jpg" else None)
    (source / "cut.jpg").write_bytes((source / "cut.jpg").read_bytes()[:-100])
    (source / "empty.png").touch()
    (source / "notes.txt").touch()
    (source / "loop").symlink_to(source)
    tifffile.imwrite(source / "float.tif", np.ones((4, 4), np.float32))
    picture().save(source / "pages.tif", save_all=True, append_images=[picture(seed=1)])
    status, text = enhance(source, tmp_path / "out")
    assert status == 1
    assert everything_in(tmp_path / "out") == sorted([*good, "día 2"])
    for line in (
        "cut.jpg: the JPEG is cut short",
        "empty.png: the file is empty",
        "float.tif: its",
        "pages.tif: it",
    ):
        assert line in text
    assert (tmp_path / "out/png.jpg").read_bytes().startswith(b"\x89PNG")


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP"]), st.floats(0, 0.95))
def test_a_cut_photo_is_refused(tmp_path_factory, kind, share):
    data, path = encode_photo(Photo(scene(), kind, Tags()), kind, 95), tmp_path_factory.getbasetemp() / "cut"
    path.write_bytes(data[: int(len(data) * share)])
    with pytest.raises(MediaError, match="cut: "):
        read_photo(path)


@pytest.mark.filterwarnings("ignore:Truncated")
@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_damaged_exif_does_not_cost_the_photo(enhance, tmp_path, suffix):
    for number, exif in enumerate([b"Exif\0\0nonsense", camera_exif(1)[:30]]):
        picture().save(tmp_path / "in.jpg", exif=exif)
        assert enhance(tmp_path / "in.jpg", tmp_path / f"{number}{suffix}").status == 0


def test_nothing_is_overwritten_unasked_and_the_input_never(enhance, tmp_path):
    source = tmp_path / "in"
    (source / "in").mkdir(parents=True)
    for name in ("a.png", "in/a.png"):
        picture().save(source / name)
    before = (source / "a.png").read_bytes()
    (tmp_path / "link.png").hardlink_to(source / "a.png")
    for pair in [
        *((source, output) for output in (source, source / "in", tmp_path)),
        *((source / "a.png", output) for output in (source / "a.png", source, tmp_path / "link.png")),
    ]:
        assert "never overwritten" in enhance(*pair, "--force").text
    assert enhance(source, tmp_path / "out").status == 0
    (tmp_path / "out/a.png").write_text("mine")
    assert "--force" in enhance(source, tmp_path / "out").text
    assert (tmp_path / "out/a.png").read_text() == "mine"
    assert enhance(source, tmp_path / "out", "--force").status == 0
    assert enhance(source, source / "new").status == 0
    assert everything_in(source / "new") == everything_in(tmp_path / "out") == ["a.png", "in", "in/a.png"]
    assert (source / "new/a.png").read_bytes() == (tmp_path / "out/a.png").read_bytes()
    assert (source / "a.png").read_bytes() == (source / "in/a.png").read_bytes() == before
