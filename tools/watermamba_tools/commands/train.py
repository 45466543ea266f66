"""`watermamba train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    data: Annotated[
        Path,
        Argument(
            help="Pairs in raw/ and reference/, or UIEB, LSUI or EUVP; for --config open, clear photos."
        ),
    ],
    out: Annotated[Path, Option(help="The run's folder. An unfinished run there is resumed.")],
    config: Annotated[
        str, Option(help="A recipe: fast, open, teacher, paper, paper_gpu or a YAML file.")
    ] = "fast",
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe's key. Repeatable.")
    ] = None,
    init: Annotated[str | None, Option(help="Start from these weights: a preset's name or a file.")] = None,
    minutes: Annotated[float | None, Option(help="A time budget. The schedule shrinks to fit it.")] = None,
    half: Annotated[bool, Option("--half", help="Save the weights in half precision.")] = False,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    train_list: Annotated[Path | None, Option(help="Train only on the pairs named here, one a line.")] = None,
    validation_list: Annotated[Path | None, Option(help="Validate on the pairs named here.")] = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Leave out pairs that cannot be used.")] = False,
) -> None:
    """Train or fine-tune a network on pairs of raw and reference images, or on clear photos alone."""
    from watermamba_train.loop import Job, train

    train(
        Job(
            data=data,
            out=out,
            config=config,
            overrides=tuple(overrides or ()),
            init=init,
            minutes=minutes,
            half=half,
            device=device,
            train_list=train_list,
            validation_list=validation_list,
            skip_bad=skip_bad,
        )
    )
