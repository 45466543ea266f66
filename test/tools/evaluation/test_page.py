"""The report, in a browser."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=500,900 --dump-dom"""
NAME = "<img src=x onerror=\"document.title='ran'\"> {{ 7 }} &amp; 礁"
PROBE = """<script>onload = () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const clips = () => all(".slider .of-watermamba[src]").map((image) => getComputedStyle(image).clipPath);
  const [slider] = all(".slider input"), untouched = clips();
  slider.scrollIntoView();
  const box = slider.previousElementSibling.parentNode.getBoundingClientRect();
  slider.value = 20;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
  const rivals = () => all(".slider .of-clahe[src]").filter((image) => image.offsetWidth).length;
  const hidden = rivals();
  all("[value=clahe]")[0].click();
  document.body.textContent = JSON.stringify({
    title: document.title, text: document.body.innerText, untouched, moved: clips(),
    rivals: [hidden, rivals()],
    grabbed: document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === slider,
    widths: all("img").map((image) => image.naturalWidth),
    sources: all("[src], [href]").map((element) => (element.src ?? element.hash).slice(0, 5)),
    lines: all("polyline").map((line) => line.points.length), dots: all("circle").length,
    captions: all(".gallery figcaption bdi").map((name) => name.textContent),
    overflows: document.documentElement.scrollWidth > innerWidth,
  });
}</script>"""

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium")


@pytest.fixture
def browse(document, tmp_path):
    """The scores of a recording, and what the browser makes of its report."""

    def run(path):
        report = tmp_path / "report.html"
        scores = document(path, "--report", report)
        report.write_text(report.read_text("utf-8") + PROBE, "utf-8")
        as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [BROWSER, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path}/profile", report.as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
        seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
        assert seen["title"].endswith("WaterMamba")
        assert set(seen["widths"]) == {200}
        assert set(seen["sources"]) <= {"data:", "#sour"}
        assert not seen["overflows"]
        return scores["sources"], seen

    return run


def test_photos(browse, save, seabed, tmp_path):
    for seed in range(1, 9):
        save(f"{NAME}/{seed}{NAME}.png", seabed(seed) // seed)
    (source,), seen = browse(tmp_path / NAME)
    each = source["each"]
    gains = dict(
        zip(each["name"], np.subtract(each["detail"]["after"], each["detail"]["before"]), strict=True)
    )
    shown = len(seen["captions"])
    assert [gains[seen["captions"][place]] for place in (0, 3)] == [max(gains.values()), min(gains.values())]
    assert seen["text"].index("Piloting") < seen["text"].index("UIQM")
    assert "CLAHE\n{clahe:.3f}\nWaterMamba\n{after:.3f}".format(**source["scores"]["uiqm"]) in seen["text"]
    assert seen["rivals"] == [0, shown]
    assert NAME in seen["title"]
    assert seen["dots"] == 4 * 3 * 8
    assert seen["grabbed"]
    assert seen["untouched"] == ["inset(0px 0px 0px 50%)"] * shown
    assert seen["moved"] == ["inset(0px 0px 0px 20%)", *seen["untouched"][1:]]


def test_a_bag(browse, write_bag, seabed):
    _, seen = browse(write_bag({f"/{NAME}": [seabed(0), seabed(1), None, seabed(1)], "/once": [seabed()]}))
    assert f"/{NAME}, 3 frames" in seen["text"]
    assert f"/{NAME}: left out 1 frame" in seen["text"]
    assert seen["lines"] == [3] * 15 + [2] * 6
    assert seen["captions"][0] == "Frame 3, 0.30 s"
