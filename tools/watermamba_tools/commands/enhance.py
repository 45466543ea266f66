"""`watermamba enhance`: a photo, a folder of photos, a video or a bag."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from watermamba.config import DEFAULT_DENOISE, DEFAULT_SMOOTHING
from watermamba_tools.commands import options
from watermamba_tools.messages import printable, say, tell


def command(
    context: typer.Context,
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A photo, a video, a folder of those, or a bag.")
    ],
    output: Annotated[
        Path, typer.Argument(metavar="OUTPUT", help="One of the same kind, or an .mp4 of a bag's camera.")
    ],
    force: options.Force = False,
    survey: Annotated[
        bool, typer.Option("--survey", help="Give a folder's photos one look, for a mosaic.")
    ] = False,
    strength: options.Strength = 1.0,
    smoothing: options.Smoothing = DEFAULT_SMOOTHING,
    denoise: options.Denoise = DEFAULT_DENOISE,
    mask: options.Mask = None,
    quality: Annotated[
        int, typer.Option(min=1, max=100, help="Of JPEG, WebP and AVIF, in photos and in bags.")
    ] = 95,
    bit_depth: options.BitDepths = None,
    topic: options.Topics = None,
    stereo: options.Stereo = None,
    stereo_tolerance: options.StereoTolerance = 0.005,
    encoding: options.Encodings = None,
    model: options.Model = "fast",
    backend: options.Backend = "auto",
    threads: options.Threads = 0,
) -> None:
    """Enhance a photo, a video, a folder of those, or a bag."""
    from watermamba import Enhancer
    from watermamba_tools.enhance import plan
    from watermamba_tools.enhance.survey import SurveyJob
    from watermamba_tools.media import open_recording
    from watermamba_tools.media.bags.cameras import parse_overrides
    from watermamba_tools.media.progress import progress_bar

    settings = options.settings(context, jpeg_quality=quality)
    for stop in signal.Signals:  # These, like Ctrl-C, remove the partial output. nohup still holds.
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    overrides = parse_overrides(encoding or (), bit_depth or ())
    recording = open_recording(source, settings.cameras + settings.stereo, overrides)
    try:
        job = (SurveyJob if survey else plan)(recording, output, settings, force)
        options.refuse_unused(context, job.why_unused)
        enhancer = Enhancer(model, backend, threads=threads, on_status=say)
        with progress_bar("Enhancing", job.count) as advance:
            summary = job.run(enhancer, advance)
    finally:
        tell(recording.notes, recording.problems)
    typer.echo("\n".join(map(printable, summary.split("\n"))))
    if recording.problems and not recording.sequences:
        raise typer.Exit(1)
