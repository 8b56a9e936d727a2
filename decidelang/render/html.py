"""Documents as HTML. Users' text is always escaped."""

import base64
import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from decidelang.core.result import Remark, Result
from decidelang.core.words import visible
from decidelang.render.document import Heading, Part, answer, explanation
from decidelang.render.paper_tables import fit_a_page
from decidelang.render.pictures.shapes import Picture


def _prose(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(visible(text)))))


def _svg(picture: Picture) -> str:
    from decidelang.render.pictures.paint.figure import painted

    return base64.b64encode(painted(picture, "svg", bare=True)).decode()


TEMPLATES = Environment(
    loader=PackageLoader("decidelang.render"), autoescape=True, trim_blocks=True, undefined=StrictUndefined
)
TEMPLATES.filters.update(prose=_prose, visible=visible, svg=_svg, fit_a_page=fit_a_page)


def html(parts: Sequence[Part]) -> Markup:
    """Each kind of part is drawn by the macro of its name."""
    macros = TEMPLATES.get_template("parts.html").module
    return Markup().join(getattr(macros, type(part).__name__)(part) for part in parts)


def page(parts: Sequence[Part]) -> str:
    """One file that needs no other, runs no script and asks nothing of the network."""
    title = next(part.text for part in parts if isinstance(part, Heading))
    return TEMPLATES.get_template("page.html").render(title=title, body=html(parts))


def cell_html(item: Result | Remark) -> str:
    """An answer for a notebook, with what `why` would add folded away. It needs no style sheet."""
    folded: Sequence[Part] = ()
    if isinstance(item, Result) and not item.is_explanation:
        folded = explanation(item, [note for note in item.notes if note not in item.printed_notes])
    return TEMPLATES.get_template("cell.html").render(shown=html(answer(item)), folded=html(folded))
