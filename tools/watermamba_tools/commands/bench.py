"""`watermamba bench`."""

import json
from dataclasses import asdict
from importlib import import_module
from typing import Annotated

import typer

from watermamba_tools.commands.options import Backend, Model, Threads

SUITES = (
    "stream",
    "network",
    "encodings",
    "node",
    "viewers",
    "video",
    "files",
    "evaluate",
    "startup",
    "gpu",
    "gpu_frames",
)


def command(
    suites: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(SUITES)}; stream by default.")
    ] = None,
    model: Model = "fast",
    backend: Backend = "auto",
    threads: Threads = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each row.")] = False,
) -> None:
    """Time WaterMamba on this machine, beside a baseline in the same run."""
    from watermamba_tools.bench.timing import BenchOptions

    if unknown := set(suites or ()) - set(SUITES):
        raise typer.BadParameter(f"no suite {', '.join(sorted(unknown))}: choose from {', '.join(SUITES)}")
    options = BenchOptions(model, backend, threads)
    for suite in suites or ["stream"]:
        for row in import_module(f"watermamba_tools.bench.{suite}").rows(options):
            speed = (
                f"{row.baseline_ms / row.ours_ms:.2f}x the speed of {row.baseline} ({row.baseline_ms:.3f} ms)"
            )
            line = f"{row.what}: {row.ours_ms:.3f} ms, {speed}{row.note and '; '}{row.note}"
            typer.echo(json.dumps(asdict(row)) if as_json else line)
