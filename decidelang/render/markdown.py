"""Documents as Markdown."""

import re
from collections.abc import Sequence

from decidelang.core.words import visible
from decidelang.render.document import Heading, Notes, Paragraph, Part, Tabulation, Verbatim

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])")
_OPENS_A_LIST = re.compile(r"^(\d*)(?<=\d)([.)])(?= )|^()([-+=])(?=[ =-]|$)")
_CODE = re.compile("`([^`]+)`")


def markdown(parts: Sequence[Part]) -> str:
    return "".join(f"{_drawn(part)}\n\n" for part in parts)


def _drawn(part: Part) -> str:
    match part:
        case Heading(text, level):
            return f"{'#' * level} {_prose(text)}"
        case Paragraph(text, role, lead):
            return f"**{_prose(lead)}** " * bool(lead) + (f"**{_prose(text)}**" if role == "finding" else _prose(text))
        case Notes(items):
            return "\n".join(f"- {_prose(text)}" for text in items)
        case Verbatim(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}text\n{visible(text)}\n{fence}"
        case Tabulation():
            return _table(part)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text).replace("\n", " "))


def _prose(text: str) -> str:
    pieces = _CODE.split(visible(text).replace("\n", " ").strip())
    marked = "".join(f"`{piece}`" if n % 2 else _escaped(piece) for n, piece in enumerate(pieces))
    return _OPENS_A_LIST.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", marked)


def _table(table: Tabulation) -> str:
    columns = [column.on_one_line() for column in table.columns]
    rows = [[_escaped(column.name) for column in columns], ["---:" if column.numeric else ":---" for column in columns]]
    for n, cells in enumerate(zip(*(column.cells for column in columns))):
        rows += [["..."] * len(columns)] * (n == table.gap) + [[*map(_escaped, cells)]]
    title = f"*{_prose(table.title)}*\n\n" if table.title else ""
    return title + "\n".join(f"| {' | '.join(row)} |" for row in rows)
