import weakref
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from watermamba_ros.settings import Settings
from watermamba_tools.evaluation import page
from watermamba_tools.evaluation.chart import MAX_POINTS, chart
from watermamba_tools.evaluation.examples import KEPT, ExamplePicker
from watermamba_tools.evaluation.measures import DETAIL, FLATTENED, JITTER, LOST, TRACKED, UCIQE, UIQM
from watermamba_tools.evaluation.method import Method
from watermamba_tools.evaluation.result import Evaluation
from watermamba_tools.evaluation.track import Track
from watermamba_tools.evaluation.verdicts import verdicts


def track_of(measure, afters, stamps=None, seen=None):
    track = Track("camera", True, 1, keep_pictures=True)
    for index, after in enumerate(afters):
        image = np.zeros((4, 4, 3), np.uint8)
        if seen is not None:
            seen.append(weakref.ref(image))
        stamp = stamps[index] if stamps else index / 30
        track.add(str(index), stamp, {measure: [1, 1, after]}, [image] * 3)
    return track


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=60), st.sampled_from([0, 1, 15]), st.integers(-9, 9))
def test_examples_agree_with_their_headings(gains, apart, shift):
    picker, gains = ExamplePicker(apart), np.add(gains, shift)
    for index, gain in enumerate(gains):
        picker.offer(index, gain, lambda index=index: index)
    rows = {title: [gains[example.pictures] for example in examples] for title, examples in picker.rows()}
    most, least, lost = (rows.get(title, []) for title in ("Gained most", "Gained least", "Lost most"))
    assert ("Before and after" in rows) == (min(gains) == max(gains))
    assert all(gain > max([0, *least]) for gain in most)
    assert all(gain < 0 for gain in lost)
    assert all(gain >= 0 for gain in least)
    if min(gains) < max(gains):
        assert most[:1] == [max(gains)] * int(max(gains) > 0)
        assert (lost or least)[0] == min(gains)
    for _, examples in picker.rows():
        assert all(abs(one.index - other.index) > apart for one, other in combinations(examples, 2))


@pytest.mark.parametrize(
    ("use", "scores", "winner", "words"),
    [
        (
            "odometry",
            {LOST: (0, 0, 0), TRACKED: (100, 150, 300)},
            "watermamba",
            "raw 100, CLAHE 150, WaterMamba 300",
        ),
        ("odometry", {LOST: (0, 0, 0), TRACKED: (100, 300, 150)}, "clahe", "Use CLAHE"),
        ("odometry", {LOST: (0, 0, 0), TRACKED: (300, 150, 150)}, "raw", "they beat"),
        ("odometry", {LOST: (0, 0, 0), TRACKED: (700, 710, 720)}, "raw", "nothing clear"),
        ("odometry", {LOST: (80, 0, 0), TRACKED: (5, 200, 205)}, "either", "about equally"),
        ("odometry", {LOST: (80, 10, 50), TRACKED: (5, 100, 200)}, "clahe", "Tracking lost"),
        ("odometry", {LOST: (100, 100, 96), TRACKED: (0, 0, 2)}, None, "No version"),
        ("piloting", {DETAIL: (95, 99, 99), UCIQE: (0.5, 0.51, 0.6)}, "watermamba", "UCIQE"),
        ("piloting", {DETAIL: (9, 40, 80), FLATTENED: (0, 1, 16)}, "clahe", "WaterMamba is ruled out"),
        ("piloting", {DETAIL: (9, 40, 80), JITTER: (0.1, 5, 17)}, "raw", "Colour jitter"),
    ],
)
def test_the_verdict_for_a_use(use, scores, winner, words):
    track = Track("camera", True, 1, keep_pictures=False)
    track.add("0", 0, scores, [])
    (verdict,) = (verdict for verdict in verdicts(track) if verdict.use == use)
    assert verdict.winner == winner
    assert words in " ".join([verdict.advice, *verdict.evidence])


@pytest.mark.parametrize(
    ("measure", "afters", "verdict", "counts"),
    [
        (UIQM, [2, 2.1, 1.9], "better", (3, 0)),
        (JITTER, [2, 2.1, 1.9], "worse", (0, 3)),
        (UIQM, [2, 0, 1.3, 1], "unclear", (2, 1)),
        (UIQM, [1, 1], "same", (0, 0)),
    ],
)
def test_the_change_in_one_measure(measure, afters, verdict, counts):
    change = track_of(measure, afters).summaries()[measure].change()
    assert (change.verdict, (change.better, change.worse)) == (verdict, counts)


@given(st.lists(st.tuples(st.floats(-5, 1e5), st.floats(0, 1e9)), min_size=2, max_size=9), st.booleans())
def test_a_chart_holds_any_scores_at_any_stamps(frames, ordered):
    afters, stamps = zip(*frames, strict=True)
    plot = chart(track_of(UIQM, afters, sorted(stamps) if ordered else stamps), UIQM)
    xs = [point.x for point in plot.points]
    assert xs == sorted(xs)
    assert xs[0] < xs[-1]
    assert plot.points[np.argmax(afters)].ys[2] == min(point.ys[2] for point in plot.points)
    lowest, highest = (float(plot.y_ticks[end][1].replace(",", "")) for end in (0, -1))
    assert lowest - 0.01 <= min(afters) <= max(afters) <= highest + 0.01


def test_a_long_recording_keeps_few_pictures_and_gives_a_page_no_larger():
    sizes, seen = [], []
    for count in (2 * MAX_POINTS, 20 * MAX_POINTS):
        track = track_of(DETAIL, np.random.default_rng(0).uniform(0, 2, count), seen=seen)
        evaluation = Evaluation("dive", None, "fast", "", Settings(), Method(), [track], ["lost"] * count)
        sizes.append(len(page.render(evaluation)))
    assert sum(image() is not None for image in seen) == 2 * KEPT
    assert sizes[1] < 1.1 * sizes[0]
