"""A training run from start to finish."""

import dataclasses
import hashlib
import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from watermamba import weights
from watermamba.net.network import WaterMamba
from watermamba_train import recipe as recipes
from watermamba_train.batch import make_batch
from watermamba_train.data import Dataset
from watermamba_train.distil import Teachers
from watermamba_train.errors import TrainingError
from watermamba_train.folder import RunFolder, hold_folder
from watermamba_train.learner import Learner
from watermamba_train.processes import Process, join
from watermamba_train.report import Report
from watermamba_train.schedule import rate
from watermamba_train.validate import validate

CHECKPOINT_SECONDS = 300  # The most work that a kill can lose.
HOPELESS_STEPS = 20  # So many steps with none finite end the run.


@dataclass(frozen=True)
class Job:
    """The arguments of `watermamba train`."""

    data: Path
    out: Path
    config: str = "fast"
    overrides: tuple[str, ...] = ()
    init: str | None = None
    minutes: float | None = None
    half: bool = False
    device: str = "auto"
    train_list: Path | None = None
    validation_list: Path | None = None
    skip_bad: bool = False


def train(job: Job) -> Path:
    """Train, or resume the run in `job.out`. Returns the weights to use."""
    if job.minutes is not None and not job.minutes > 0:
        raise TrainingError(f"--minutes must be above 0, not {job.minutes}.")
    with join(job.device) as process, hold_folder(job.out, process.leads):
        return _Run(job, process).finish()


class _Run:
    def __init__(self, job: Job, process: Process) -> None:
        started = time.monotonic()
        self.job, self.process = job, process
        self.report = Report(process.leads)
        init = weights.locate(job.init) if job.init else None
        origin = weights.describe(init) if init else None
        self.recipe = recipe = recipes.load(job.config, job.overrides, origin.config if origin else None)
        self.teachers = Teachers(recipe.distil.teachers, process.device)
        self.folder = RunFolder(job.out)
        self.data = Dataset(
            job.data,
            recipe,
            process.device,
            job.out,
            train_list=job.train_list,
            validation_list=job.validation_list,
            on_problems=self._list_problems,
        )
        split = self.data.split
        self.total_steps = recipe.total_steps(len(split.train), process.count)

        torch.manual_seed(recipe.seed)
        net = weights.load(init) if init else WaterMamba(recipe.network)
        self.learner = Learner(net, recipe, process.device, distributed=process.count > 1)
        self.generator = torch.Generator(process.device)

        # What must be the same for a checkpoint to belong to this run.
        self.settings: dict[str, Any] = {
            "recipe": dataclasses.asdict(recipe),
            "processes": process.count,
            "split": hashlib.sha256(ascii((split.train, split.validation)).encode()).hexdigest(),
            "init": origin.training if origin else None,
            "teachers": self.teachers.origins,
        }
        # Weights get published, so they record no folder.
        self.settings["recipe"]["distil"]["teachers"] = [Path(name).name for name in recipe.distil.teachers]
        self.position = self.folder.resume(self.learner, self.settings)
        if process.agree(self.position.step) != self.position.step:
            raise TrainingError(f"To resume, every machine must see the same checkpoint in {job.out}.")

        self.clock_zero = started - self.position.seconds
        self.budget = job.minutes * 60 if job.minutes else math.inf
        self.deadline = 0.95 * self.budget  # Until a validation has been timed.
        self.saved_at = self.position.seconds

    def finish(self) -> Path:
        position, recipe, split = self.position, self.recipe, self.data.split
        size = sum(parameter.numel() for parameter in self.learner.net.parameters())
        self.report.say(
            f"{size:,} parameters on {self.process.device}; {len(split.train)} training and "
            f"{len(split.validation)} validation pairs; {self.total_steps} steps of "
            f"{recipe.batch * self.process.count}"
            + (f", or {self.job.minutes:g} minutes if that is sooner" if self.job.minutes else "")
        )
        with self.report.training(self.folder.path, position):
            if position.step:
                self.report.say(f"Resuming from step {position.step}.")
            elif self.process.leads:
                self.folder.describe(recipe, split)
                self._checkpoint()
                self._validate()  # The score to beat: fine-tuning cannot then give a worse `best`.
            position.seconds = self._seconds()
            while position.progress < 1:
                stage = self._stage()
                self._step()
                if self.process.leads and self._stage() > stage:
                    self._validate()
                elif self.process.leads and position.seconds - self.saved_at > CHECKPOINT_SECONDS:
                    self._checkpoint()

        result = self.folder.best if position.best_psnr is not None else self.folder.last
        if self.process.leads:
            self.folder.checkpoint.unlink()
        self.report.say(f"Weights: {result}")
        return result

    def _step(self) -> None:
        position, recipe, process = self.position, self.recipe, self.process
        # A batch depends only on the seed and its own number, so a checkpoint needs no random state.
        number = position.step * process.count + process.rank
        self.generator.manual_seed(int(np.random.SeedSequence([recipe.seed, number]).generate_state(1)[0]))
        pairs = self.data.take(self.data.training_names(number * recipe.batch, recipe.batch))
        raw, reference = make_batch(pairs, recipe, self.teachers, self.generator)
        torch.backends.cudnn.benchmark = True
        self.learner.step(raw, reference, self._lr(), position.step)
        position.advance(self.total_steps, self._seconds(), self.deadline)
        position.progress = process.agree(position.progress)
        self.report.advance(position)

    def _validate(self) -> None:
        """Score the averaged weights, report, and save."""
        position = self.position
        loss, taken, skipped = self.learner.tally()
        if not taken and (skipped >= HOPELESS_STEPS or skipped == position.step > 0):
            raise TrainingError(
                f"The last {skipped} steps were not finite. Try a lower lr, or mixed_precision=false. "
                f"Earlier weights are in {self.folder.path}."
            )
        began = self._seconds()
        torch.backends.cudnn.benchmark = False  # Tuning for validation's shapes would never pay.
        scores, picture = validate(self.learner.average, self.data, self.recipe)
        psnr = scores.get("psnr", math.nan)
        best = psnr > (-math.inf if position.best_psnr is None else position.best_psnr)
        figures = {"loss": loss, "lr": self._lr()} if taken else {}
        self.report.validation(
            position, figures | scores | ({"skipped": skipped} if skipped else {}), picture, best
        )

        if best:
            position.best_psnr = psnr
            self._save_weights(self.folder.best, scores)
        self._save_weights(self.folder.last, scores)
        if position.progress < 1:
            self._checkpoint()
        # Leave time to do all this once more. The cap is for the first time, which compiles kernels.
        self.deadline = self.budget - min(2 * (self._seconds() - began), 0.1 * self.budget)

    def _save_weights(self, path: Path, scores: dict[str, float]) -> None:
        training = {
            "recipe": self.settings["recipe"],
            "steps": self.position.step,
            "seconds": round(self.position.seconds),
            "processes": self.process.count,
            "data": self.job.data.resolve().name,
            "train_pairs": len(self.data.split.train),
            "validation_pairs": len(self.data.split.validation),
            "validation": {name: round(value, 4) for name, value in scores.items() if math.isfinite(value)},
            "init": self.settings["init"],
            "teachers": self.settings["teachers"],
            "terms": self.recipe.terms,
        }
        weights.save(self.learner.average, path, training, half=self.job.half)

    def _checkpoint(self) -> None:
        self.folder.save(self.learner, self.position, self.settings)
        self.saved_at = self.position.seconds

    def _list_problems(self, problems: list[str]) -> None:
        listing = "".join(f"\n  {problem}" for problem in problems)
        if not self.job.skip_bad:
            raise TrainingError(f"Mend these pairs, or leave them out with --skip-bad:{listing}")
        self.report.say(f"Leaving out these pairs:{listing}")

    def _stage(self) -> int:
        return int(self.position.progress * self.recipe.validations)

    def _lr(self) -> float:
        return self.recipe.lr * rate(self.position.progress, self.recipe.warmup)

    def _seconds(self) -> float:
        return time.monotonic() - self.clock_zero
