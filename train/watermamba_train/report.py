"""What a run shows: lines of text, a progress bar on a terminal, and TensorBoard's curves and pictures."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
from rich.console import Console
from rich.progress import Progress
from torch import Tensor

from watermamba_train.schedule import Position


class Report:
    """Silent when `enabled` is false, as it is in every process but the first."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._console = Console(quiet=not enabled)
        self._bar = Progress(console=self._console, transient=True, disable=not self._console.is_terminal)
        self._task = self._bar.add_task("Training", total=1.0)
        self._board: Any = None

    def say(self, text: str) -> None:
        self._console.out(text, highlight=False)

    @contextlib.contextmanager
    def training(self, folder: Path, position: Position) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self._enabled:
                try:
                    from torch.utils.tensorboard import SummaryWriter
                except ImportError:
                    self.say("No curves will be written: tensorboard is not installed.")
                else:  # Purging hides what a killed run logged after its checkpoint.
                    writer = SummaryWriter(str(folder), purge_step=position.step + 1 if position.step else 0)
                    self._board = stack.enter_context(writer)
                if self._console.is_terminal:
                    stack.enter_context(self._bar)
            yield

    def advance(self, position: Position) -> None:
        self._bar.update(self._task, completed=position.progress, description=f"Step {position.step}")

    def validation(self, position: Position, figures: dict[str, float], picture: Tensor, best: bool) -> None:
        formats = {
            "loss": "loss {:.4f}",
            "lr": "lr {:.1e}",
            "psnr": "PSNR {:.3f}",
            "ssim": "SSIM {:.4f}",
            "murk_psnr": "in murk {:.3f}",
            "murk_ssim": "and {:.4f}",
            "skipped": "{} steps skipped as not finite",
        }
        parts = [f"{position.progress:4.0%}", f"step {position.step}", f"{position.seconds:.0f} s"]
        parts += [text.format(figures[name]) for name, text in formats.items() if name in figures]
        self.say("  ".join(parts + ["best"] * best))
        if self._board:
            for name, value in figures.items():
                self._board.add_scalar(name, value, position.step)
            self._add_picture(picture, position.step)
            self._board.flush()

    def _add_picture(self, picture: Tensor, step: int) -> None:
        """`SummaryWriter.add_image` would need Pillow, and its PNGs take ten times the room."""
        from tensorboard.compat.proto.summary_pb2 import Summary

        bgr = (picture.flip(0).permute(1, 2, 0) * 255).round().byte().contiguous().numpy()
        encoded = cv2.imencode(".jpg", bgr)[1].tobytes()
        image = Summary.Image(
            height=bgr.shape[0], width=bgr.shape[1], colorspace=3, encoded_image_string=encoded
        )
        summary = Summary(value=[Summary.Value(tag="input, output, reference", image=image)])
        self._board.file_writer.add_summary(summary, step)
