"""Writing measured tables into the manual."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def publish(header: Sequence[str], rows: Iterable[Sequence[str]], full_size: bool, page: str = "simulations") -> None:
    """Print a table; after a run at full size, also put it in place of the manual's table with this header."""
    lines = [_line(row) for row in rows]
    print(_line(header) + "".join(lines), flush=True)
    if full_size:
        _rewrite(header, page, lambda _: lines)


def publish_row(header: Sequence[str], row: Sequence[str], page: str, full_size: bool = True) -> None:
    """Print a row, and put it in place of the one with the same first cell, or else at the table's end."""

    def with_row(lines: list[str]) -> list[str]:
        same = [line.startswith(_line(row[:1]).rstrip()) for line in lines]
        place = same.index(True) if any(same) else len(lines)
        return [*lines[:place], _line(row), *lines[place + 1 :]]

    print(_line(row), end="", flush=True)
    if full_size:
        _rewrite(header, page, with_row)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def _rewrite(header: Sequence[str], page: str, changed: Callable[[list[str]], list[str]]) -> None:
    path, head = DOCS / f"{page}.md", _line(header) + "|---" * len(header) + "|\n"
    before, body, after = re.split(f"{re.escape(head)}((?:\\|.*\n)*)", path.read_text(encoding="utf-8"))
    path.write_text(before + head + "".join(changed(body.splitlines(keepends=True))) + after, encoding="utf-8")
