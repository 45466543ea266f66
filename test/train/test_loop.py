import dataclasses
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import cv2
import pytest
import torch
from safetensors.torch import load_file, save_file

from watermamba import weights
from watermamba_train import loop
from watermamba_train.errors import TrainingError
from watermamba_train.learner import Learner
from watermamba_train.loop import train

KILLED_AT_STEP_6 = """
import os, signal
from watermamba_tools.cli import main
from watermamba_train.learner import Learner

step = Learner.step
Learner.step = lambda *given: os.kill(os.getpid(), signal.SIGKILL) if given[-1] == 6 else step(*given)
main()
"""


def run_command(launcher, job):
    settings = [word for override in job.overrides for word in ("--set", override)]
    words = [sys.executable, *launcher, "train", job.data, "--out", job.out, "--device", "cpu", *settings]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=300)


def assert_same_weights(first, second, tolerance=0.0):
    torch.testing.assert_close(load_file(first), load_file(second), rtol=0, atol=tolerance)


def record(path):
    return weights.describe(path).training


@pytest.fixture(autouse=True)
def one_thread():
    """Sums must be ordered as in the commands that the tests start."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_a_run_learns_and_records_itself(job, pairs, capsys, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    for path in (pairs / "reference").iterdir():  # A look that the untrained stretch does not give.
        cv2.imwrite(str(path), cv2.imread(str(path)) // 2)
    training = record(train(job("steps=60", "lr=5e-3")))
    board = events.EventAccumulator(str(tmp_path / "run")).Reload()
    curve = {event.step: event.value for event in board.Scalars("psnr")}
    assert list(curve) == [0, 20, 40, 60]
    assert training["validation"]["psnr"] == pytest.approx(max(curve.values()), abs=1e-3)
    assert training["validation"]["psnr"] > curve[0] + 1
    assert (training["data"], training["train_pairs"], training["validation_pairs"]) == ("dive", 6, 2)
    assert str(tmp_path) not in json.dumps(training)
    assert board.Images("input, output, reference")[-1].width == 3 * 24
    assert capsys.readouterr().out.count("PSNR") == 4


def test_the_saved_recipe_and_split_repeat_the_run(job, tmp_path):
    first = train(job("split_seed=3")).parent
    again = job(out="again", train_list=first / "train.txt", validation_list=first / "validation.txt")
    train(dataclasses.replace(again, config=str(first / "recipe.yaml"), overrides=("split_seed=0",)))
    assert_same_weights(first / "last.safetensors", again.out / "last.safetensors")


def test_fine_tuning_never_gives_a_worse_best(job):
    start = train(job())
    tuned = train(job("lr=5", out="tuned", init=str(start)))
    assert_same_weights(tuned, start)
    assert record(tuned.with_name("last.safetensors"))["init"] == record(start)


@pytest.mark.parametrize("switch", ["soss=false", "ccoss=false", "msffn=false", "plain=true"])
def test_the_papers_ablations_train(job, switch):
    path = train(job("network.patch=1", f"network.{switch}", "epochs=1", config="paper"))
    assert weights.load(path.with_name("last.safetensors")).head.weight.any()
    name, value = switch.split("=")
    assert getattr(weights.describe(path).config, name) is json.loads(value)


def test_half_precision_without_validation(job):
    path = train(job("validation_share=0", "steps=2", half=True))
    assert (path.name, record(path)["train_pairs"], record(path)["validation"]) == ("last.safetensors", 8, {})
    assert load_file(path)["head.weight"].dtype == torch.float16


def test_a_budget_ends_the_run_annealed_and_in_time(job, monkeypatch, capsys):
    ticks = itertools.count()
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    train(job("steps=100000", "lr=1e-3", minutes=1))
    assert 50 < next(ticks) <= 62
    last = capsys.readouterr().out.splitlines()[-2]
    assert last.startswith("100%") and "lr 1.0e-05" in last


def test_bad_pairs_stop_the_run_unless_skipped(job, pairs, capsys):
    (pairs / "raw/0.png").write_text("not an image")
    with pytest.raises(TrainingError, match=r"0\.png cannot be read"):
        train(job())
    assert record(train(job("steps=1", skip_bad=True)))["train_pairs"] == 5
    assert "0.png cannot be read" in capsys.readouterr().out


def test_a_run_with_no_finite_step_stops(job, monkeypatch):
    monkeypatch.setattr(loop, "make_batch", lambda *_: torch.full((2, 4, 3, 16, 16), torch.nan))
    with pytest.raises(TrainingError, match="not finite"):
        train(job())


def test_a_finished_run_is_never_overwritten(job):
    path = train(job("steps=1"))
    before = path.read_bytes()
    with pytest.raises(TrainingError, match="finished run"):
        train(job())
    assert path.read_bytes() == before


def test_a_killed_run_resumes_to_the_same_weights(job, capsys):
    assert run_command(["-c", KILLED_AT_STEP_6], job()).returncode == -signal.SIGKILL
    with pytest.raises(TrainingError, match=r"differs in: recipe\.augment\.gain"):
        train(job("augment.gain=0.5"))
    resumed, unbroken = train(job()).parent, train(job(out="unbroken")).parent
    assert "Resuming from step 4" in capsys.readouterr().out
    for name in ("best.safetensors", "last.safetensors"):
        assert_same_weights(resumed / name, unbroken / name)


def test_an_unusable_checkpoint_is_explained_and_kept(job, monkeypatch):
    monkeypatch.setattr(Learner, "step", lambda *_: pytest.fail("It must not train."))
    checkpoint = job().out / "checkpoint.safetensors"
    checkpoint.parent.mkdir()
    save_file({"x": torch.zeros(1)}, checkpoint, {"checkpoint_version": "2"})
    with pytest.raises(TrainingError, match="newer release"):
        train(job())
    checkpoint.write_bytes(b"damaged")
    with pytest.raises(TrainingError, match="is damaged"):
        train(job())
    assert checkpoint.read_bytes() == b"damaged"


def test_two_processes_equal_one_with_twice_the_batch(job):
    # Augmentation and BatchNorm work on each process's own batch, so they are off.
    plain = ("augment={}", "image_size=16", "network.ccoss=false", "validation_share=0")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-port {port}"
    loopback = "--master-addr 127.0.0.1 --local-addr 127.0.0.1"
    two = job(*plain, "batch=2", out="two")
    result = run_command(f"{torchrun} {loopback} -m watermamba_tools".split(), two)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Weights:") == 1
    assert_same_weights(two.out / "last.safetensors", train(job(*plain, "batch=4")), tolerance=1e-4)
