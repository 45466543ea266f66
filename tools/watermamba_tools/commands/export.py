"""`watermamba export`: the network as an ONNX file."""

from pathlib import Path
from typing import Annotated

import typer

from watermamba_tools.commands.options import Force, Model


def command(
    output: Annotated[Path, typer.Argument(dir_okay=False, help="The .onnx file to write.")],
    model: Model = "fast",
    force: Force = False,
) -> None:
    """Write the network as standard-operator ONNX, after checking it against PyTorch."""
    if output.suffix.lower() != ".onnx":  # above all, not the weights, given here by mistake
        raise typer.BadParameter(f"{output} does not end in .onnx", param_hint="OUTPUT")

    from watermamba import weights
    from watermamba.files import Output
    from watermamba.net.export import export

    source = weights.locate(model)
    with Output(output, [source], force).writing() as partial:
        origin = weights.origin(source)  # first, so that weights which training replaces meanwhile differ
        exported = export(weights.load(source), origin=origin)
        partial.write_bytes(exported.model)
    typer.echo(
        f"Wrote {output} ({len(exported.model) / 1e6:.1f} MB). "
        f"ONNX Runtime agrees with PyTorch within {exported.levels:.2g} levels of 255."
    )
