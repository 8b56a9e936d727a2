"""Documents as Markdown."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from decidelang.core.words import visible
from decidelang.render.document import Figure, Heading, Notes, Paragraph, Part, Tabulation, Verbatim
from decidelang.render.pictures.lettering import line

_MARKUP = r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])"
_OPENS_A_LIST = r"^(\d*)(?<=\d)([.)])(?= )|^()([-+=])(?=[ =-]|$)"


def markdown(parts: Sequence[Part], stem: str = "") -> str:
    """Its figures are files beside it, whose names start with `stem`."""
    return "".join(f"{_drawn(part, stem)}\n\n" for part in parts)


def figure_file(figure: Figure, stem: str) -> str:
    return f"{stem}-figure-{figure.number}.png"


def _drawn(part: Part, stem: str) -> str:
    match part:
        case Heading(text, level):
            return f"{'#' * level} {_prose(text)}"
        case Paragraph(text, role, lead):
            return f"**{_prose(text)}**" if role == "finding" else _prose(text, lead)
        case Notes(items):
            return "\n".join(f"- {_prose(text)}" for text in items)
        case Verbatim(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}text\n{visible(text)}\n{fence}"
        case Tabulation(columns, title, lead=lead):
            rows = [[column.name for column in columns], ["---:" if column.numeric else ":---" for column in columns]]
            body = part.rows(lambda column: column.on_one_line().with_under("; "))
            grid = "\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in (*rows, *body))
            title = _prose(title, lead) if lead else title and f"*{_prose(title)}*"
            return f"{title.strip()}\n\n{grid}" if title else grid
        case Figure(picture):
            image = f"![{_escaped(picture.title)}]({quote(figure_file(part, stem), errors='surrogateescape')})"
            return f"{image}\n\n{_prose(part.caption, part.lead)}"


def _escaped(text: str) -> str:
    return re.sub(_MARKUP, r"\\\g<0>", line(text))


def _prose(text: str, lead: str = "") -> str:
    pieces = re.split("`([^`]+)`", line(text).strip())
    marked = "".join(f"`{piece}`" if n % 2 else _escaped(piece) for n, piece in enumerate(pieces))
    marked = re.sub(_OPENS_A_LIST, lambda found: f"{found[0][:-1]}\\{found[0][-1]}", marked)
    return f"**{_escaped(lead)}** {marked}" if lead else marked
