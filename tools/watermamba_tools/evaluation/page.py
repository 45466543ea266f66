"""The report: one HTML page that needs no other file and no network."""

import base64
from importlib.resources import files

import cv2
import jinja2

from watermamba.frames import Frame
from watermamba_tools.evaluation.chart import chart
from watermamba_tools.evaluation.examples import Example
from watermamba_tools.evaluation.measures import Measure
from watermamba_tools.evaluation.result import Evaluation
from watermamba_tools.evaluation.track import Track
from watermamba_tools.evaluation.verdicts import verdicts
from watermamba_tools.evaluation.versions import Version
from watermamba_tools.messages import printable


def render(evaluation: Evaluation) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        evaluation=evaluation,
        Version=Version,
        verdicts=verdicts,
        chart=chart,
        galleries=_galleries,
        jpeg=_jpeg,
    )


def _galleries(track: Track) -> list[tuple[str, Measure, list[Example]]]:
    """The titled rows of pictures."""
    galleries = []
    for measure, picker in track.examples.items():
        rows = picker.rows()
        galleries += [(title, measure, examples) for title, examples in rows]
        if sum(len(examples) for _, examples in rows) == len(track):  # Another ranking would repeat them.
            break
    return galleries


def _jpeg(image: Frame) -> str:
    encoded = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 82))[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"
