"""Pictures of results. Each is described once, as plain data, and painted by matplotlib or as text."""

from decidelang.core.result import Result
from decidelang.render.pictures.catalogue import picture_names, picture_of

__all__ = ["picture_names", "picture_of", "picture_svg", "picture_text"]


def picture_svg(result: Result) -> str:
    """A whole SVG document. A result with nothing to draw raises a `DecideError`."""
    from decidelang.render.pictures.paint.figure import painted

    return painted(picture_of(result), "svg").data.decode()


def picture_text(result: Result) -> str:
    from decidelang.render.pictures.paint.text import as_text

    return as_text(picture_of(result)).replace("²", "2")
