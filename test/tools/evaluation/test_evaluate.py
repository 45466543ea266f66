import os
import re

import av
import cv2
import numpy as np
import pytest

from watermamba import metrics
from watermamba.files import OutputError
from watermamba_tools.bench import evaluate as suite
from watermamba_tools.bench.timing import BenchOptions
from watermamba_tools.media import MediaError, open_recording


def refused(result, words):
    return isinstance(result.exception, MediaError | OutputError) and words in str(result.exception)


@pytest.fixture
def pairs(tmp_path, save, seabed):
    for seed, name in enumerate(("a.png", "deep/b.png")):
        save(f"set/raw/{name}", seabed(seed))
        save(f"set/reference/{name}", seabed(seed)[..., [0, 1, 1]])
    return tmp_path / "set"


def test_a_paired_folder_is_scored_before_and_after(pairs, document, fast):
    (source,) = document(pairs)["sources"]
    assert source["each"]["name"] == ["a.png", "deep/b.png"]
    raws, references = (
        [cv2.imread(str(pairs / side / name)) for name in source["each"]["name"]]
        for side in ("raw", "reference")
    )
    for side, images in (("before", raws), ("after", list(map(fast, raws)))):
        squares = [cv2.resize(image, (256, 256)) for image in images]
        expected = {
            "psnr": list(map(metrics.psnr, images, references)),
            "ssim": list(map(metrics.ssim, images, references)),
            "uiqm": list(map(metrics.uiqm, squares)),
            "uciqe": list(map(metrics.uciqe, squares)),
        }
        assert source["scores"].keys() == {*expected, "detail", "flattened"}
        for key, values in expected.items():
            assert source["each"][key][side] == pytest.approx(values, abs=1e-5)
            assert source["scores"][key][side] == pytest.approx(np.mean(values), abs=1e-5)


def test_every_way_to_name_the_references(pairs, document, save):
    expected = document(pairs, "--threads", 1)["sources"][0]["each"]["psnr"]["after"]
    save("set/reference/A.TIF", cv2.imread(str(pairs / "reference/a.png")))
    (pairs / "reference/a.png").unlink()

    def psnr(path, reference):
        return document(pairs / path, "--reference", pairs / reference)["sources"][0]["each"]["psnr"]["after"]

    assert psnr("raw", "reference") == expected
    assert psnr("raw/a.png", "reference") == psnr("raw/a.png", "reference/A.TIF") == expected[:1]
    assert psnr("raw", "reference/A.TIF")[0] == expected[0]
    (pairs / "reference").rename(pairs / "raw/ideal")
    assert psnr("raw", "raw/ideal") == expected


def test_bad_photos_are_named_and_the_rest_are_scored(pairs, document, save, seabed):
    for name in ("alone", "other size", "twins", "bad reference"):
        save(f"set/raw/{name}.png", seabed())
    save("set/reference/other size.png", seabed(width=100))
    for name in ("reference/twins.png", "reference/twins.jpg", "raw/tiny.png", "reference/tiny.png"):
        save(f"set/{name}", seabed()[:4, :4])
    for name in ("raw/broken.jpg", "reference/bad reference.png"):
        (pairs / name).write_text("not a picture")
    result = document(pairs, status=1)
    causes = (
        "alone.png has no ref",
        "reference.png: not a",
        "broken.jpg: not a",
        "100 x 150",
        "SSIM",
        "twins",
    )
    assert all(cause in problem for cause, problem in zip(causes, result["problems"], strict=True))
    (source,) = result["sources"]
    assert (source["scores"]["psnr"]["frames"], source["scores"]["uiqm"]["frames"]) == (2, 7)
    assert source["each"]["psnr"]["after"].count(None) == 5


def test_equal_and_blank_images_give_valid_json(document, save):
    path = save("black.png", np.zeros((16, 16, 3), np.uint8))
    scores = document(path, "--reference", path, "--strength", 0)["sources"][0]["scores"]
    assert scores["psnr"].pop("clahe") < 100
    assert scores["psnr"] == {
        "before": 100,
        "after": 100,
        "verdict": "same",
        "against_clahe": "better",
        "frames": 1,
        "better": 0,
        "worse": 0,
    }


def test_depth_alpha_and_grey_are_scored_as_they_look(document, save, seabed, tmp_path):
    image = seabed()
    grey = image[..., 1]
    forms = (
        image,
        image * np.uint16(257),
        np.dstack([image, grey]),
        grey,
        np.dstack([grey] * 3),
        image[:1, :1],
    )
    for number, form in enumerate(forms):
        save(f"{number}.png", form)
    uiqm = document(tmp_path)["sources"][0]["each"]["uiqm"]["before"]
    assert uiqm[0] == uiqm[1] == uiqm[2] != uiqm[3] == uiqm[4]


def test_each_topic_has_its_own_stream_and_its_own_neighbours(document, write_bag, seabed, fast):
    panning = [seabed(0, 260)[:, shift : shift + 200] // 4 + 60 for shift in range(0, 20, 4)]
    bag = write_bag({"/front/image_raw": panning, "/down/image_raw": [seabed(1)] * 4})
    down, front = document(bag)["sources"]
    assert (down["name"], down["frames"], front["frames"]) == ("/down/image_raw", 4, 5)
    assert down["each"]["jitter"]["before"] == [None, 0, 0, 0]
    assert down["scores"]["matches"]["before"] > 100

    def jitter(frames):
        return pytest.approx(np.abs(np.diff(np.mean(frames, (1, 2)), axis=0)).mean(), abs=1e-5)

    stream = fast.stream()
    smoothed = [stream(frame, stamp) for frame, stamp in zip(panning, front["each"]["stamp"], strict=True)]
    assert front["scores"]["jitter"]["after"] == jitter(smoothed) != jitter(list(map(fast, panning)))
    (chosen,) = document(bag, "--topic", "/front/image_raw", "--smoothing", 0)["sources"]
    assert chosen["scores"]["jitter"]["after"] == jitter(list(map(fast, panning)))


def test_a_lost_frame_is_named_and_the_others_keep_their_numbers(document, write_bag, seabed):
    result = document(write_bag({"/camera": [seabed(), None, seabed()]}))
    assert "left out 1 frame" in result["problems"][0]
    assert result["sources"][0]["each"]["name"] == ["0", "2"]


def test_a_video(document, evaluate, seabed, tmp_path):
    path = tmp_path / "dive.mp4"
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", 10, width=200, height=150)
        for shift in range(4):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(seabed(), shift, 1), "bgr24")))
        video.mux(stream.encode())
    (source,) = document(path)["sources"]
    assert " ".join(source["scores"]) == "uiqm uciqe detail flattened keypoints jitter matches tracked lost"
    assert source["each"]["stamp"] == [shot.stamp for shot in open_recording(path).shots()]
    assert source["scores"]["matches"]["frames"] == 3
    assert refused(evaluate(path, "--reference", tmp_path), "video or a bag")


def test_the_table_has_the_scores_and_names_stay_text(evaluate, document, save, seabed):
    path = save("[red]:fish:\x1b[2J" + os.fsdecode(b"\xff") + "礁/a.png", seabed()).parent
    (path / "\x1b[1m.jpg").touch()
    uiqm = document(path, status=1)["sources"][0]["scores"]["uiqm"]
    result = evaluate(path, "--report", path / "report.html")
    assert re.search(rf"UIQM +{uiqm['before']:.3f} +{uiqm['clahe']:.3f} +{uiqm['after']:.3f} ", result.stdout)
    assert r"[red]:fish:\x1b[2J\udcff礁: 1 photo" in result.stdout
    assert r"\x1b[1m.jpg: the file is empty" in result.stderr
    assert "\x1b" not in result.output + (path / "report.html").read_text("utf-8")


def test_inputs_that_cannot_be_scored(evaluate, pairs, save, seabed, tmp_path):
    others = save("others/c.png", seabed()).parent
    assert refused(evaluate(tmp_path / "absent"), "no such file")
    assert refused(evaluate(pairs, "--reference", tmp_path / "absent"), "no such file")
    assert refused(evaluate(pairs, "--reference", others), "has the name of an input")
    assert refused(evaluate(pairs / "raw", "--fps", 30), "one camera's folder")
    (others / "c.png").write_bytes(b"")
    assert refused(evaluate(others), "the file is empty")


def test_a_report_replaces_nothing_unasked(evaluate, pairs, tmp_path):
    report, photo = tmp_path / "report.html", pairs / "raw/a.png"
    report.write_text("mine")
    result = evaluate(pairs, "--report", report)
    assert refused(result, "--force")
    assert (result.output, report.read_text()) == ("", "mine")
    assert refused(evaluate(pairs, "--report", report / "inside.html"), "inside.html")
    assert evaluate(photo, "--report", photo, "--force").exit_code == 2
    assert evaluate(pairs, "--report", report, "--force").exit_code == 0
    assert report.read_text("utf-8").endswith("</html>")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "set"]


def test_the_benchmark_runs(monkeypatch, fast):
    pytest.importorskip("skimage")
    monkeypatch.setattr(suite, "PAIRS", 2)
    monkeypatch.setattr(suite, "Enhancer", lambda *_, **__: fast)
    monkeypatch.setattr(suite, "race", lambda *calls: [call() or rank for rank, call in enumerate(calls, 1)])
    monkeypatch.setattr(suite, "FRAMES", 2)
    row, sequence = suite.rows(BenchOptions("fast", "auto", 0))
    assert (row.what, row.ours_ms, row.baseline_ms) == ("Evaluating 2 pairs, 256 x 256", 1, 2)
    assert sequence.what == "Evaluating 2 frames, 640 x 360"
