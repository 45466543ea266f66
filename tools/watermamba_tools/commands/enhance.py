"""`watermamba enhance`: a photo, a folder of photos, a video or a bag."""

import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from watermamba.config import DEFAULT_SMOOTHING
from watermamba_tools.commands.options import Backend, Force, Model, Threads
from watermamba_tools.messages import printable, say, tell

BAGS = "Bags"


def _for_bags(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=BAGS, show_default=False)


def command(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A photo, a folder of photos, a video or a bag.")
    ],
    output: Annotated[
        Path, typer.Argument(metavar="OUTPUT", help="One of the same kind, or an .mp4 of a bag's camera.")
    ],
    force: Force = False,
    strength: Annotated[float, typer.Option(help="From 0, no change, to 1.")] = 1.0,
    smoothing: Annotated[
        float, typer.Option(help="Seconds over which a video's or a bag's colours are smoothed; 0 for none.")
    ] = DEFAULT_SMOOTHING,
    quality: Annotated[
        int, typer.Option(min=1, max=100, help="Of JPEG and WebP, in photos and in bags.")
    ] = 95,
    topic: Annotated[
        list[str] | None, _for_bags("A camera; repeat for more. All by default.", "TOPIC")
    ] = None,
    stereo: Annotated[list[str] | None, _for_bags("A pair that gets one transform.", "LEFT,RIGHT")] = None,
    stereo_tolerance: Annotated[
        float, typer.Option(help="Seconds by which a pair's stamps may differ.", rich_help_panel=BAGS)
    ] = 0.005,
    encoding: Annotated[
        list[str] | None, _for_bags("Replaces the encoding that messages name.", "[TOPIC=]NAME")
    ] = None,
    bit_depth: Annotated[
        list[str] | None, _for_bags("Bits that a camera uses of a 16-bit sample.", "[TOPIC=]BITS")
    ] = None,
    model: Model = "fast",
    backend: Backend = "auto",
    threads: Threads = 0,
) -> None:
    """Enhance a photo, a folder of photos, a video or a bag."""
    from watermamba import Enhancer
    from watermamba_ros.settings import Settings
    from watermamba_tools.enhance import plan
    from watermamba_tools.media import open_recording
    from watermamba_tools.media.bags.cameras import parse_overrides
    from watermamba_tools.media.progress import progress_bar
    from watermamba_tools.media.recording import counted

    settings = Settings().updated(
        {
            "cameras": ",".join(topic or ()),
            "stereo": ",".join(stereo or ()),
            "stereo_tolerance": stereo_tolerance,
            "strength": strength,
            "smoothing": smoothing,
            "jpeg_quality": quality,
            "threads": threads,
        }
    )
    for stop in signal.Signals:  # These, like Ctrl-C, remove the partial output. nohup still holds.
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    overrides = parse_overrides(encoding or (), bit_depth or ())
    recording = open_recording(source, settings.cameras + settings.stereo, overrides)
    job = plan(recording, output, settings, force)
    enhancer = Enhancer(model, backend, threads=threads, on_status=say)
    try:
        with progress_bar("Enhancing", job.count) as advance:
            written = job.run(enhancer, advance)
    finally:
        tell(recording.notes, recording.problems)
    wrote = counted(written, "frame" if recording.sequences else "photo")
    typer.echo(f"Wrote {wrote} to {printable(str(job.output))}")
    if recording.problems and not recording.sequences:
        raise typer.Exit(1)
