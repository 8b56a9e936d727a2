"""Documents as Markdown."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from decidelang.core.words import visible
from decidelang.render.cells import Column
from decidelang.render.document import Figure, Heading, Notes, Paragraph, Part, Tabulation, Verbatim

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])")
_OPENS_A_LIST = re.compile(r"^(\d*)(?<=\d)([.)])(?= )|^()([-+=])(?=[ =-]|$)")
_CODE = re.compile("`([^`]+)`")


def markdown(parts: Sequence[Part], stem: str = "") -> str:
    """Its figures are files beside it, whose names start with `stem`."""
    return "".join(f"{_drawn(part, stem)}\n\n" for part in parts)


def markdown_figures(parts: Sequence[Part], stem: str) -> dict[str, bytes]:
    from decidelang.render.pictures.paint.figure import painted

    figures = [part for part in parts if isinstance(part, Figure)]
    return {_file_name(figure, stem): painted(figure.picture, "png", bare=True).data for figure in figures}


def _file_name(figure: Figure, stem: str) -> str:
    return f"{stem}-figure-{figure.number}.png"


def _drawn(part: Part, stem: str) -> str:
    match part:
        case Heading(text, level):
            return f"{'#' * level} {_prose(text)}"
        case Paragraph(text, role, lead):
            return (f"**{_prose(lead)}** " if lead else "") + (
                f"**{_prose(text)}**" if role == "finding" else _prose(text)
            )
        case Notes(items):
            return "\n".join(f"- {_prose(text)}" for text in items)
        case Verbatim(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}text\n{visible(text)}\n{fence}"
        case Tabulation():
            return _table(part)
        case Figure(picture):
            image = f"![{_escaped(picture.title)}]({quote(_file_name(part, stem), errors='surrogateescape')})"
            return f"{image}\n\n**{part.lead}** {_prose(part.caption)}"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text).replace("\n", " "))


def _prose(text: str) -> str:
    pieces = _CODE.split(visible(text).replace("\n", " ").strip())
    marked = "".join(f"`{piece}`" if n % 2 else _escaped(piece) for n, piece in enumerate(pieces))
    return _OPENS_A_LIST.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", marked)


def _table(table: Tabulation) -> str:
    columns = [column.on_one_line() for column in table.columns]
    rows = [[_escaped(column.name) for column in columns], ["---:" if column.numeric else ":---" for column in columns]]
    for n, cells in enumerate(zip(*map(_cells, columns))):
        rows += ([["..."] * len(columns)] if n == table.gap else []) + [[*map(_escaped, cells)]]
    title = f"**{table.lead}** {_prose(table.title)}" if table.lead else table.title and f"*{_prose(table.title)}*"
    return (f"{title.strip()}\n\n" if title else "") + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cells(column: Column) -> list[str]:
    return ["; ".join(filter(None, pair)) for pair in zip(column.cells, column.under)] if column.under else column.cells
