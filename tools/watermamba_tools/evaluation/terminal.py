"""The evaluation in the terminal: every camera's verdicts, and then each one's table."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from watermamba_tools.evaluation.result import Evaluation
from watermamba_tools.evaluation.track import Track
from watermamba_tools.evaluation.verdicts import verdicts
from watermamba_tools.evaluation.versions import Version
from watermamba_tools.messages import printable

STYLES = {"better": "green", "worse": "red"}


def show(evaluation: Evaluation) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    against = f", against {evaluation.reference}" if evaluation.reference else ""
    for track in evaluation.tracks:
        console.print(printable(f"{track.name}: {track.size}{against}"), style="bold", soft_wrap=True)
        console.print(_verdicts(track), "")
    for track in evaluation.tracks:
        console.print(printable(f"Scores of {track.name}"), style="bold", soft_wrap=True)
        console.print(_scores(track))
    if note := evaluation.tracks[0].sample_note:
        console.print(note, style="dim")


def _verdicts(track: Track) -> Table:
    table = Table.grid(padding=(0, 2))
    for verdict in verdicts(track):
        evidence = Text("".join(f"\n{line}" for line in verdict.evidence), "dim")
        table.add_row(f"  {verdict.use.capitalize()}", Text(verdict.advice) + evidence)
    return table


def _scores(track: Track) -> Table:
    table = Table("Score", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in (*(version.label for version in Version), "vs raw", "vs CLAHE"):
        table.add_column(heading, justify="right", overflow="fold")
    for measure, summary in track.summaries().items():
        changes = (summary.change(rival).verdict for rival in (Version.RAW, Version.CLAHE))
        table.add_row(
            measure.label + "*" * track.is_sampled(measure),
            *(track.mean_text(summary, version).replace(" (", "\n(") for version in Version),
            *(Text(verdict, STYLES.get(verdict, "")) for verdict in changes),
        )
    return table
