"""`watermamba doctor`: what is installed, and whether each way of running the network works."""

import typer

from watermamba_tools.commands.options import Backend, Model, Threads


def command(model: Model = "fast", backend: Backend = "auto", threads: Threads = 0) -> None:
    """List versions and devices, then check and time each back end, and the painting of frames.

    With --backend auto every back end that is present is checked. One that is named must be present.
    This also fills the caches, and builds the TensorRT engine.
    """
    from watermamba import backends, weights
    from watermamba_tools import checkup
    from watermamba_tools.messages import printable

    backends.check_name(backend)
    path = weights.locate(model)
    terms = weights.describe(path).terms
    for name, value in (*checkup.environment(), ("Model", model), ("Terms", terms)):
        typer.echo(f"{name:<14}{printable(value)}")
    typer.echo()

    broken = []
    for check in checkup.checks(path, backend, threads, lambda text: typer.echo(f"  ({text})", err=True)):
        typer.echo(f"{check.name:<36}{check.text}")
        if check.broken:
            broken.append(check.name)
    if broken:
        typer.echo(f"\nerror: not working: {'; '.join(broken)}", err=True)
        raise typer.Exit(1)
