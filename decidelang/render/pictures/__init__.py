"""Pictures of results. Each is described once, as plain data, and painted by matplotlib or as text."""

from dataclasses import replace

from decidelang.core.result import Drawing, Result
from decidelang.render.pictures.catalogue import picture_names, picture_of

__all__ = ["choosing", "picture_names", "picture_of", "picture_svg", "picture_text"]


def choosing(result: Result, name: str) -> Result:
    """The result, set to be drawn as another of its `picture_names` than the first."""
    return replace(result, drawing=Drawing(name))


def picture_svg(result: Result) -> str:
    """A whole SVG document. A result with nothing to draw raises a `DecideError`."""
    from decidelang.render.pictures.paint.figure import painted

    return painted(picture_of(result), "svg").data.decode()


def picture_text(result: Result) -> str:
    from decidelang.render.pictures.paint.text import as_text

    return as_text(picture_of(result)).replace("²", "2")
