"""`watermamba soak`."""

from typing import Annotated

import typer

from watermamba_tools.commands.options import Backend, Model, Threads


def command(
    minutes: Annotated[float, typer.Option(min=0.1, max=1440, help="How long to run.")] = 30,
    model: Model = "fast",
    backend: Backend = "auto",
    threads: Threads = 0,
) -> None:
    """Run the real node on three cameras that send broken frames and keep restarting.

    Fails on a crash, a stall, a growing delay, or memory that is too high or not flat.
    """
    from watermamba_tools.live import require_ros

    require_ros()
    from watermamba_tools.live import soak, verdicts

    record = soak.run(60 * minutes, typer.echo, model=model, backend=backend, threads=threads)
    results = list(verdicts.judge(record))
    for name, passed, figures in results:
        typer.echo(f"{'ok' if passed else 'FAILED':<8}{name:<18}{figures}")
    if not all(result.passed for result in results):
        raise typer.Exit(1)
