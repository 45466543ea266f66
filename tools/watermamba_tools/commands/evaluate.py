"""`watermamba evaluate`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from watermamba.config import DEFAULT_SMOOTHING
from watermamba_tools.commands.options import Backend, Model, Threads
from watermamba_tools.messages import say, tell


def command(
    path: Annotated[
        Path,
        Argument(metavar="INPUT", help="A photo, a folder of photos or of pairs, a video or a bag."),
    ],
    reference: Annotated[
        Path | None, Option(metavar="DIR", help="Ideal photos with the inputs' names, for PSNR and SSIM.")
    ] = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", dir_okay=False, help="Write a page with charts and pictures."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every frame's scores.")] = False,
    force: Annotated[bool, Option("--force", help="Replace the report if it exists.")] = False,
    strength: Annotated[float, Option(help="As in enhance: from 0, no change, to 1.")] = 1.0,
    smoothing: Annotated[float, Option(help="As in enhance, in seconds.")] = DEFAULT_SMOOTHING,
    topic: Annotated[list[str] | None, Option(help="A bag's camera; all by default. Repeatable.")] = None,
    encoding: Annotated[list[str] | None, Option(metavar="[TOPIC=]NAME", help="As in enhance.")] = None,
    bit_depth: Annotated[list[str] | None, Option(metavar="[TOPIC=]BITS", help="As in enhance.")] = None,
    model: Model = "fast",
    backend: Backend = "auto",
    threads: Threads = 0,
) -> None:
    """Score photos, a video or a bag before and after enhancement."""
    if report and report.suffix.lower() not in (".html", ".htm"):  # above all, not the input
        raise typer.BadParameter(f"{report} does not end in .html", param_hint="--report")

    from watermamba import Enhancer
    from watermamba.files import Output
    from watermamba_ros.settings import Settings
    from watermamba_tools.evaluation import document, page, terminal
    from watermamba_tools.evaluation.inputs import open_inputs
    from watermamba_tools.evaluation.run import evaluate
    from watermamba_tools.evaluation.track import Evaluation
    from watermamba_tools.media.bags.cameras import parse_overrides
    from watermamba_tools.media.progress import progress_bar

    settings = Settings().updated(
        {"cameras": ",".join(topic or ()), "strength": strength, "smoothing": smoothing, "threads": threads}
    )
    overrides = parse_overrides(encoding or (), bit_depth or ())
    recording, references = open_inputs(path, reference, settings.cameras, overrides)
    with Output(report, [path], force).writing() if report else nullcontext() as partial:
        enhancer = Enhancer(model, backend, threads=threads, on_status=say)
        with progress_bar("Scoring", recording.count) as advance:
            tracks = evaluate(
                recording, references, enhancer, settings, keep_pictures=bool(report), advance=advance
            )
        against = str(references.path) if references else None
        evaluation = Evaluation(
            str(path), against, model, enhancer.backend, strength, smoothing, tracks, recording.problems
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
