"""The options that several commands share."""

from typing import Annotated

import typer

from watermamba.backends import BACKENDS

Model = Annotated[str, typer.Option(help="A preset (fast or paper) or a weights file.")]
Backend = Annotated[str, typer.Option(help=f"How to run the network: {', '.join(BACKENDS)}.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output, but never the input.")]
Threads = Annotated[int, typer.Option(min=0, help="CPU threads to use; 0 is one for each core.")]
