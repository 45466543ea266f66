"""`watermamba demo`."""

from pathlib import Path
from typing import Annotated

import typer

from watermamba_tools.commands.options import Backend, Model, Threads


def command(
    source: Annotated[
        Path | None, typer.Argument(metavar="[INPUT]", help="A video or a bag; a simulated reef by default.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the video and the picture.")] = Path("demo"),
    model: Model = "fast",
    backend: Backend = "auto",
    threads: Threads = 0,
) -> None:
    """Start the real node, play a camera into it over DDS, and save raw and enhanced side by side."""
    from watermamba_tools.live import LiveError, require_ros

    require_ros()
    from watermamba.files import Output
    from watermamba_tools.live import demo
    from watermamba_tools.live.ledger import percentile
    from watermamba_tools.live.simulated import SimulatedCamera
    from watermamba_tools.media import open_recording

    video, picture = out / "side_by_side.mp4", out / "side_by_side.jpg"
    recording = open_recording(source) if source else SimulatedCamera()
    if not recording.sequences:
        raise LiveError(f"{source} is not a video or a bag. For photos, use `watermamba enhance`")
    outputs = [Output(file, [source] if source else [], force=True) for file in (video, picture)]

    remark = "" if source else " (simulated scene)"
    stills = [(recording.count or 60) // 2] if source else SimulatedCamera.stills
    deliveries = demo.run(
        recording,
        outputs[0],
        outputs[1],
        remark,
        stills,
        typer.echo,
        model=model,
        backend=backend,
        threads=threads,
    )
    median, slowest = (percentile(deliveries.delays_ms, share) for share in (50, 99))
    rate_in, rate_out = deliveries.rate_in.hertz, deliveries.rate_out.hertz
    typer.echo(
        f"Delivered   {deliveries.summary()}\n"
        f"Frame rate  {rate_out:.1f} Hz, from a camera at {rate_in:.1f} Hz\n"
        f"Latency     {median:.1f} ms median, {slowest:.1f} ms at the 99th percentile, camera to listener\n"
        f"Video       {video}\n"
        f"Picture     {picture}"
    )
    for problem in recording.problems:
        typer.echo(f"warning: {problem}", err=True)
