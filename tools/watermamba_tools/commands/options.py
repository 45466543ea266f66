"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from watermamba.backends import BACKENDS
from watermamba.errors import WaterMambaError

if TYPE_CHECKING:
    from watermamba_ros.settings import Settings

Model = Annotated[str, typer.Option(help="A preset (fast, open or paper) or a weights file.")]
Backend = Annotated[str, typer.Option(help=f"How to run the network: {', '.join(BACKENDS)}.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output, but never the input.")]
Threads = Annotated[int, typer.Option(min=0, help="CPU threads to use; 0 is one for each core.")]
Strength = Annotated[float, typer.Option(help="From 0, no change, to 1.")]
Smoothing = Annotated[
    float, typer.Option(help="Seconds over which a video's or a bag's colours are smoothed; 0 for none.")
]
Denoise = Annotated[float, typer.Option(help="Noise reduction in murk, from 0, none, to 1.")]
Mask = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="A picture that is white where the scene is. The rest passes through and steers nothing.",
    ),
]
BitDepths = Annotated[
    list[str] | None,
    typer.Option(metavar="[TOPIC=]BITS", help="Bits in use of a 16-bit sample. Found out by default."),
]


def _for_bags(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Bags")


Topics = Annotated[list[str] | None, _for_bags("A camera; repeat for more. All by default.", "TOPIC")]
Stereo = Annotated[list[str] | None, _for_bags("A pair that gets one transform.", "LEFT,RIGHT")]
StereoTolerance = Annotated[float, _for_bags("By how much a pair's stamps may differ.", "SECONDS")]
Encodings = Annotated[
    list[str] | None, _for_bags("Replaces the encoding that messages name.", "[TOPIC=]NAME")
]


def settings(context: typer.Context, **others: Any) -> "Settings":
    """The node's settings that a command's shared options stand for, and any `others`."""
    from watermamba_ros.settings import Settings

    given = context.params
    same = {name: given[name] for name in ("stereo_tolerance", "strength", "smoothing", "denoise", "threads")}
    topics = {"cameras": ",".join(given["topic"] or ()), "stereo": ",".join(given["stereo"] or ())}
    return Settings().updated(same | topics | {"mask": str(given["mask"] or "")} | others)


def refuse_unused(context: typer.Context, why_unused: Callable[[str], str]) -> None:
    """Raises an error if an option was given that would have no effect.

    `why_unused` takes a parameter's name and gives the reason, or "". Recordings and jobs have one.
    """
    for name in context.params:
        source = context.get_parameter_source(name)
        if source is None or source.name != "COMMANDLINE":
            continue
        lacks_pair = name == "stereo_tolerance" and not context.params["stereo"]
        if reason := why_unused(name) or ("there is no --stereo pair" if lacks_pair else ""):
            raise WaterMambaError(f"--{name.replace('_', '-')} would have no effect: {reason}")
