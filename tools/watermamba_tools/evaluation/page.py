"""The report: one HTML page that needs no other file and no network."""

import base64
from importlib.resources import files

import cv2
import jinja2

from watermamba.frames import Frame
from watermamba_tools.evaluation.chart import chart
from watermamba_tools.evaluation.highlights import Highlight
from watermamba_tools.evaluation.measures import Measure
from watermamba_tools.evaluation.track import Evaluation, Track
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
    return template.render(evaluation=evaluation, chart=chart, galleries=_galleries, jpeg=_jpeg)


def _galleries(track: Track) -> list[tuple[str, Measure, list[Highlight]]]:
    """The titled rows of pictures. Of a handful of frames, none is shown as both best and worst."""
    galleries = []
    for measure, (most, least) in track.podiums.items():
        shown = len({place.index for place in most.places + least.places})
        best = most.places[: (shown + 1) // 2]
        worst = [place for place in least.places if all(place.index != other.index for other in best)]
        galleries += [("Gained most", measure, best), ("Gained least", measure, worst)]
        if shown == len(track):  # Another ranking would show the same ones again.
            break
    return [gallery for gallery in galleries if gallery[2]]


def _jpeg(image: Frame) -> str:
    encoded = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 82))[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"
