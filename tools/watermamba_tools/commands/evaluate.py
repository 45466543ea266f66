"""`watermamba evaluate`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from watermamba.config import DEFAULT_DENOISE, DEFAULT_SMOOTHING
from watermamba_tools.commands import options
from watermamba_tools.evaluation.method import Method
from watermamba_tools.evaluation.sampling import sample_interval
from watermamba_tools.messages import say, tell


def _for_scoring(text: str, **settings: Any) -> Any:
    return Option(help=text, rich_help_panel="Scoring", **settings)


def command(
    context: typer.Context,
    path: Annotated[
        Path,
        Argument(metavar="INPUT", help="A photo, a folder of photos, frames or pairs, a video or a bag."),
    ],
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", dir_okay=False, help="Write a page with charts and pictures."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every frame's scores.")] = False,
    force: Annotated[bool, Option("--force", help="Replace the report if it exists.")] = False,
    reference: Annotated[
        Path | None, _for_scoring("Ideal photos with the inputs' names, or one for all.", metavar="PATH")
    ] = None,
    fps: Annotated[
        float | None, _for_scoring("Take a folder as frames at this rate.", min=0.001, max=1000)
    ] = None,
    corner_threshold: Annotated[
        int, _for_scoring("Levels by which a corner must stand out, as in your odometry.", min=1, max=255)
    ] = Method.corner_threshold,
    clahe_limit: Annotated[float, _for_scoring("CLAHE's clip limit.", min=1, max=256)] = Method.clahe_limit,
    sample_every: Annotated[
        int | None, _for_scoring("Take the slower scores on one frame in this many.", min=1)
    ] = None,
    strength: options.Strength = 1.0,
    smoothing: options.Smoothing = DEFAULT_SMOOTHING,
    denoise: options.Denoise = DEFAULT_DENOISE,
    mask: options.Mask = None,
    bit_depth: options.BitDepths = None,
    topic: options.Topics = None,
    stereo: options.Stereo = None,
    stereo_tolerance: options.StereoTolerance = 0.005,
    encoding: options.Encodings = None,
    model: options.Model = "fast",
    backend: options.Backend = "auto",
    threads: options.Threads = 0,
) -> None:
    """Say whether WaterMamba, CLAHE or the raw frames serve a recording best."""
    if report and report.suffix.lower() not in (".html", ".htm"):  # above all, not the input
        raise typer.BadParameter(f"{report} does not end in .html", param_hint="--report")

    from watermamba import Enhancer
    from watermamba.files import Output
    from watermamba_tools.evaluation import document, page, terminal
    from watermamba_tools.evaluation.inputs import open_inputs
    from watermamba_tools.evaluation.result import Evaluation
    from watermamba_tools.evaluation.run import evaluate
    from watermamba_tools.media.bags.cameras import parse_overrides
    from watermamba_tools.media.progress import progress_bar

    settings = options.settings(context)
    overrides = parse_overrides(encoding or (), bit_depth or ())
    recording, references = open_inputs(path, reference, settings.cameras + settings.stereo, overrides, fps)
    unused = {
        "force": "" if report else "there is no --report to replace",
        "corner_threshold": ""
        if recording.sequences
        else "corners are not matched between photos without --fps",
    }
    options.refuse_unused(context, lambda name: unused.get(name) or recording.why_unused(name))
    method = Method(clahe_limit, corner_threshold, sample_every or sample_interval(recording.count))

    with Output(report, [path], force).writing() if report else nullcontext() as partial:
        enhancer = Enhancer(model, backend, threads=threads, on_status=say)
        with progress_bar("Scoring", recording.count) as advance:
            tracks = evaluate(
                recording, references, enhancer, settings, method, keep_pictures=bool(report), advance=advance
            )
        against = str(references.path) if references else None
        evaluation = Evaluation(
            str(path), against, model, enhancer.backend, settings, method, tracks, recording.problems
        )
        if partial:
            partial.write_text(page.render(evaluation), "utf-8")

    if as_json:
        typer.echo(document.render(evaluation))
    else:
        terminal.show(evaluation)
    tell(recording.notes, recording.problems)
    if report:
        say(f"Wrote {report}")
    if recording.problems and not recording.sequences:
        raise typer.Exit(1)
