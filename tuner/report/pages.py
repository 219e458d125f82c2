"""The HTML pages: one file each, with no scripts and nothing to fetch."""

import base64
import io
import threading
import warnings
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any, NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

from tuner.text import TextTable, printable

# Text stays text, which is quicker, smaller, and lets the browser supply any script's glyphs.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "tuner", "text.usetex": False}
_PIXELS_PER_INCH = 96
_drawing = threading.Lock()  # Matplotlib's settings belong to the whole process

#: A heading, and the function that draws the figure. Its docstring is the caption.
Picture = tuple[str, Callable[[Any], Figure]]


class Section(NamedTuple):
    """Its parts appear in this order. One with no parts is left out."""

    heading: str
    lead: Sequence[str] = ()
    facts: Sequence[tuple[str, str]] = ()
    notices: Sequence[str] = ()
    tables: Sequence[TextTable] = ()
    pictures: Sequence[Picture] = ()


def render(title: str, sections: Sequence[Section], subject: Any) -> str:
    """`subject` is what the figures are drawn from."""
    with _drawing, matplotlib.rc_context(_SVG_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawn = [
            (section, [_drawn(*picture, subject) for picture in section.pictures])
            for section in sections
            if any(section[1:])
        ]
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, finalize=printable, trim_blocks=True)
    return environment.from_string(template).render(title=title, sections=drawn)


def _drawn(heading: str, draw: Callable[[Any], Figure], subject: Any) -> dict[str, Any]:
    figure, file = draw(subject), io.BytesIO()
    figure.savefig(
        file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"])
    )
    return {
        "heading": heading,
        "caption": draw.__doc__,
        "url": "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode(),
        "width": round(figure.get_figwidth() * _PIXELS_PER_INCH),
    }
