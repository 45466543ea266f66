import json
import re


def test_the_node_is_timed_beside_a_relay_and_then_at_rest(watermamba):
    brief = (
        "from watermamba_tools.bench import node; "
        "node.WIDTH, node.HEIGHT, node.TURNS, node.TURN_SECONDS, node.SETTLE = 320, 240, 1, 0.3, 0.3"
    )
    process = watermamba("bench", "node", "--json", "--threads", "1", first=brief)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    live, idle = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    assert len(re.findall(r"[1-9]\d* of 18 frames", live["note"])) == 2
    assert "no listener" in idle["what"]
    assert all(row[key] > 0 for row in (live, idle) for key in ("ours_ms", "baseline_ms"))


def test_a_listener_is_timed_beside_each_kind_of_bad_viewer(watermamba):
    brief = (
        "from watermamba_tools.bench import viewers; "
        "viewers.WIDTH, viewers.HEIGHT, viewers.BEFORE, viewers.AFTER = 320, 240, 0.2, 0.3"
    )
    process = watermamba("bench", "viewers", "--json", "--threads", "1", first=brief)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    rows = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert [re.search(r"that is (\w+)", row["what"])[1] for row in rows] == [
        "slow",
        "stuck",
        "suspended",
        "killed",
    ]
    assert all(row["baseline_ms"] > 0 and " of 9 frames" in row["note"] for row in rows)
