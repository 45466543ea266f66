import json
import re

from watermamba_tools.bench.viewers import FAULTS


def brief_rows(watermamba, suite, **constants):
    first = f"from watermamba_tools.bench import {suite}; vars({suite}).update({constants})"
    process = watermamba("bench", suite, "--json", "--threads", "1", first=first)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def test_the_node_is_timed_beside_a_relay_and_then_at_rest(watermamba):
    rows = brief_rows(watermamba, "node", WIDTH=320, HEIGHT=240, TURNS=1, TURN_SECONDS=0.3, SETTLE=0.3)
    clear, murky, idle = rows
    for row, name, sent in ((clear, "60 Hz in clear water", 18), (murky, "30 Hz in murk", 9)):
        assert name in row["what"]
        assert len(re.findall(rf"[1-9]\d* of {sent} frames", row["note"])) == 2
        ours, relay = map(int, re.findall(r"(\d+) MB", row["note"]))
        assert ours > relay > 20
    assert "no listener" in idle["what"]
    assert all(row[key] > 0 for row in rows for key in ("ours_ms", "baseline_ms"))


def test_a_listener_is_timed_beside_a_bad_viewer_with_and_without_its_profile(watermamba):
    faults = {name: (int(number), profile) for name, (number, profile) in FAULTS.items() if "killed" in name}
    rows = brief_rows(watermamba, "viewers", WIDTH=320, HEIGHT=240, BEFORE=0.2, AFTER=0.3, FAULTS=faults)
    assert [row["what"].partition("that is ")[2] for row in rows] == [
        "killed",
        "killed, with the viewer's profile",
    ]
    assert all(row["baseline_ms"] > 0 and " of 9 frames" in row["note"] for row in rows)
