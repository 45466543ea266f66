import json
import re


def brief_rows(watermamba, suite, **constants):
    first = f"from watermamba_tools.bench import {suite}; vars({suite}).update({constants})"
    process = watermamba("bench", suite, "--json", "--threads", "1", first=first)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def test_the_node_is_timed_beside_a_relay_and_then_at_rest(watermamba):
    live, idle = brief_rows(watermamba, "node", WIDTH=320, HEIGHT=240, TURNS=1, TURN_SECONDS=0.3, SETTLE=0.3)
    assert len(re.findall(r"[1-9]\d* of 18 frames", live["note"])) == 2
    assert "no listener" in idle["what"]
    assert all(row[key] > 0 for row in (live, idle) for key in ("ours_ms", "baseline_ms"))


def test_a_listener_is_timed_beside_each_kind_of_bad_viewer(watermamba):
    rows = brief_rows(watermamba, "viewers", WIDTH=320, HEIGHT=240, BEFORE=0.2, AFTER=0.3)
    faults = [re.search(r"that is (\w+)", row["what"])[1] for row in rows]
    assert faults == ["slow", "stuck", "suspended", "killed"]
    assert all(row["baseline_ms"] > 0 and " of 9 frames" in row["note"] for row in rows)
