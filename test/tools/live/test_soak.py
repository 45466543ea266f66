import os
import re
import signal
from pathlib import Path


def soaking(process):
    """Waits until the cameras start, and returns the node's process ID."""
    text = ""
    while "Soaking" not in text:
        line = process.stdout.readline()
        assert line, text
        text += line
    return int(re.search(r"process (\d+)", text)[1])


# A few seconds on a busy computer say nothing of speed or of a slow leak. test_verdicts has those limits.
BRIEF = """
from watermamba_tools.live import faulty_cameras, verdicts
vars(faulty_cameras).update(BROKEN_EVERY=5, BROKEN_PACKET_EVERY=14)
vars(verdicts).update(MAX_GAP=10, MIN_DELIVERED=0.05, DELAY_SLACK_MS=5000, FLAT=1)
"""


def test_every_verdict_passes_while_the_cameras_restart_and_send_broken_frames(watermamba):
    process = watermamba("soak", "--minutes", "0.2", "--threads", "1", first=BRIEF)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0 and "FAILED" not in output, output
    for camera in ("front/image_raw", "down/image_raw/compressed", "stern/image_raw/compressed"):
        assert re.search(rf"^ok +no stall +{camera}: .* [1-9] restarts", output, re.MULTILINE), output
        assert re.search(rf"^ok +faults contained +{camera}: [1-9]", output, re.MULTILINE), output
    assert int(re.search(r"the peak was (\d+) MB", output)[1]) > 100


def test_a_node_that_dies_fails_the_soak_at_once(watermamba):
    process = watermamba("soak", "--threads", "1")
    os.kill(soaking(process), signal.SIGTERM)
    output = process.communicate(timeout=60)[0]
    assert re.search("^FAILED +no crash .* the node exited", output, re.MULTILINE), output
    assert process.returncode == 1


def test_terminating_the_soak_ends_its_node(watermamba):
    process = watermamba("soak", "--threads", "1")
    node = Path(f"/proc/{soaking(process)}")
    assert node.exists()
    process.terminate()
    assert "Traceback" not in process.communicate(timeout=60)[0]
    assert not node.exists()
